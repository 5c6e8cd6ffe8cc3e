"""A text's signature: one bit for each run of three characters in it. It tells which texts cannot hold a string."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

GRAM = 3
_FEWEST_BITS = 2**8
_MOST_BITS = 2**20
_CHARS_AT_ONCE = 2**20
_MOST_CHARS_TESTED = 40
_WORTH_HALVING = 0.33
_MIXER = 0x9E3779B1
MAY_HOLD_ANYTHING = b"\xff" * (_FEWEST_BITS // 8)
"""For the few texts that the serving process reads itself, which is thus spared loading numpy."""


def signature_of(text: str) -> bytes:
    """Between a third and a half of its bits are set, roughly. Letter case does not count."""
    import numpy as np

    bits = np.zeros(min(max(2 ** len(text).bit_length(), _FEWEST_BITS), _MOST_BITS), bool)
    text = _folded(text)
    for start in range(0, len(text), _CHARS_AT_ONCE):
        bits[_places(text[start : start + _CHARS_AT_ONCE + GRAM], len(bits))] = True
    while len(bits) > _FEWEST_BITS and np.count_nonzero(bits) < _WORTH_HALVING * len(bits):
        bits = bits.view(np.uint16).astype(bool)  # Each two neighbours become one.
    return np.packbits(bits, bitorder="little").tobytes()


class Signatures:
    """Some of one length, which are tested all at once."""

    def __init__(self, by_content: Mapping[int, bytes]) -> None:
        import numpy as np

        self.contents = np.array(list(by_content))
        self._bytes = np.frombuffer(b"".join(by_content.values()), np.uint8).reshape(len(by_content), -1)

    def may_hold(self, strings: Iterable[str]) -> "np.ndarray":
        """For each, whether its text may hold all of them."""
        import numpy as np

        count, length = self._bytes.shape
        may = np.ones(count, bool)
        for string in strings:
            for place in _places(_folded(string[:_MOST_CHARS_TESTED]), 8 * length).tolist():
                byte, bit = divmod(place, 8)
                may &= self._bytes[:, byte] & (1 << bit) > 0
        return may


def _folded(text: str) -> str:
    """Equal for all characters that `re.IGNORECASE` takes to be the same, among which are the Turkish i's.

    Backslashes are left out, so that a string is also found where Markdown has escaped it.
    """
    return text.replace("\\", "").replace("İ", "i").replace("ı", "i").casefold()


def _places(text: str, size: int) -> "np.ndarray":
    import numpy as np

    characters = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    hashes: np.ndarray = characters[:-2] * _MIXER
    hashes += characters[1:-1]
    hashes *= _MIXER
    hashes += characters[2:]
    hashes *= _MIXER
    hashes >>= 32 - (size - 1).bit_length()
    return hashes
