"""A till roll or a scrolled screenshot, in parts that are no larger than a page."""

import math
from itertools import pairwise

import numpy as np
from PIL import Image

# A cut may go through a line that is askew, so what can be read whole stays whole.
_WHOLE_PIXELS, _WHOLE_ROWS = 12_000_000, 8000
_MOST_PIXELS, _MOST_ROWS = 3_000_000, 4000
_GAP_ROWS = 5


def is_tall(width: int, height: int) -> bool:
    return height > 2.5 * width and (height > _WHOLE_ROWS or width * height > _WHOLE_PIXELS)


def cut_between_lines(grey: Image.Image) -> list[Image.Image]:
    """From the top down. A picture that is not tall stays whole."""
    if not is_tall(*grey.size):
        return [grey]
    most_rows = min(max(_MOST_PIXELS // grey.width, grey.width), _MOST_ROWS)
    count = math.ceil(grey.height / most_rows)
    rows = grey.height // count
    cuts = [_barest_row(grey, part * rows, rows // 8) for part in range(1, count)]
    return [grey.crop((0, top, grey.width, bottom)) for top, bottom in pairwise([0, *cuts, grey.height])]


def _barest_row(grey: Image.Image, near: int, reach: int) -> int:
    pixels = np.asarray(grey.crop((0, near - reach, grey.width, near + reach)), np.float32)
    edges = np.square(np.diff(pixels)).sum(axis=1)
    in_gap = np.convolve(edges, np.ones(_GAP_ROWS), "valid")
    return near - reach + int(in_gap.argmin()) + _GAP_ROWS // 2
