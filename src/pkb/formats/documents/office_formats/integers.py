"""Reads the integers of the binary Office formats."""


def uint_at(data: bytes | bytearray | memoryview, at: int, size: int) -> int:
    """The unsigned little-endian integer of `size` bytes at offset `at`. Raises IndexError if `data` ends sooner."""
    if at + size > len(data):
        raise IndexError(at)
    return int.from_bytes(data[at : at + size], "little")
