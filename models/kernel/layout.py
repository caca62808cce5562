"""How rounded weights and inputs lie in memory.

Weights lie by panel of output channels, then by chunk of inputs, then by plane. A plane has one 32-bit word for each
channel. A step multiplies the four bytes of each word by four inputs, so a chunk takes eight steps.
With 8 bits, plane s holds the codes of step s. With fewer, four planes hold their low nibbles, and the others the rest.
"""

import numpy as np

PANEL = 64
CHUNK = 32
STEPS = CHUNK // 4
PLANE_BYTES = 4 * PANEL

# Rotated weights are normally distributed, so 16 levels are best spaced as Lloyd and Max found. These are theirs, on
# a grid of 64: a larger one would overflow AVX2's 16-bit sums sooner.
NIBBLE_LEVELS = (0, 8, 13, 17, 21, 24, 27, 30, 33, 36, 39, 42, 46, 50, 55, 63)
# The grid's spacing that leaves the least squared error, in standard deviations. 8 bits need clip nothing.
BEST_SPACING = {4: 0.0868, 5: 0.1881, 6: 0.1041, 8: np.inf}


def levels(bits: int) -> np.ndarray:
    """What each code stands for. Zero lies midway between the first and the last."""
    return np.array(NIBBLE_LEVELS if bits == 4 else range(2**bits), np.float32)


def padded(count: int, multiple: int = PANEL) -> int:
    return -(-count // multiple) * multiple
