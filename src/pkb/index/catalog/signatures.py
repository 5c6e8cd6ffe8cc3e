"""A text's signature: one bit for each run of three characters in it. It tells which texts cannot hold a string."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

GRAM = 3
_FEWEST_BITS = 2**8
_MOST_BITS = 2**20
_CHARS_AT_ONCE = 2**20
_MIXER = 0x9E3779B1


def signature_of(text: str) -> bytes:
    """It has between a half and one bit for each character. Letter case does not count."""
    import numpy as np

    size = min(max(2 ** len(text).bit_length() // 2, _FEWEST_BITS), _MOST_BITS)
    bits = np.zeros(size, bool)
    for start in range(0, len(text), _CHARS_AT_ONCE):
        bits[_places(text[start : start + _CHARS_AT_ONCE + GRAM], size)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def mask_of(strings: Iterable[str], signature_bytes: int) -> int:
    """The bits that a signature of that length has, if its text holds the `strings`."""
    places = {place for string in strings for place in _places(string, 8 * signature_bytes).tolist()}
    return sum(1 << place for place in places)


def _caseless(text: str) -> str:
    """Equal for all characters that `re.IGNORECASE` takes to be the same, among which are the Turkish i's."""
    return text.replace("İ", "i").replace("ı", "i").casefold()


def _places(text: str, size: int) -> "np.ndarray":
    import numpy as np

    characters = np.frombuffer(_caseless(text).encode("utf-32-le", "replace"), "<u4")
    hashes: np.ndarray = characters[:-2] * _MIXER
    hashes += characters[1:-1]
    hashes *= _MIXER
    hashes += characters[2:]
    hashes *= _MIXER
    hashes >>= 32 - (size - 1).bit_length()
    return hashes
