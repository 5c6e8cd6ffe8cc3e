"""A bound on all that is sent to a client. Operations page what is usually long; this catches what is oddly so.

A result holds its JSON twice. Some clients refuse one of over 1 MB, and some hang up at 10 MB.
"""

import json
import zlib
from functools import partial
from typing import Any

compact = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))

_MOST_ASKED_FOR = 2_000_000
"""For the fields whose size a setting or `limit` decides."""
_ASKED_FOR = {"text", "html", "diff", "stdout", "result", "summary", "data_url", "results", "documents", "functions"}
_MOST_IN_A_LIST = 300_000
_MOST_IN_A_FIELD = 40_000
SURELY_SMALL = _MOST_IN_A_FIELD // 4
"""In characters, where the others are in bytes."""
_LONGEST_MESSAGE = 200_000
_KEY_BYTES_OF_A_RECORD = 500
"""An object whose keys take more is data, such as a note's properties, and no record of ours."""
_CUT = "…"


def bounded(result: dict[str, Any]) -> dict[str, Any]:
    """It keeps its shape, and `notice` names the fields that were cut."""
    fitted = {name: _fitted(value, _room_for(name, value)) for name, value in result.items()}
    cut = [f"`{name}`" for name in result if fitted[name] is not result[name]]
    if cut:
        warning = f"Too large for one result, and so cut short: {', '.join(cut)}."
        fitted["notice"] = f"{fitted.get('notice', '')} {warning}".lstrip()
    return fitted


def bounded_message(error: Exception) -> str:
    message = str(error).encode(errors="replace").decode()
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}{_CUT} [cut]"


def bounded_page(text: str) -> str:
    """Of a resource. The checksum lets a subscriber learn of a change below the cut."""
    if _size(text) <= _MOST_ASKED_FOR:
        return text
    about = f"{len(text):,} characters, checksum {zlib.crc32(text.encode(errors='replace')):08x}"
    return f"{_fitted(text, _MOST_ASKED_FOR)}\n\n[Cut here. `fetch` gives all of it in parts: {about}.]\n"


def _room_for(name: str, value: object) -> int:
    if name in _ASKED_FOR:
        return _MOST_ASKED_FOR
    return _MOST_IN_A_LIST if isinstance(value, list) else _MOST_IN_A_FIELD


def _fitted(value: Any, room: int) -> Any:
    """The very same object if it fits."""
    size = _size(value)
    if size <= room or not (value and isinstance(value, str | list | dict)):
        return value
    if isinstance(value, str):
        return _fitted_text(value, size, room)
    if isinstance(value, list):
        return _leading(value, room)
    if _size(list(value)) <= _KEY_BYTES_OF_A_RECORD:
        return _fitted_record(value, room)
    entries = _leading([{"key": key, "value": inner} for key, inner in value.items()], room)
    return {entry["key"]: entry["value"] for entry in entries}


def _fitted_text(text: str, size: int, room: int) -> str:
    while size > room and text:
        text = text[: len(text) * room // (size + 1)]
        size = _size(text)
    return text + _CUT


def _leading(values: list[Any], room: int) -> list[Any]:
    """No one value takes the room of all that follow."""
    share = max(room // len(values), room // 4, 1)
    kept: list[Any] = []
    for value in values:
        value = _fitted(value, share)
        room -= _size(value) + 1
        if room < 0 and kept:
            break
        kept.append(value)
    return kept


def _fitted_record(record: dict[str, Any], room: int) -> dict[str, Any]:
    """Every key stays, since a schema may require it. The large values share what the small ones leave."""
    fitted = dict(record)
    smallest_first = sorted(record, key=lambda key: _size(record[key]))
    for done, key in enumerate(smallest_first):
        fitted[key] = _fitted(record[key], max(room, 0) // (len(record) - done))
        room -= _size(fitted[key])
    return fitted


def _size(value: object) -> int:
    return len(compact(value).encode(errors="replace"))
