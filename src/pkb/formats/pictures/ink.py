"""Parting the ink of a picture from its paper, and the paper from the table. Lines are `LINE_HEIGHT` pixels high."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pkb.formats.pictures.text_detection import SENSOR_NOISE, Sighting

LINE_HEIGHT = 32

# Areas are traced in cells of this size.
_CELL = 8
_WIDEST_STROKE = 2 * LINE_HEIGHT
_SHORTEST_RULE = 4 * LINE_HEIGHT
_LEAST_TEXT_IN_BLOCK = 0.05

Pixels = NDArray[np.uint8]


def with_light_panels(pixels: Pixels, seen: Sequence[Sighting]) -> Pixels:
    """Inverts the dark areas that have light text on them, such as a button or the head of a table."""
    light = [sighting for sighting in seen if sighting.ink > sighting.ground]
    if not light:
        return pixels
    middle = median((sighting.ink + sighting.ground) / 2 for sighting in light)
    is_dark = (pixels < middle).astype(np.uint8)
    panels = _opened(_closed(is_dark, 6), LINE_HEIGHT // 2 + 2)
    cells = panels[::_CELL, ::_CELL]
    with_text = _grown(_marked(cells, light, 2) & cells, cells, max(cells.shape))
    chosen = np.asarray(_enlarged(_dilated(with_text, 1), pixels)) & panels
    return np.where(_closed(chosen, _WIDEST_STROKE // 2), 255 - pixels, pixels)


def strokes(pixels: Pixels, seen: Sequence[Sighting]) -> Image.Image:
    """The dark strokes alone, white on black, however the light falls."""
    ground = _closed(pixels, _WIDEST_STROKE // 2)
    faintest = np.maximum((ground * np.float32(0.6 * _relative_contrast(seen))).astype(np.uint8), 2 * SENSOR_NOISE)
    # What is both wide and pale is the shadow of a crease.
    wide, narrow = ground - pixels, _closed(pixels, LINE_HEIGHT // 4) - pixels
    depth = np.where(wide > faintest, wide, narrow)
    nearby = Image.fromarray(_dilated(depth, LINE_HEIGHT * 2 // 3)).filter(ImageFilter.BoxBlur(LINE_HEIGHT // 2))
    share = depth / np.maximum(np.asarray(nearby), faintest).astype(np.float32)
    return Image.fromarray((share * 320 - 50).clip(0, 255).astype(np.uint8))


def without_rules(level: Image.Image) -> Image.Image:
    """Tesseract reads the lines of a table or a frame as letters, or skips what touches them."""
    pixels = np.asarray(level)
    across, down = (_opened(pixels, _SHORTEST_RULE // 2, axes=[axis]) for axis in (1, 0))
    thin = pixels - _opened(pixels, 4)
    return Image.fromarray(pixels - np.minimum(np.maximum(across, down), thin))


def paper(pixels: Pixels, seen: Sequence[Sighting], angle: int, reach: int) -> Image.Image:
    """A mask of the text, and of the bare ground within `reach` of it, with the marks on that."""
    lightest, darkest = _dilated(pixels, _CELL)[::_CELL, ::_CELL], _eroded(pixels, _CELL)[::_CELL, ::_CELL]
    is_bare = lightest - darkest < np.maximum(lightest * _relative_contrast(seen) / 8, SENSOR_NOISE)
    text = _marked(lightest, seen, 3)
    reached = _grown(text, is_bare.astype(np.uint8), reach // _CELL)
    # A crease or a shadow stops the tracing, so all that lies between close lines counts too.
    block = _rectangle_around(text, angle)
    if text.sum() >= _LEAST_TEXT_IN_BLOCK * block.sum():
        reached[block] = 1
    return _enlarged(_closed(reached, _WIDEST_STROKE // _CELL) * np.uint8(255), pixels)


def _relative_contrast(seen: Sequence[Sighting]) -> float:
    return median(sighting.relative_contrast for sighting in seen)


def _marked(cells: Pixels, seen: Sequence[Sighting], radius: int) -> Pixels:
    mask = np.zeros_like(cells)
    for sighting in seen:
        row, column = int(sighting.y) // _CELL, int(sighting.x) // _CELL
        mask[row : row + 1, column : column + 1] = 1
    return _dilated(mask, radius)


def _grown(mask: Pixels, passable: Pixels, steps: int) -> Pixels:
    for _ in range(steps):
        larger = mask | (_dilated(mask, 1) & passable)
        if np.array_equal(larger, mask):
            break
        mask = larger
    return mask


def _enlarged(cells: Pixels, pixels: Pixels) -> Image.Image:
    height, width = pixels.shape
    return Image.fromarray(cells.repeat(_CELL, 0).repeat(_CELL, 1)[:height, :width])


def _rectangle_around(mask: Pixels, angle: int) -> NDArray[np.bool_]:
    """Its sides are at `angle`. Places are complex numbers, for which a turn is a product."""
    rows, columns = np.indices(mask.shape)
    turned = (columns + 1j * rows) * np.exp(-1j * math.radians(angle))
    inside = np.ones(mask.shape, bool)
    for place in (turned.real, turned.imag):
        marked = place[mask > 0]
        inside &= (marked.min(initial=math.inf) <= place) & (place <= marked.max(initial=-math.inf))
    return inside


def _closed(pixels: Pixels, radius: int) -> Pixels:
    """Without the dark parts that are narrower than twice `radius`."""
    return _eroded(_dilated(pixels, radius), radius)


def _opened(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    """Without the light parts that are narrower than twice `radius`."""
    return _dilated(_eroded(pixels, radius, axes), radius, axes)


def _eroded(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    return ~_dilated(~pixels, radius, axes)


def _dilated(pixels: Pixels, radius: int, axes: Sequence[int] = (0, 1)) -> Pixels:
    """The greatest value within `radius`, in steps that double. Pillow's `MaxFilter` is far slower."""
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
