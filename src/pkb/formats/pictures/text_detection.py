"""Finding text in a picture without reading it, at a small part of the cost of OCR.

A line of text, in any script, is a band of strokes with bare ground on both sides. The search halves the picture again
and again, so that letters of any size are a few pixels high at some step.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ENOUGH_PIXELS = 1_500_000
SENSOR_NOISE = 6

_QUICK_LOOK = 40

# A tile that is worth a closer look. Its unevenness is a share of its contrast.
_TILE = 16
_LEAST_CONTRAST = 14
_MOST_UNEVENNESS = 0.22
_LEAST_EDGES = 12

# The closer look goes along a strip at each angle, within a patch around the tile.
_ANGLES = range(-90, 90, 6)
_LENGTH, _BREADTH = 48, 36
_REACH = 32
_LEAST_STROKES = 4
_LEAST_ROWS = 4


class Sighting(NamedTuple):
    """A piece of what looks like a line of text, in the picture's pixels."""

    x: float
    y: float
    height: float
    angle: int
    """In degrees, clockwise. The text may as well be upside down."""
    ground: int
    ink: int

    @property
    def contrast(self) -> int:
        return abs(self.ink - self.ground)

    @property
    def relative_contrast(self) -> float:
        """As a share of the light, which a shadow does not change."""
        return self.contrast / max(self.ink, self.ground, 1)

    def inverted(self) -> "Sighting":
        return self._replace(ground=255 - self.ground, ink=255 - self.ink)

    def scaled(self, scale: float) -> "Sighting":
        return self._replace(x=self.x * scale, y=self.y * scale, height=self.height * scale)


class _Spot(NamedTuple):
    x: int
    y: int
    ground: int
    ink: int


def may_hold_text(grey: Image.Image) -> bool:
    return is_graphic(grey) or any(sightings(grey, _QUICK_LOOK))


def is_graphic(grey: Image.Image) -> bool:
    """Whether it is marks on one plain colour, as a screenshot, a diagram or a fax is, and hardly a photo."""
    pixels = grey.width * grey.height
    return pixels / 2 < max(grey.histogram()) < pixels


def sightings(grey: Image.Image, most_spots: int) -> Iterator[Sighting]:
    """It looks at the `most_spots` likeliest places for each size of letters, the largest first."""
    for power in reversed(range(max(max(grey.size) // _LENGTH, 1).bit_length())):
        factor = 2**power
        pixels = np.pad(np.asarray(grey.reduce(factor)), _REACH + _TILE, "edge")
        for spot in _inky_spots(pixels)[:most_spots]:
            if band := _band_of_strokes(pixels, spot):
                height, angle = band
                x, y = spot.x - _REACH - _TILE, spot.y - _REACH - _TILE
                yield Sighting(x, y, height, angle, spot.ground, spot.ink).scaled(factor)


def _inky_spots(pixels: NDArray[np.uint8]) -> list[_Spot]:
    """The tiles that have an even ground and marks on it, the likeliest first."""
    inner = pixels[_REACH:-_REACH, _REACH:-_REACH]
    rows, columns = inner.shape[0] // _TILE, inner.shape[1] // _TILE
    grid = inner[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE)
    tiles = grid.swapaxes(1, 2).reshape(rows * columns, _TILE * _TILE)
    places = np.flatnonzero(np.ptp(tiles, axis=1) >= _LEAST_CONTRAST)
    tiles = tiles[places]

    ranks = [int(share * _TILE * _TILE) for share in (0.03, 0.1, 0.35, 0.65, 0.9, 0.97)]
    darkest, dark, darkish, lightish, light, lightest = np.sort(tiles.astype(np.int16))[:, ranks].T
    is_light = light - lightish + (lightest - lightish) <= darkish - dark + (darkish - darkest)
    ground, ink = np.where(is_light, light, dark), np.where(is_light, darkest, lightest)
    contrast = abs(ground - ink)
    unevenness = np.where(is_light, light - lightish, darkish - dark) / np.maximum(contrast, 1)

    marks = (tiles > ((ground + ink) // 2).astype(np.uint8)[:, None]).reshape(-1, _TILE, _TILE)
    across, down = (np.diff(marks, axis=axis).sum((1, 2), np.uint8) for axis in (1, 2))
    edges = np.minimum(across, down)
    chosen = np.flatnonzero((contrast >= _LEAST_CONTRAST) & (unevenness < _MOST_UNEVENNESS) & (edges >= _LEAST_EDGES))
    chosen = chosen[np.argsort((unevenness[chosen] + 0.03) / edges[chosen], kind="stable")]
    y, x = np.array(np.divmod(places[chosen], columns)) * _TILE + _REACH + _TILE // 2
    return list(map(_Spot, x.tolist(), y.tolist(), ground[chosen].tolist(), ink[chosen].tolist()))


def _band_of_strokes(pixels: NDArray[np.uint8], spot: _Spot) -> tuple[int, int] | None:
    """Its height and angle, if one passes near `spot`."""
    patch = pixels[spot.y - _REACH : spot.y + _REACH, spot.x - _REACH : spot.x + _REACH]
    difference, contrast = patch.astype(np.float32) - spot.ground, spot.ink - spot.ground
    is_marked = abs(difference) > max(abs(contrast) / 4, SENSOR_NOISE)
    is_bare = np.logical_not(is_marked.take(_turned_strips()).any(axis=2))
    if not is_bare.any():
        return None
    inked = (difference / contrast > 0.55).take(_turned_strips())
    strokes = (inked[:, :, 1:] > inked[:, :, :-1]).sum(axis=2, dtype=np.uint8)
    is_busy = strokes >= _LEAST_STROKES
    best = None
    for turn in np.flatnonzero((is_bare.sum(axis=1) >= 2) & (is_busy.sum(axis=1) >= _LEAST_ROWS)):
        bare = np.flatnonzero(is_bare[turn])
        busy, heights = np.diff(is_busy[turn].cumsum()[bare]), np.diff(bare) - 1
        band = busy.argmax()
        if busy[band] >= max(_LEAST_ROWS, 0.4 * heights[band]) and (best is None or heights[band] < best[0]):
            best = int(heights[band]), _ANGLES[turn]
    return best


@cache
def _turned_strips() -> NDArray[np.intp]:
    """For each angle, the places in a patch of the pixels of a strip through its middle, row by row."""
    angles = np.radians(_ANGLES)[:, None, None]
    across, along = np.ogrid[-_BREADTH // 2 : _BREADTH // 2, -_LENGTH // 2 : _LENGTH // 2]
    x = np.rint(_REACH + along * np.cos(angles) - across * np.sin(angles))
    y = np.rint(_REACH + along * np.sin(angles) + across * np.cos(angles))
    places: NDArray[np.intp] = (y * 2 * _REACH + x).astype(np.intp)
    return places
