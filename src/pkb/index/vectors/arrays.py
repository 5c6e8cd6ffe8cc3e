"""The three forms of a vector: floats of length 1 to compute with, bytes to store, and signs to scan."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_TINY = 1e-12


def unit(vectors: Array) -> Array:
    """Scales one vector, or each of several, to length 1. A vector of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    scaled: Array = vectors / np.maximum(lengths, _TINY)[..., None]
    return scaled


def cosines(vectors: Array, query: Array) -> Array:
    """Returns each vector's cosine with a `query` of length 1.

    It avoids BLAS, whose threads cost more than they save.
    """
    products: Array = np.einsum("ij,j", unit(vectors), query)
    return products


def packed(vector: Array) -> bytes:
    """Quantizes a vector to a byte for each dimension. Only the direction matters, so the scale is not kept."""
    largest = max(float(np.abs(vector).max()), _TINY)
    return np.rint(vector * (127 / largest)).astype(np.int8).tobytes()


def unpacked(stored: bytes, dimensions: int) -> Array:
    return np.frombuffer(stored, np.int8).reshape(-1, dimensions)


def signs(vectors: Array, centre: Sequence[float] | Array) -> Array:
    """Returns a bit for each dimension that says on which side of `centre` a vector lies, in words of 64 bits."""
    bits = np.zeros((len(vectors), 64 * sign_words(len(centre))), np.bool_)
    bits[:, : len(centre)] = vectors > np.asarray(centre, np.float32)
    return np.packbits(bits, axis=1).view(np.uint64)


def sign_words(dimensions: int) -> int:
    return math.ceil(dimensions / 64)
