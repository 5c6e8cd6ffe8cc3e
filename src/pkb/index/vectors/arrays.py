"""The three forms of a vector: floats of length 1 to compute with, bytes to store, and signs to scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    scaled: Array = vectors / np.maximum(lengths, 1e-12)[..., None]
    return scaled


def cosines(vectors: Array, query: Array) -> Array:
    """Not through BLAS, whose threads cost more than so small a product."""
    products: Array = np.einsum("ij,j", unit(vectors), query)
    return products


def packed(vector: Array) -> bytes:
    """A byte for each dimension. Only the direction matters, so the scale is not kept."""
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-12))).astype(np.int8).data)


def unpacked(stored: bytes, dimensions: int) -> Array:
    return np.frombuffer(stored, np.int8).reshape(-1, dimensions)


def signs(vectors: Array, centre: Sequence[float] | Array) -> Array:
    """For each dimension, on which side of `centre` a vector lies, in words of 64 bits."""
    bits = np.zeros((len(vectors), 64 * sign_words(len(centre))), np.bool_)
    bits[:, : len(centre)] = vectors > np.asarray(centre, np.float32)
    return np.packbits(bits, axis=1).view(np.uint64)


def sign_words(dimensions: int) -> int:
    return -(-dimensions // 64)
