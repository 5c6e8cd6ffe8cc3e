"""Recognises and checks the text files that people write in a vault: notes, canvases and bases."""

import json

import yaml

from pkb.formats.base.base_file import is_base
from pkb.formats.documents.canvas_source import is_canvas
from pkb.formats.note.note import MARKDOWN_SUFFIXES
from pkb.formats.text import decode

_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".canvas", ".base")


def is_vault_text(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def is_well_formed(path: str, data: bytes) -> bool:
    """Whether a canvas is valid JSON, or a base valid YAML. Any other file is well formed."""
    try:
        if is_canvas(path):
            json.loads(decode(data).text, strict=False)
        elif is_base(path):
            yaml.compose(decode(data).text, yaml.SafeLoader)
    except (ValueError, RecursionError, yaml.YAMLError):
        return False
    return True
