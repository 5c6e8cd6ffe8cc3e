"""Trigram signatures, which tell `grep` that a text cannot hold a string without unpacking the text.

A signature is a Bloom filter with one hash function: each run of three characters in the text sets one bit.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

TRIGRAM_CHARS = 3
_FEWEST_BITS = 2**8
_MOST_BITS = 2**20
_CHARS_AT_ONCE = 2**20
_MOST_CHARS_TESTED = 40
_WORTH_HALVING = 0.33
"""A signature with a smaller share of its bits set is folded to half its length."""
_MIXER = 0x9E3779B1
"""The multiplier of Fibonacci hashing: 2**32 divided by the golden ratio, as a prime."""
MAY_HOLD_ANYTHING = b"\xff" * (_FEWEST_BITS // 8)
"""The signature of the few texts that the serving process reads itself, so that it need not load numpy."""


def signature_of(text: str) -> bytes:
    """Returns a signature in which roughly a third to a half of the bits are set. Letter case does not count."""
    import numpy as np

    next_power_of_two = 2 ** len(text).bit_length()
    bits = np.zeros(min(max(next_power_of_two, _FEWEST_BITS), _MOST_BITS), bool)
    text = _folded(text)
    for start in range(0, len(text), _CHARS_AT_ONCE):
        bits[_trigram_bits(text[start : start + _CHARS_AT_ONCE + TRIGRAM_CHARS], len(bits))] = True
    while len(bits) > _FEWEST_BITS and np.count_nonzero(bits) < _WORTH_HALVING * len(bits):
        bits = bits.view(np.uint16).astype(bool)  # Each two neighbours become one.
    return np.packbits(bits, bitorder="little").tobytes()


class Signatures:
    """The signatures of many contents. They have one length, so that numpy can test all at once."""

    def __init__(self, by_content: Mapping[int, bytes]) -> None:
        import numpy as np

        self.contents = np.array(list(by_content))
        self._bytes = np.frombuffer(b"".join(by_content.values()), np.uint8).reshape(len(by_content), -1)

    def may_hold(self, strings: Iterable[str]) -> "np.ndarray":
        """Returns, for each content, whether its text may hold all of `strings`."""
        import numpy as np

        count, length = self._bytes.shape
        may = np.ones(count, bool)
        for string in strings:
            for place in _trigram_bits(_folded(string[:_MOST_CHARS_TESTED]), 8 * length).tolist():
                byte, bit = divmod(place, 8)
                may &= (self._bytes[:, byte] & (1 << bit)) > 0
        return may


def _folded(text: str) -> str:
    """Folds together all characters that `re.IGNORECASE` takes to be the same, including the Turkish i's.

    Backslashes are left out, so that a string is also found where Markdown has escaped it.
    """
    return text.replace("\\", "").replace("İ", "i").replace("ı", "i").casefold()


def _trigram_bits(text: str, size: int) -> "np.ndarray":
    """Returns the bit of each trigram in a signature of `size` bits. It works in place, for speed."""
    import numpy as np

    characters = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    hashes: np.ndarray = characters[:-2] * _MIXER
    hashes += characters[1:-1]
    hashes *= _MIXER
    hashes += characters[2:]
    hashes *= _MIXER
    hashes >>= 32 - (size - 1).bit_length()
    return hashes
