"""Defines the types that expressions compute with, their conversion to text, and equality. Every number is a float."""

import math
import re
from decimal import Decimal
from typing import Any, TypeAlias

from pkb.bases.dates import Date, Duration
from pkb.bases.regexes import Regex
from pkb.errors import InvalidInput
from pkb.formats.base.path_fields import short_name
from pkb.index.catalog.records import to_json

NUMBER = re.compile(r"\s*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\s*")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|(?:mailto|tel|data):", re.IGNORECASE)
_MAX_LENGTH = 1_000_000


class EvaluationError(Exception):
    """An expression does not fit the values of one file. It may still fit those of the next."""


class TagValue(str):
    """A tag, including its `#`."""

    def is_within(self, other: str) -> bool:
        """Whether it is that tag, or is nested in it."""
        return f"{self}/".lower().startswith(f"#{other.removeprefix('#')}/".lower())


class HtmlValue(str):
    pass


class ImageValue(str):
    """The path or URL of an image."""


# `FileValue` and `LinkValue` are abstract, but not ABCs, since `isinstance` is several times slower with those.
class FileValue:
    """A file of the vault. There is only one object for each file, so they compare by identity."""

    path: str


class LinkValue:
    @property
    def target(self) -> str:
        """The target as it is written, with any heading or block."""
        raise NotImplementedError

    @property
    def display(self) -> str | None:
        raise NotImplementedError

    @property
    def file(self) -> FileValue | None:
        """The file that the link leads to, or None if it is broken."""
        raise NotImplementedError


Scalar: TypeAlias = bool | float | str | Date | Duration | Regex | LinkValue | FileValue
Value: TypeAlias = Scalar | list["Value"] | dict[str, "Value"] | None

_TYPE_NAMES: dict[type, str] = {
    type(None): "Null",
    bool: "Boolean",
    float: "Number",
    HtmlValue: "HTML",
    ImageValue: "Image",
    str: "String",
    Date: "Date",
    Duration: "Duration",
    Regex: "RegExp",
    LinkValue: "Link",
    FileValue: "File",
    list: "List",
    dict: "Object",
}


def type_name(kind: type) -> str:
    return next(name for known, name in _TYPE_NAMES.items() if issubclass(kind, known))


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def is_truthy(value: Value) -> bool:
    if isinstance(value, Duration):
        return value.length != 0
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


def is_empty(value: Value) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def check_length(length: float) -> None:
    if length > _MAX_LENGTH:
        raise InvalidInput(f"A value is too large: a text or a list can have a length of {_MAX_LENGTH:,}.")


def text_of(value: Value) -> str:
    """Returns what `toString()` gives."""
    match value:
        case ImageValue():
            return f"![]({value})" if is_url(value) else f"![[{value}]]"
        case str():
            return str(value)
        case None | bool():
            return to_json(value)
        case float():
            return _number_text(value)
        case LinkValue() if is_url(value.target):
            return value.target
        case LinkValue():
            return f"[[{value.target}|{value.display}]]" if value.display else f"[[{value.target}]]"
        case FileValue():
            return value.path
        case list():
            return joined(value, ", ")
        case dict():
            return to_json({key: text_of(item) for key, item in value.items()})
    return str(value)


def joined(items: list[Value], separator: str) -> str:
    texts, length = [], 0
    for item in items:
        texts.append(text_of(item))
        length += len(texts[-1]) + len(separator)
        check_length(length)
    return separator.join(texts)


def cell_of(value: Value) -> Any:
    """Returns the value for a result: a JSON number, boolean, null or list, or else the text that Obsidian shows."""
    match value:
        case None | bool():
            return value
        case float() if math.isfinite(value):
            return int(value) if value.is_integer() and abs(value) < 2**53 else value
        case list():
            return [cell_of(item) for item in value]
        case TagValue():
            return value.removeprefix("#")
        case LinkValue() if value.display:
            return value.display
        case LinkValue():
            is_path = value.file and value.file.path == value.target
            return short_name(value.target) if is_path else default_display(value.target)
        case FileValue():
            return short_name(value.path)
    return text_of(value)


def default_display(target: str) -> str:
    """Returns the text of a link that has no label: `Note > Heading` for `Note#Heading`."""
    return target if is_url(target) else " > ".join(filter(None, target.split("#")))


def equals(left: Value, right: Value) -> bool:
    """Evaluates `==`, which is as loose as in JavaScript."""
    if type(left) is type(right) and type(left) in (str, float, bool):
        return left == right
    return left is right or _equals_loosely(left, right) or _equals_loosely(right, left)


def _equals_loosely(left: Value, right: Value) -> bool:
    match left, right:
        case LinkValue(), FileValue():
            return left.file is right
        case LinkValue(), LinkValue():
            return left.file is right.file and (left.file is not None or left.target == right.target)
        case LinkValue(), str():
            return right in (left.target, f"[[{left.target}]]", text_of(left))
        case FileValue(), str():
            return left.path == right
        case TagValue(), str():
            return left.removeprefix("#") == right.removeprefix("#")
        case str(), str():
            return left == right
        case float() | bool(), float() | bool() | str():
            return left == as_number(right)
        case Date(), Date():
            return left == right if left.has_time and right.has_time else left.without_time() == right.without_time()
        case Date(), str():
            return equals(left, Date.parse(right))
        case Duration(), Duration() | float():
            return left.length == as_number(right)
        case Duration(), str():
            return equals(left, Duration.parse(right))
        case list(), list():
            return len(left) == len(right) and all(map(equals, left, right))
        case [only], _:
            return equals(only, right)
        case dict(), dict():
            return left.keys() == right.keys() and all(equals(left[key], right[key]) for key in left)
    return False


def as_number(value: Value) -> float:
    """Converts a value to a number for a comparison, or to NaN if it is none."""
    match value:
        case float() | bool():
            return float(value)
        case Date():
            return value.milliseconds
        case Duration():
            return value.length
    text = text_of(value)
    return float(text) if NUMBER.fullmatch(text) else math.nan


def _number_text(number: float) -> str:
    """Writes a number as JavaScript does, with an exponent only below 1e-6 and from 1e21."""
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    digits = Decimal(repr(number + 0.0)).normalize()  # Adding zero turns -0 into 0.
    return format(digits, "f" if -7 < digits.adjusted() < 21 else "e")
