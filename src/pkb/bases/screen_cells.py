"""The cells of a table that a person looks at. Where a value is more than its text, it becomes a mapping."""

from typing import Any

from pkb.bases.values import File, Html, Image, Link, Tag, Value, cell_of, is_url
from pkb.bases.vault import VaultFile
from pkb.formats.base.base_file import qualified
from pkb.formats.base.places import short_name

_NAMES_OF_A_FILE = ("name", "basename", "fullname", "path", "file")
_LONGEST_LABEL = 500
_LONGEST_ADDRESS = _LONGEST_HTML = 2_000


def names_file(property: str) -> bool:
    kind, name = qualified(property)
    return kind == "file" and name in _NAMES_OF_A_FILE


def screen_cell(property: str, value: Value, file: VaultFile) -> Any:
    """As `cell_of`, or `text` with a `path` or `url`, or a `tag` or `html`. A link to no file has a path of None."""
    return _leading_to(file, cell_of(value)) if names_file(property) else _cell(value, file)


def _cell(value: Value, row: VaultFile) -> Any:
    match value:
        case list():
            return [_cell(item, row) for item in value]
        case Link() if _is_address(value.target):
            return {"text": cell_of(value)[:_LONGEST_LABEL], "url": value.target}
        case Link():
            return _leading_to(value.file, cell_of(value)) | {
                "section": value.target.partition("#")[2][:_LONGEST_LABEL]
            }
        case File():
            return _leading_to(value, cell_of(value))
        case Tag():
            return {"tag": cell_of(value)[:_LONGEST_LABEL]}
        case Html():
            return {"html": value[:_LONGEST_HTML]}
        case str() if _is_address(value):
            return {"text": value[:_LONGEST_LABEL], "url": str(value)}
        case Image():
            return _leading_to(row.vault.resolve(value, row.path), short_name(value))
    return cell_of(value)


def _is_address(text: str) -> bool:
    return is_url(text) and len(text) <= _LONGEST_ADDRESS and len(text.split()) == 1


def _leading_to(file: File | None, text: str) -> dict[str, Any]:
    return {"text": text[:_LONGEST_LABEL], "path": file and file.path}
