"""The works that the report may cite. The text cites one by its name here."""

WORKS = {
    "AbdAllah et al. 2020": "Advanced Encryption Standard New Instructions (AES-NI) Analysis:"
    " Security, Performance, and Power Consumption.",
    "Akdemir et al. 2010": "Breakthrough AES Performance with Intel AES New Instructions. Intel"
    " white paper.",
    "Brown et al.": "Dieharder: A Random Number Test Suite. Software.",
    "Cloud Carbon Footprint": "Coefficients for the power of cloud processors, at commit dda7621."
    " Software.",
    "Drucker et al. 2018": "N. Drucker, S. Gueron and V. Krasnov. Making AES great again: the"
    " forthcoming vectorized AES instruction.",
    "FIPS 197": "Advanced Encryption Standard (AES). National Institute of Standards and"
    " Technology (NIST).",
    "Klinec et al. 2022": "D. Klinec, M. Sýs, K. Kubíček, P. Švenda and V. Matyáš. Large-scale"
    " Randomness Study of Security Margins for 100+ Cryptographic Functions. SECRYPT.",
    "NIST SP 800-22": "A Statistical Test Suite for Random and Pseudorandom Number Generators for"
    " Cryptographic Applications, revision 1a.",
    "NIST SP 800-38A": "Recommendation for Block Cipher Modes of Operation.",
    "NIST SP 800-38D": "Recommendation for Block Cipher Modes of Operation: Galois/Counter Mode"
    " (GCM) and GMAC.",
    "NIST SP 800-38E": "Recommendation for Block Cipher Modes of Operation: the XTS-AES Mode for"
    " Confidentiality on Storage Devices.",
    "PyCryptodome study 2020": "An unsigned report on the speed of AES in PyCryptodome with and"
    " without AES-NI.",
    "Reparaz et al. 2017": "O. Reparaz, J. Balasch and I. Verbauwhede. Dude, is my code constant"
    " time? DATE.",
    "RFC 8439": "Y. Nir and A. Langley. ChaCha20 and Poly1305 for IETF Protocols.",
}


def cited_in(text: str) -> dict[str, str]:
    return {name: work for name, work in WORKS.items() if name in text}
