"""Explains why ONNX Runtime is missing. An install leaves it out where it has no wheel, as pyproject.toml says."""

import platform
import sys
from functools import cache
from importlib.util import find_spec

from pkb.config import Embeddings

_ENDPOINT = "or set `embeddings.url` to a server such as Ollama"


def missing_runtime(settings: Embeddings) -> str | None:
    """Says why this installation cannot run the model, and what to do. Returns None if it can."""
    if settings.url or _is_installed():
        return None
    python = sys.version_info[:2]
    is_intel_or_macos_13 = platform.machine() != "arm64" or "Version 22." in platform.version()
    is_old_mac = platform.system() == "Darwin" and is_intel_or_macos_13
    if python < (3, 14) or (python == (3, 14) and not is_old_mac):
        return f"The package onnxruntime is not installed. Install pkb again with its dependencies, {_ENDPOINT}."
    return (
        f"pkb was installed without onnxruntime, which has no build for Python {python[0]}.{python[1]}"
        f"{' on this Mac' if is_old_mac else ''}. Install pkb again with Python 3.13 "
        f"(`uv tool install --python 3.13 .` in its folder), {_ENDPOINT}."
    )


def unloadable_runtime(error: ImportError) -> str:
    is_windows = platform.system() == "Windows"
    remedy = "Install Microsoft's Visual C++ Redistributable" if is_windows else "Install pkb again"
    return f"The package onnxruntime cannot be loaded: {str(error)[:200].rstrip('. ')}. {remedy}, {_ENDPOINT}."


@cache
def _is_installed() -> bool:
    return find_spec("onnxruntime") is not None
