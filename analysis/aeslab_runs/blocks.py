"""How rounds are dealt into blocks, for the suite that stops on them and the report alike.

A busy neighbour on the same core slows a whole round, up to twofold, and never speeds one up. So a
block's best round stands for it, and a block's rounds lie far apart in time.
"""

_MIN_BLOCKS = 5
_ROUNDS_IN_A_BLOCK = 5


def block_count(rounds: int) -> int:
    """Round n belongs to block n modulo this."""
    return max(_MIN_BLOCKS, rounds // _ROUNDS_IN_A_BLOCK)
