"""Cuts a very tall picture, such as a receipt or a scrolled screenshot, into strips no larger than a page."""

import math
from itertools import pairwise

import numpy as np
from PIL import Image

# A cut may go through a line that is askew, so what can be read whole stays whole.
_WHOLE_PIXELS = 12_000_000
_WHOLE_ROWS = 8000
_TALL_ASPECT_RATIO = 2.5
# The size of one strip.
_MOST_PIXELS = 3_000_000
_MOST_ROWS = 4000
_GAP_ROWS = 5


def is_tall(width: int, height: int) -> bool:
    return height > _TALL_ASPECT_RATIO * width and (height > _WHOLE_ROWS or width * height > _WHOLE_PIXELS)


def cut_between_lines(grey: Image.Image) -> list[Image.Image]:
    """The strips from the top down, cut between lines of text. A picture that is not tall stays whole."""
    if not is_tall(*grey.size):
        return [grey]
    most_rows = min(max(_MOST_PIXELS // grey.width, grey.width), _MOST_ROWS)
    count = math.ceil(grey.height / most_rows)
    rows = grey.height // count
    cuts = [_emptiest_row(grey, part * rows, rows // 8) for part in range(1, count)]
    return [grey.crop((0, top, grey.width, bottom)) for top, bottom in pairwise([0, *cuts, grey.height])]


def _emptiest_row(grey: Image.Image, near: int, reach: int) -> int:
    """The row within `reach` of row `near` around which there are the fewest edges."""
    pixels = np.asarray(grey.crop((0, near - reach, grey.width, near + reach)), np.float32)
    edges = np.square(np.diff(pixels)).sum(axis=1)
    in_gap = np.convolve(edges, np.ones(_GAP_ROWS), "valid")
    return near - reach + int(in_gap.argmin()) + _GAP_ROWS // 2
