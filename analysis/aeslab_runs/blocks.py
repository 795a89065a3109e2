"""How rounds form blocks, for the suites that stop on them and the report alike.

A timing suite comes back several times in a run, and the rounds of one visit are a block. A busy
neighbour on the same core slows a round, up to twofold, and never speeds one up, so a block's best
round stands for it. Intervals are taken over blocks, and so include the drift between visits.
"""

VISITS = 5
# One subject is faster than another only if the interval of their ratio is this far from 1.
MARGIN = 0.02
_ROUNDS_IN_A_BLOCK = 5


def block_count(rounds: int) -> int:
    """For packets that were timed in a single visit: round n belongs to block n modulo this."""
    return max(VISITS, rounds // _ROUNDS_IN_A_BLOCK)
