"""Recognises the files of a cloud drive whose content is not on this machine."""

import os

_SF_DATALESS = 0x40000000
_FILE_ATTRIBUTE_OFFLINE = 0x1000
_FILE_ATTRIBUTE_RECALL_ON_OPEN = 0x40000
_FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS = 0x400000
_NOT_LOCAL = _FILE_ATTRIBUTE_OFFLINE | _FILE_ATTRIBUTE_RECALL_ON_OPEN | _FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS
_STUB_SUFFIX = ".icloud"


def is_placeholder(status: os.stat_result) -> bool:
    """Whether opening the file would download it, on macOS or on Windows."""
    return bool(getattr(status, "st_flags", 0) & _SF_DATALESS or getattr(status, "st_file_attributes", 0) & _NOT_LOCAL)


def stub_path(path: str) -> str:
    """Returns the path of a file's stub. Older iCloud replaces an evicted `Name.pdf` by `.Name.pdf.icloud`."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.{name}{_STUB_SUFFIX}"


def without_stub(path: str) -> str:
    """Returns the path that a stub stands for, or `path` itself if it is not a stub's."""
    if not path.endswith(_STUB_SUFFIX):
        return path
    folder, slash, name = path.rpartition("/")
    original = name.removesuffix(_STUB_SUFFIX)[1:]
    if name.startswith(".") and original:
        return folder + slash + original
    return path
