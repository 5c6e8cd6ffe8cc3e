"""Finds text in a picture without reading it, at a small fraction of the cost of OCR.

A line of text, in any script, is a band of strokes with empty background on both sides. The search halves the picture
again and again, so that letters of any size are a few pixels high at some step.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ENOUGH_PIXELS = 1_500_000
"""A picture may be shrunk to this size before `may_hold_text` searches it."""
SENSOR_NOISE = 6
"""The difference in grey levels that a camera produces on an even surface."""

_QUICK_SEARCH_CANDIDATES = 40

# The picture is divided into square tiles. These decide whether a tile is a candidate for a closer look.
_TILE = 16
_LEAST_CONTRAST = 14
_MOST_UNEVENNESS = 0.22  # Of the background, as a fraction of the contrast.
_LEAST_EDGES = 12
_QUANTILES = (0.03, 0.1, 0.35, 0.65, 0.9, 0.97)
_UNEVENNESS_FLOOR = 0.03  # So that edges also rank the tiles whose background is perfectly even.

# The closer look goes along a strip at each angle, within a square patch around the tile.
_ANGLES = range(-90, 90, 6)
_STRIP_LENGTH = 48
_STRIP_BREADTH = 36
_PATCH_RADIUS = 32
_FOREGROUND_THRESHOLD = 0.55  # As a fraction of the contrast.
# A row of the strip is busy if it crosses enough strokes, and a band is text if enough of its rows are busy.
_LEAST_STROKES = 4
_LEAST_BUSY_ROWS = 4
_LEAST_BUSY_FRACTION = 0.4


class Detection(NamedTuple):
    """A piece of what looks like a line of text. Its measures are in the picture's pixels."""

    x: float
    y: float
    height: float
    angle: int
    """In degrees, clockwise. The text may just as well be upside down."""
    background: int
    foreground: int
    """The grey level of the letters, as `background` is that of what they stand on."""

    @property
    def contrast(self) -> int:
        return abs(self.foreground - self.background)

    @property
    def relative_contrast(self) -> float:
        """The contrast as a fraction of the lighter level. A shadow does not change it."""
        return self.contrast / max(self.foreground, self.background, 1)

    def inverted(self) -> "Detection":
        return self._replace(background=255 - self.background, foreground=255 - self.foreground)

    def scaled(self, scale: float) -> "Detection":
        return self._replace(x=self.x * scale, y=self.y * scale, height=self.height * scale)


class _Candidate(NamedTuple):
    x: int
    y: int
    background: int
    foreground: int


class _Band(NamedTuple):
    height: int
    angle: int


def may_hold_text(grey: Image.Image) -> bool:
    return is_graphic(grey) or any(detect_text(grey, _QUICK_SEARCH_CANDIDATES))


def is_graphic(grey: Image.Image) -> bool:
    """Whether the picture is mostly one flat colour, like a screenshot, a diagram or a fax, and unlike a photo."""
    pixels = grey.width * grey.height
    return pixels / 2 < max(grey.histogram()) < pixels


