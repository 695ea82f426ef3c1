"""Random bits that depend on the seed and on the place in the corpus, never on the thread."""

import numpy as np
from numba import uint64

from wordvec.simd.jit import inline

MULTIPLIER, INCREMENT, FORESIGHT = 6364136223846793005, 1442695040888963407, 24
FAR_MULTIPLIER = np.uint64(MULTIPLIER**FORESIGHT % 2**64)
FAR_INCREMENT = np.uint64(INCREMENT * sum(MULTIPLIER**i for i in range(FORESIGHT)) % 2**64)


def key(*parts: int) -> np.uint64:
    """The start of an independent stream, named by the seed and by what the stream is for."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


@inline
def bits(stream: int, counter: int) -> int:
    """64 random bits: the SplitMix64 generator (Steele, Lea and Flood 2014), at any position."""
    x = uint64(stream) + uint64(counter) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@inline
def advance(state: int) -> int:
    """The next 64 bits of Knuth's linear congruential generator, for draws made in sequence."""
    return uint64(state) * uint64(MULTIPLIER) + uint64(INCREMENT)


@inline
def foresee(state: int) -> int:
    """What `advance` will give FORESIGHT draws from now, so that memory can be fetched in time."""
    return uint64(state) * uint64(FAR_MULTIPLIER) + uint64(FAR_INCREMENT)


@inline
def below(random: int, limit: int) -> int:
    """A whole number from 0 to limit - 1, from the high half of 64 random bits."""
    return ((random >> uint64(32)) * uint64(limit)) >> uint64(32)
