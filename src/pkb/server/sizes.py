"""Cuts results, resources and error messages to sizes that clients accept.

Operations give in pages what is usually long. This module catches what is long by accident, such as a title of a
megabyte. A result is sent twice, as text and as structured content. Some clients refuse one of over 1 MB, and some
hang up at 10 MB.
"""

import json
import zlib
from functools import partial
from typing import Any

from pkb.notices import join_notices

compact_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))

_MOST_BYTES = 2_000_000
"""The limit of the fields in `_SIZED_BY_CALLER`, whose size a setting or the argument `limit` decides."""
_SIZED_BY_CALLER = {
    "text",
    "html",
    "diff",
    "stdout",
    "result",
    "summary",
    "data_url",
    "results",
    "documents",
    "functions",
}
_MOST_LIST_BYTES = 300_000
_MOST_FIELD_BYTES = 40_000
NEVER_CUT_CHARS = _MOST_FIELD_BYTES // 4
"""No field of a result whose JSON is this short can be over its limit, as a character has at most four bytes."""
_MOST_MESSAGE_CHARS = 200_000
_MOST_RECORD_KEY_BYTES = 500
"""An object whose keys take more is the user's data, such as a note's properties, and may lose keys."""
_ELLIPSIS = "…"


def cut_result(result: dict[str, Any]) -> dict[str, Any]:
    """Cuts each field that is over its limit. The result keeps its shape, and its `notice` names those fields."""
    fitted = {name: _fit(value, _limit_of(name, value)) for name, value in result.items()}
    cut = [f"`{name}`" for name in result if fitted[name] is not result[name]]
    if cut:
        warning = f"Too large for one result, and so cut short: {', '.join(cut)}."
        fitted["notice"] = join_notices(fitted.get("notice"), warning)
    return fitted


def cut_message(error: Exception) -> str:
    message = str(error).encode(errors="replace").decode()  # A file's name may hold lone surrogates.
    return message if len(message) <= _MOST_MESSAGE_CHARS else f"{message[:_MOST_MESSAGE_CHARS]}{_ELLIPSIS} [cut]"


def cut_resource(text: str) -> str:
    """A text that was cut ends with a checksum of the whole, so that a subscriber learns of a change below the cut."""
    if _json_bytes(text) <= _MOST_BYTES:
        return text
    about = f"{len(text):,} characters, checksum {zlib.crc32(text.encode(errors='replace')):08x}"
    return f"{_fit(text, _MOST_BYTES)}\n\n[Cut here. `fetch` gives all of it in parts: {about}.]\n"


def _limit_of(name: str, value: object) -> int:
    if name in _SIZED_BY_CALLER:
        return _MOST_BYTES
    return _MOST_LIST_BYTES if isinstance(value, list) else _MOST_FIELD_BYTES


def _fit(value: Any, room: int) -> Any:
    """Cuts a JSON value to about `room` bytes. Returns the very same object if it fits."""
    size = _json_bytes(value)
    can_be_cut = isinstance(value, str | list | dict) and len(value) > 0
    if size <= room or not can_be_cut:
        return value
    if isinstance(value, str):
        return _fit_text(value, size, room)
    if isinstance(value, list):
        return _fit_list(value, room)
    if _json_bytes(list(value)) <= _MOST_RECORD_KEY_BYTES:
        return _fit_record(value, room)
    entries = _fit_list([{"key": key, "value": inner} for key, inner in value.items()], room)
    return {entry["key"]: entry["value"] for entry in entries}


def _fit_text(text: str, size: int, room: int) -> str:
    while size > room and text:
        text = text[: len(text) * room // (size + 1)]
        size = _json_bytes(text)
    return text + _ELLIPSIS


def _fit_list(values: list[Any], room: int) -> list[Any]:
    """Keeps the first values that fit. Each is cut to a share of `room`, so that no single one takes all of it."""
    share = max(room // len(values), room // 4, 1)
    kept: list[Any] = []
    for value in values:
        value = _fit(value, share)
        room -= _json_bytes(value) + 1
        if room < 0 and kept:
            break
        kept.append(value)
    return kept


def _fit_record(record: dict[str, Any], room: int) -> dict[str, Any]:
    """Every key stays, since a schema may require it. The large values share what the small ones leave."""
    fitted = dict(record)
    smallest_first = sorted(record, key=lambda key: _json_bytes(record[key]))
    for done, key in enumerate(smallest_first):
        fitted[key] = _fit(record[key], max(room, 0) // (len(record) - done))
        room -= _json_bytes(fitted[key])
    return fitted


def _json_bytes(value: object) -> int:
    return len(compact_json(value).encode(errors="replace"))