def detect_text(grey: Image.Image, most_candidates: int) -> Iterator[Detection]:
    """Finds text at each size of letters, the largest first, among the `most_candidates` likeliest tiles."""
    largest_factor = max(max(grey.size) // _STRIP_LENGTH, 1)
    for power in reversed(range(largest_factor.bit_length())):
        factor = 2**power
        pixels = np.pad(np.asarray(grey.reduce(factor)), _PATCH_RADIUS + _TILE, "edge")
        for candidate in _candidates(pixels)[:most_candidates]:
            if band := _band_of_strokes(pixels, candidate):
                height, angle = band
                x, y = candidate.x - _PATCH_RADIUS - _TILE, candidate.y - _PATCH_RADIUS - _TILE
                yield Detection(x, y, height, angle, candidate.background, candidate.foreground).scaled(factor)


def _candidates(pixels: NDArray[np.uint8]) -> list[_Candidate]:
    """The tiles that have marks on an even background, the likeliest first.

    It works on all tiles at once, for speed.
    """
    inner = pixels[_PATCH_RADIUS:-_PATCH_RADIUS, _PATCH_RADIUS:-_PATCH_RADIUS]
    rows, columns = inner.shape[0] // _TILE, inner.shape[1] // _TILE
    grid = inner[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE)
    tiles = grid.swapaxes(1, 2).reshape(rows * columns, _TILE * _TILE)
    places = np.flatnonzero(np.ptp(tiles, axis=1) >= _LEAST_CONTRAST)
    tiles = tiles[places]

    ranks = [int(share * _TILE * _TILE) for share in _QUANTILES]
    darkest, dark, darkish, lightish, light, lightest = np.sort(tiles.astype(np.int16))[:, ranks].T
    # The background is at the end of the grey scale where a tile's values lie closer together.
    is_light = light - lightish + (lightest - lightish) <= darkish - dark + (darkish - darkest)
    background, foreground = np.where(is_light, light, dark), np.where(is_light, darkest, lightest)
    contrast = abs(background - foreground)
    unevenness = np.where(is_light, light - lightish, darkish - dark) / np.maximum(contrast, 1)

    marks = (tiles > ((background + foreground) // 2).astype(np.uint8)[:, None]).reshape(-1, _TILE, _TILE)
    across, down = (np.diff(marks, axis=axis).sum((1, 2), np.uint8) for axis in (1, 2))
    edges = np.minimum(across, down)
    chosen = np.flatnonzero((contrast >= _LEAST_CONTRAST) & (unevenness < _MOST_UNEVENNESS) & (edges >= _LEAST_EDGES))
    chosen = chosen[np.argsort((unevenness[chosen] + _UNEVENNESS_FLOOR) / edges[chosen], kind="stable")]
    y, x = np.array(np.divmod(places[chosen], columns)) * _TILE + _PATCH_RADIUS + _TILE // 2
    return list(map(_Candidate, x.tolist(), y.tolist(), background[chosen].tolist(), foreground[chosen].tolist()))


def _band_of_strokes(pixels: NDArray[np.uint8], candidate: _Candidate) -> _Band | None:
    """The narrowest band of strokes between empty rows that passes near the candidate, at any angle."""
    x, y = candidate.x, candidate.y
    patch = pixels[y - _PATCH_RADIUS : y + _PATCH_RADIUS, x - _PATCH_RADIUS : x + _PATCH_RADIUS]
    difference = patch.astype(np.float32) - candidate.background
    contrast = candidate.foreground - candidate.background
    is_marked = abs(difference) > max(abs(contrast) / 4, SENSOR_NOISE)
    # The axes of a strip's arrays are the angle, the row, and the place along the row.
    is_empty = np.logical_not(is_marked.take(_rotated_strips()).any(axis=2))
    if not is_empty.any():
        return None
    is_foreground = (difference / contrast > _FOREGROUND_THRESHOLD).take(_rotated_strips())
    strokes = (is_foreground[:, :, 1:] > is_foreground[:, :, :-1]).sum(axis=2, dtype=np.uint8)
    is_busy = strokes >= _LEAST_STROKES
    best = None
    for angle_index in np.flatnonzero((is_empty.sum(axis=1) >= 2) & (is_busy.sum(axis=1) >= _LEAST_BUSY_ROWS)):
        empty_rows = np.flatnonzero(is_empty[angle_index])
        busy_rows = np.diff(is_busy[angle_index].cumsum()[empty_rows])
        heights = np.diff(empty_rows) - 1
        busiest = busy_rows.argmax()
        is_text = busy_rows[busiest] >= max(_LEAST_BUSY_ROWS, _LEAST_BUSY_FRACTION * heights[busiest])
        if is_text and (best is None or heights[busiest] < best.height):
            best = _Band(int(heights[busiest]), _ANGLES[angle_index])
    return best


@cache
def _rotated_strips() -> NDArray[np.intp]:
    """For each angle, the flat indexes in a patch of a strip through its middle, row by row."""
    angles = np.radians(_ANGLES)[:, None, None]
    across, along = np.ogrid[-_STRIP_BREADTH // 2 : _STRIP_BREADTH // 2, -_STRIP_LENGTH // 2 : _STRIP_LENGTH // 2]
    x = np.rint(_PATCH_RADIUS + along * np.cos(angles) - across * np.sin(angles))
    y = np.rint(_PATCH_RADIUS + along * np.sin(angles) + across * np.cos(angles))
    places: NDArray[np.intp] = (y * 2 * _PATCH_RADIUS + x).astype(np.intp)
    return places
