"""Separates the letters in a photo from the paper, and the paper from what it lies on.

The picture must already be scaled so that its lines of text are `LINE_HEIGHT` pixels high.
"""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pkb.formats.pictures.morphology import Pixels, closed, dilated, eroded, flood_filled, opened
from pkb.formats.pictures.text_detection import SENSOR_NOISE, Detection

LINE_HEIGHT = 32

# Areas are traced in cells of this size.
_CELL = 8
_WIDEST_STROKE = 2 * LINE_HEIGHT
_SHORTEST_RULE = 4 * LINE_HEIGHT
_LEAST_TEXT_IN_BLOCK = 0.05
_LETTER_STROKE_RADIUS = 6
_LEAST_PANEL_RADIUS = LINE_HEIGHT // 2 + 2
_RULE_RADIUS = 4
_FAINTEST_STROKE = 0.6
"""As a fraction of the text's usual contrast."""
# These stretch a stroke's darkness, from 0 to 1, a little beyond the grey scale, so that its ends become pure.
_GAIN = 320
_BLACK_LEVEL = 50


def invert_dark_panels(pixels: Pixels, detections: Sequence[Detection]) -> Pixels:
    """Inverts the dark areas that have light text on them, such as a button or the head of a table."""
    light = [detection for detection in detections if detection.foreground > detection.background]
    if not light:
        return pixels
    middle = median((detection.foreground + detection.background) / 2 for detection in light)
    is_dark = (pixels < middle).astype(np.uint8)
    panels = opened(closed(is_dark, _LETTER_STROKE_RADIUS), _LEAST_PANEL_RADIUS)
    cells = panels[::_CELL, ::_CELL]
    with_text = flood_filled(_cells_around(cells, light, radius=2) & cells, cells, max(cells.shape))
    chosen = np.asarray(_cells_to_pixels(dilated(with_text, 1), pixels)) & panels
    return np.where(closed(chosen, _WIDEST_STROKE // 2), 255 - pixels, pixels)


def extract_strokes(pixels: Pixels, detections: Sequence[Detection]) -> Image.Image:
    """The dark strokes alone, white on black, however the light falls."""
    background = closed(pixels, _WIDEST_STROKE // 2)
    least_contrast = np.float32(_FAINTEST_STROKE * _relative_contrast(detections))
    faintest = np.maximum((background * least_contrast).astype(np.uint8), 2 * SENSOR_NOISE)
    # What is both wide and pale is the shadow of a crease.
    wide, narrow = background - pixels, closed(pixels, LINE_HEIGHT // 4) - pixels
    depth = np.where(wide > faintest, wide, narrow)
    nearby = Image.fromarray(dilated(depth, LINE_HEIGHT * 2 // 3)).filter(ImageFilter.BoxBlur(LINE_HEIGHT // 2))
    share = depth / np.maximum(np.asarray(nearby), faintest).astype(np.float32)
    return Image.fromarray((share * _GAIN - _BLACK_LEVEL).clip(0, 255).astype(np.uint8))


def without_rules(level: Image.Image) -> Image.Image:
    """Removes the lines of tables and frames. Tesseract reads them as letters, or skips what touches them."""
    pixels = np.asarray(level)
    across, down = (opened(pixels, _SHORTEST_RULE // 2, axes=[axis]) for axis in (1, 0))
    thin = pixels - opened(pixels, _RULE_RADIUS)
    return Image.fromarray(pixels - np.minimum(np.maximum(across, down), thin))


def paper_mask(pixels: Pixels, detections: Sequence[Detection], angle: int, reach: int) -> Image.Image:
    """A mask of the text, and of the even background within `reach` pixels of it, with any marks on that."""
    lightest, darkest = dilated(pixels, _CELL)[::_CELL, ::_CELL], eroded(pixels, _CELL)[::_CELL, ::_CELL]
    is_even = lightest - darkest < np.maximum(lightest * _relative_contrast(detections) / 8, SENSOR_NOISE)
    text = _cells_around(lightest, detections, radius=3)
    reached = flood_filled(text, is_even.astype(np.uint8), reach // _CELL)
    # A crease or a shadow stops the tracing, so all that lies between close lines counts too.
    block = _rectangle_around(text, angle)
    if text.sum() >= _LEAST_TEXT_IN_BLOCK * block.sum():
        reached[block] = 1
    return _cells_to_pixels(closed(reached, _WIDEST_STROKE // _CELL) * np.uint8(255), pixels)


def _relative_contrast(detections: Sequence[Detection]) -> float:
    return median(detection.relative_contrast for detection in detections)


def _cells_around(cells: Pixels, detections: Sequence[Detection], radius: int) -> Pixels:
    mask = np.zeros_like(cells)
    for detection in detections:
        row, column = int(detection.y) // _CELL, int(detection.x) // _CELL
        mask[row : row + 1, column : column + 1] = 1
    return dilated(mask, radius)


def _cells_to_pixels(cells: Pixels, pixels: Pixels) -> Image.Image:
    height, width = pixels.shape
    return Image.fromarray(cells.repeat(_CELL, 0).repeat(_CELL, 1)[:height, :width])


def _rectangle_around(mask: Pixels, angle: int) -> NDArray[np.bool_]:
    """The rectangle at `angle` that encloses the mask. Points are complex numbers, so a product rotates them."""
    rows, columns = np.indices(mask.shape)
    turned = (columns + 1j * rows) * np.exp(-1j * math.radians(angle))
    inside = np.ones(mask.shape, bool)
    for place in (turned.real, turned.imag):
        marked = place[mask > 0]
        inside &= (marked.min(initial=math.inf) <= place) & (place <= marked.max(initial=-math.inf))
    return inside
