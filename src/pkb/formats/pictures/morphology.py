"""Morphological filters for grey pictures and masks, with a square window."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


def closed(pixels: Pixels, radius: int) -> Pixels:
    """Removes the dark parts that are narrower than twice `radius`."""
    return eroded(dilated(pixels, radius), radius)


def opened(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    """Removes the light parts that are narrower than twice `radius`."""
    return dilated(eroded(pixels, radius, axes), radius, axes)


def eroded(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    """Gives each pixel the smallest value within `radius`."""
    return ~dilated(~pixels, radius, axes)


def dilated(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    """Gives each pixel the greatest value within `radius`, in steps that double. Pillow's `MaxFilter` is far slower."""
    result = pixels.copy()
    for axis in axes:
        lines, covered = result.swapaxes(0, axis), 0
        while covered < radius:
            step = min(covered + 1, radius - covered)
            before = lines.copy(order="K")
            np.maximum(lines[step:], before[:-step], out=lines[step:])
            np.maximum(lines[:-step], before[step:], out=lines[:-step])
            covered += step
    return result


def flood_filled(mask: Pixels, passable: Pixels, steps: int) -> Pixels:
    """Grows a mask into the passable pixels, by one pixel in each step."""
    for _ in range(steps):
        larger = mask | (dilated(mask, 1) & passable)
        if np.array_equal(larger, mask):
            break
        mask = larger
    return mask
