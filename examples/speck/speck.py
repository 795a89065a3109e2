"""Speck128/128 (Beaulieu et al., 2013). For study only."""

MASK = 2**64 - 1


def encrypt_block(key: bytes, block: bytes, rounds: int) -> bytes:
    k, spare, y, x = (int.from_bytes((key + block)[i : i + 8], "little") for i in (0, 8, 16, 24))
    for number in range(rounds):
        x = ((x >> 8 | x << 56) + y & MASK) ^ k
        y = (y << 3 & MASK | y >> 61) ^ x
        spare = ((spare >> 8 | spare << 56) + k & MASK) ^ number
        k = (k << 3 & MASK | k >> 61) ^ spare
    return (y | x << 64).to_bytes(16, "little")
