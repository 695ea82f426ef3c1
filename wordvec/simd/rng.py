"""Random bits that depend on the seed and on the place in the corpus, never on the thread."""

import numpy as np
from numba import uint64

MULTIPLIER, INCREMENT, JUMP = 6364136223846793005, 1442695040888963407, 24
JUMP_MULTIPLIER = np.uint64(MULTIPLIER**JUMP % 2**64)
JUMP_INCREMENT = np.uint64(INCREMENT * sum(MULTIPLIER**i for i in range(JUMP)) % 2**64)


def key(*parts: int) -> np.uint64:
    """The start of an independent stream, named by the seed and by what the stream is for."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


def bits(stream: int, counter: int) -> int:
    """64 random bits: the SplitMix64 generator (Steele, Lea and Flood 2014), at any position."""
    x = uint64(stream) + uint64(counter) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


def advance(state: int) -> int:
    """The next 64 bits of Knuth's linear congruential generator, for draws made in sequence."""
    return uint64(state) * uint64(MULTIPLIER) + uint64(INCREMENT)


def jump_ahead(state: int) -> int:
    """What `advance` will give JUMP draws from now, for prefetching."""
    return uint64(state) * uint64(JUMP_MULTIPLIER) + uint64(JUMP_INCREMENT)


def below(random: int, limit: int) -> int:
    """A whole number from 0 to limit - 1, from the high half of 64 random bits."""
    return ((random >> uint64(32)) * uint64(limit)) >> uint64(32)
