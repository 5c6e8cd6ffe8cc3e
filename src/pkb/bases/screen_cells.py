"""Makes the cells of a table for the browser, in which links, tags and HTML stay more than their text."""

from typing import Any

from pkb.bases.values import FileValue, HtmlValue, ImageValue, LinkValue, TagValue, Value, cell_of, is_url
from pkb.bases.vault import VaultFile
from pkb.formats.base.base_file import scope_and_name
from pkb.formats.base.path_fields import short_name

_NAMES_OF_A_FILE = ("name", "basename", "fullname", "path", "file")
_MAX_LABEL_LENGTH = 500
_MAX_ADDRESS_LENGTH = _MAX_HTML_LENGTH = 2_000


def names_file(property: str) -> bool:
    """Whether this column holds the name or path of the row's own file."""
    scope, name = scope_and_name(property)
    return scope == "file" and name in _NAMES_OF_A_FILE


def screen_cell(property: str, value: Value, file: VaultFile) -> Any:
    """Returns `cell_of(value)`, or a mapping: `text` with a `path` or a `url`, or a `tag`, or `html`.

    A broken link has a `path` of None.
    """
    return _file_cell(file, cell_of(value)) if names_file(property) else _cell(value, file)


def _cell(value: Value, row: VaultFile) -> Any:
    match value:
        case list():
            return [_cell(item, row) for item in value]
        case LinkValue() if _is_web_link(value.target):
            return {"text": cell_of(value)[:_MAX_LABEL_LENGTH], "url": value.target}
        case LinkValue():
            section = value.target.partition("#")[2]
            return _file_cell(value.file, cell_of(value)) | {"section": section[:_MAX_LABEL_LENGTH]}
        case FileValue():
            return _file_cell(value, cell_of(value))
        case TagValue():
            return {"tag": cell_of(value)[:_MAX_LABEL_LENGTH]}
        case HtmlValue():
            return {"html": value[:_MAX_HTML_LENGTH]}
        case str() if _is_web_link(value):
            return {"text": value[:_MAX_LABEL_LENGTH], "url": str(value)}
        case ImageValue():
            return _file_cell(row.vault.resolve(value, row.path), short_name(value))
    return cell_of(value)


def _is_web_link(text: str) -> bool:
    return is_url(text) and len(text) <= _MAX_ADDRESS_LENGTH and len(text.split()) == 1


def _file_cell(file: FileValue | None, text: str) -> dict[str, Any]:
    return {"text": text[:_MAX_LABEL_LENGTH], "path": file and file.path}
