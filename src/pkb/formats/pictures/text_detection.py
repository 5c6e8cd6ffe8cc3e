"""Telling cheaply whether a picture may hold text."""

import numpy as np
from PIL import Image

ENOUGH_PIXELS = 1_500_000
_TILE = 24


def may_hold_text(grey: Image.Image) -> bool:
    """Text is ink on an even ground."""
    while min(grey.size) >= _TILE:
        pixels = np.asarray(grey)
        rows, columns = grey.height // _TILE, grey.width // _TILE
        tiles = pixels[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE).swapaxes(1, 2)
        ordered = np.sort(tiles.reshape(rows * columns, -1).astype(np.int16))
        low, lower, upper, high = ordered[:, [17, 200, 375, 558]].T
        evenness = np.minimum(high - upper, lower - low)
        if ((high - low > 25) & (evenness * 8 < high - low)).sum() >= 2:
            return True
        grey = grey.reduce(2)
    return False
