"""Evaluates `value.name` and `value[key]` for each type."""

from collections.abc import Callable

from pkb.bases.dates import Date, Duration
from pkb.bases.links import LazyLink, LinkParts
from pkb.bases.values import EvaluationError, LinkValue, Value, text_of, type_name
from pkb.bases.vault import VaultFile, key_among
from pkb.formats.base.path_fields import PATH_FIELDS, short_name


def extension_of(path: str) -> str:
    _, dot, extension = path.rpartition(".")
    return extension.lower() if dot and "/" not in extension else ""


def link_to(file: VaultFile, display: str | None) -> LinkValue:
    return LazyLink(LinkParts(file.path, display), lambda _: file)


def _of_path(field: Callable[[str], str]) -> Callable[[VaultFile], Value]:
    return lambda file: field(file.path)


FILE_FIELDS: dict[str, Callable[[VaultFile], Value]] = {
    "file": lambda file: file,
    **{name: _of_path(field) for name, field in PATH_FIELDS.items()},
    "ext": lambda file: extension_of(file.path),
    "size": lambda file: float(file.stat.size),
    "ctime": lambda file: Date.at(file.created),
    "mtime": lambda file: Date.at(file.stat.modified),
    "properties": lambda file: file.properties,
    "tags": lambda file: list(file.tags),
    "links": lambda file: list(file.links),
    "embeds": lambda file: [link for link in file.links if link.is_embed],
    "backlinks": lambda file: [link_to(note, short_name(note.path)) for note in file.backlinks],
}


def member_of(subject: Value, key: Value) -> Value:
    if subject is None or key is None:
        return None
    if isinstance(key, float) and isinstance(subject, list | str):
        return subject[int(key)] if -len(subject) <= key < len(subject) else None
    if isinstance(subject, dict):
        return subject.get(key_among(subject, text_of(key)))
    name = text_of(key).lower()
    match subject, name:
        case VaultFile(), _ if name in FILE_FIELDS:
            return FILE_FIELDS[name](subject)
        case str() | list(), "length":
            return float(len(subject))
        case LinkValue(), "length":
            return float(len(subject.target))
        case Date(), "year" | "month" | "day" | "hour" | "minute" | "second":
            return float(getattr(subject.moment, name))
        case Date(), "millisecond":
            return float(subject.moment.microsecond // 1000)
        case Date(), "timestamp":
            return subject.milliseconds
        case Duration(), _ if (amount := subject.measured_in(name)) is not None:
            return amount
    raise EvaluationError(f'Cannot find "{text_of(key):.60}" on type {type_name(type(subject))}.')
