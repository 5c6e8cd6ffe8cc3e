"""Marks for the tests that cannot hold on every system."""

import ctypes
import os
import sys
import tempfile
from contextlib import suppress

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def _has_symlinks():
    """Windows wants a privilege for them, and Wine only pretends to make one."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        os.symlink("target", link := os.path.join(folder, "link"))
        return os.path.islink(link)
    return False


HAS_SYMLINKS = _has_symlinks()
needs_symlinks = pytest.mark.skipif(not HAS_SYMLINKS, reason="no symlink can be made here")


def needs_posix(what):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {what}")


def needs_linux(what):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {what}")


def not_under_wine(defect):
    return pytest.mark.skipif(IS_WINE, reason=f"unlike Windows, Wine {defect}")
