"""Published test vectors for ciphers that our own library cannot check."""

from typing import NamedTuple


class KnownAnswer(NamedTuple):
    key: bytes
    iv: bytes
    plaintext: bytes
    ciphertext: bytes


def _answer(key: str, iv: str, plaintext: str, ciphertext: str) -> KnownAnswer:
    return KnownAnswer(*map(bytes.fromhex, (key, iv, plaintext, ciphertext)))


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
_SUNSCREEN = b"Ladies and Gentlemen of the clas".hex()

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
    # RFC 8439, the first 32 bytes of sections 2.4.2 and 2.8.2. ChaCha20's IV is counter and nonce.
    "chacha20": [
        _answer(
            _COUNTING,
            "01000000000000000000004a00000000",
            _SUNSCREEN,
            "6e2e359a2568f98041ba0728dd0d6981e97e7aec1d4360c20a27afccfd9fae0b",
        )
    ],
    "chacha20-poly1305": [
        _answer(
            bytes(range(0x80, 0xA0)).hex(),
            "070000004041424344454647",
            _SUNSCREEN,
            "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d6",
        )
    ],
}
