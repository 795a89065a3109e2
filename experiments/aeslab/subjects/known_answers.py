"""Published test vectors for the ciphers of other libraries."""

from typing import NamedTuple


class KnownAnswer(NamedTuple):
    """Where there is a tag, `ciphertext` ends with it."""

    key: bytes
    iv: bytes
    plaintext: bytes
    ciphertext: bytes
    aad: bytes = b""


def _answer(key: str, iv: str, plaintext: str, ciphertext: str, aad: str = "") -> KnownAnswer:
    return KnownAnswer(*map(bytes.fromhex, (key, iv, plaintext, ciphertext, aad)))


def _one_block(cipher: str, key: str, block: str, result: str) -> dict[str, list[KnownAnswer]]:
    """A block cipher's vector, as each mode shows it in its first block."""
    zeros = "0" * len(block)
    answers = {
        "ecb": _answer(key, "", block, result),
        "cbc": _answer(key, zeros, block, result),
        **dict.fromkeys(("ctr", "ofb", "cfb"), _answer(key, block, zeros, result)),
        "cfb8": _answer(key, block, "00", result[:2]),
    }
    return {f"{cipher}-{mode}": [answer] for mode, answer in answers.items()}


_COUNTING = bytes(range(32)).hex()
_BLOCK = "00112233445566778899aabbccddeeff"
_NIBBLES = "0123456789abcdeffedcba9876543210"
_SUNSCREEN = (
    b"Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the future,"
    b" sunscreen would be it."
).hex()

