"""A picture with large even areas, whose outline survives encryption in ECB."""

import numpy as np

# As in an RGBA bitmap, so that a 16-byte block holds four pixels.
BYTES_PER_PIXEL = 4
_SIDE = 128


def padlock() -> np.ndarray:
    """Rows of grey levels."""
    y, x = np.mgrid[:_SIDE, :_SIDE] + 0.5
    across = np.abs(x - _SIDE / 2)
    from_shackle_centre = np.hypot(across, np.minimum(y - 42, 0))
    picture = np.full((_SIDE, _SIDE), 245, dtype=np.uint8)
    picture[(from_shackle_centre > 16) & (from_shackle_centre < 32) & (y < 60)] = 130
    picture[(across < 44) & (y > 56) & (y < 118)] = 60
    picture[(np.hypot(across, y - 80) < 12) | ((across < 4) & (y > 80) & (y < 106))] = 245
    return picture
