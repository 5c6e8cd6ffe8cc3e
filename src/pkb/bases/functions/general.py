"""The functions for values of any type, and for objects."""

from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.values import LinkValue, TagValue, Value, is_empty, is_truthy, text_of, type_name


def _list(element: Value) -> Value:
    return element if element is None or isinstance(element, list) else [element]


def _is_type(value: Value, name: str) -> bool:
    names = {"any", type_name(type(value)).lower()}
    if isinstance(value, str | LinkValue):
        names.add("string")
    if isinstance(value, TagValue):
        names.add("tag")
    return name.lower() in names


def _keys(entries: dict[str, Value]) -> list[str]:
    return list(entries)


def _values(entries: dict[str, Value]) -> list[Value]:
    return list(entries.values())


GLOBALS: FunctionTable = {"list": _list}
METHODS: FunctionTable = {
    "isEmpty": is_empty,
    "isTruthy": is_truthy,
    "isType": _is_type,
    "toString": text_of,
    "keys": _keys,
    "values": _values,
}