KNOWN_ANSWERS = {
    # FIPS 197, appendix C
    **_one_block("aes-128", _COUNTING[:32], _BLOCK, "69c4e0d86a7b0430d8cdb78070b4c55a"),
    **_one_block("aes-192", _COUNTING[:48], _BLOCK, "dda97ca4864cdfe06eaf70a0ec0d7191"),
    **_one_block("aes-256", _COUNTING, _BLOCK, "8ea2b7ca516745bfeafc49904b496089"),
    # RFC 3713, appendix A
    **_one_block("camellia-128", _NIBBLES, _NIBBLES, "67673138549669730857065648eabe43"),
    **_one_block(
        "camellia-192", _NIBBLES + _BLOCK[:16], _NIBBLES, "b4993401b3e996f84ee5cee7d79b09b9"
    ),
    **_one_block("camellia-256", _NIBBLES + _BLOCK, _NIBBLES, "9acc237dff16d76c20ef7c919e3a7509"),
    # RFC 5794, appendix A
    **_one_block("aria-128", _COUNTING[:32], _BLOCK, "d718fbd6ab644c739da95f3be6451778"),
    **_one_block("aria-192", _COUNTING[:48], _BLOCK, "26449c1805dbe7aa25a468ce263a9e79"),
    **_one_block("aria-256", _COUNTING, _BLOCK, "f92bd7c79fb72e2f2b8f80c1972d24fc"),
    # GB/T 32907-2016, example 1
    **_one_block("sm4", _NIBBLES, _NIBBLES, "681edf34d206965e86b3e94f536e4246"),
    # RFC 8439, the first 32 bytes of section 2.4.2, and 2.8.2. ChaCha20's IV is counter and nonce.
    "chacha20": [
        _answer(
            _COUNTING,
            "01000000000000000000004a00000000",
            _SUNSCREEN[:64],
            "6e2e359a2568f98041ba0728dd0d6981e97e7aec1d4360c20a27afccfd9fae0b",
        )
    ],
    "chacha20-poly1305": [
        _answer(
            bytes(range(0x80, 0xA0)).hex(),
            "070000004041424344454647",
            _SUNSCREEN,
            "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d63dbea45e8ca96712"
            "82fafb69da92728b1a71de0a9e060b2905d6a5b67ecd3b3692ddbd7f2d778b8c9803aee328091b58"
            "fab324e4fad675945585808b4831d7bc3ff4def08e4b7a9de576d26586cec64b6116"
            "1ae10b594f09e26a7e902ecbd0600691",
            "50515253c0c1c2c3c4c5c6c7",
        )
    ],
    # NIST's validation vectors, from gcmEncryptExtIV, VNT and XTSGenAES
    "aes-128-gcm": [
        _answer(
            "fe0121f42e599f88ff02a985403e19bb",
            "3bb9eb7724cbe1943d43de21",
            "fd331ca8646091c29f21e5f0a1",
            "59fe29b07b0de8d869efbbd9b4d24c3e9c1c73c0af1097e26061c857de",
            "2662d895035b6519f3510eae0faa3900ad23cfdf",
        )
    ],
    "aes-192-gcm": [
        _answer(
            "4bea36ca9c7a5cf6df8f8bb5be1e97647d014bd181d50e28",
            "bff3d447b453eeb78f3a5650",
            "d4f1053348696176de90c538c6",
            "0d9f7cde2614b71ed9c4b93503e88484488bd6470aa5e79b898c93dd28",
            "33b7e18c7d5fd133faadd0ab524b86526e398203",
        )
    ],
    "aes-256-gcm": [
        _answer(
            "69b458f2644af9020463b40ee503cdf083d693815e2659051ae0d039e606a970",
            "8d1da8ab5f91ccd09205944b",
            "f3e0e09224256bf21a83a5de8d",
            "c0a62d77e6031bfdc6b13ae217a794a9aaee48cd92e47761bf1baff0af",
            "036ad5e5494ef817a8af2f5828784a4bfedd1653",
        )
    ],
    "aes-128-ccm": [
        _answer(
            "005e8f4d8e0cbf4e1ceeb5d87a275848",
            "0ec3ac452b547b9062aac8fa",
            "b6f345204526439daf84998f380dcfb4b4167c959c04ff65",
            "9575e16f35da3c88a19c26a7b762044f4d7bbbafeff05d754829e2a7752fa3a14890972884b511d8",
            "2f1821aa57e5278ffd33c17d46615b77363149dbc98470413f6543a6b749f2ca",
        )
    ],
    "aes-192-ccm": [
        _answer(
            "d49b255aed8be1c02eb6d8ae2bac6dcd7901f1f61df3bbf5",
            "1af29e721c98e81fb6286370",
            "062eafb0cd09d26e65108c0f56fcc7a305f31c34e0f3a24c",
            "721344e2fd05d2ee50713531052d75e4071103ab0436f65f0af2a663da51bac626c9f4128ba5ec0b",
            "64f8a0eee5487a4958a489ed35f1327e2096542c1bdb2134fb942ca91804c274",
        )
    ],
    "aes-256-ccm": [
        _answer(
            "d6ff67379a2ead2ca87aa4f29536258f9fb9fc2e91b0ed18e7b9f5df332dd1dc",
            "2f1d0717a822e20c7cd28f0a",
            "98626ffc6c44f13c964e7fcb7d16e988990d6d063d012d33",
            "50e22db70ac2bab6d6af7059c90d00fbf0fb52eee5eb650e08aca7dec636170f481dcb9fefb85c05",
            "d50741d34c8564d92f396b97be782923ff3c855ea9757bde419f632c83997630",
        )
    ],
    "aes-128-xts": [
        _answer(
            "b7b93f516aef295eff3a29d837cf1f135347e8a21dae616ff5062b2e8d78ce5e",
            "873edea653b643bd8bcf51403197ed14",
            "236f8a5b58dd55f6194ed70c4ac1a17f1fe60ec9a6c454d087ccb77d6b638c47",
            "22e6a3c6379dcf7599b052b5a749c7f78ad8a11b9f1aa9430cf3aef445682e19",
        )
    ],
    "aes-256-xts": [
        _answer(
            "1ea661c58d943a0e4801e42f4b0947149e7f9f8e3e68d0c7505210bd311a0e7cd6e13ffdf2418d8d"
            "1911c004cda58da3d619b7e2b9141e58318eea392cf41b08",
            "adf8d92627464ad2f0428e84a9f87564",
            "2eedea52cd8215e1acc647e810bbc3642e87287f8d2e57e36c0a24fbc12a202e",
            "cbaad0e2f6cea3f50b37f934d46a9b130b9d54f07e34f36af793e86f73c6d7db",
        )
    ],
    # RFC 8452, appendix C
    "aes-128-gcm-siv": [
        _answer(
            "01000000000000000000000000000000",
            "030000000000000000000000",
            "0300000000000000000000000000000004000000",
            "6bb0fecf5ded9b77f902c7d5da236a4391dd029724afc9805e976f451e6d87f6fe106514",
            "010000000000000000000000000000000200",
        )
    ],
    "aes-256-gcm-siv": [
        _answer(
            "0100000000000000000000000000000000000000000000000000000000000000",
            "030000000000000000000000",
            "0300000000000000000000000000000004000000",
            "43dd0163cdb48f9fe3212bf61b201976067f342bb879ad976d8242acc188ab59cabfe307",
            "010000000000000000000000000000000200",
        )
    ],
}
