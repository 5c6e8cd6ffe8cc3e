"""Reads the YAML of a base: its filters, formulas and views."""

import re
from typing import Any, Literal, NamedTuple, TypeVar

import yaml

from pkb.errors import InvalidInput
from pkb.formats.note.frontmatter import compose, value_of

T = TypeVar("T")
_BASE_KEYS = {"filters", "formulas", "properties", "display", "summaries", "views", "newItemFolder", "newItemTemplate"}
_MISSPELLED_VIEW_KEYS = ("filter", "where", "columns", "sortBy", "orderBy", "formulas")
"""A view may have any key, for the sake of plugins. So only these likely mistakes are reported."""
_POSSIBLE_YAML_TAG = re.compile(r"[-:,\[]\s*!")
"""A `!` at the start of a value."""
_KINDS: dict[type, str] = {dict: "a mapping", list: "a list"}


class Conjunction(NamedTuple):
    """A group of filters under `and`, `or` or `not`."""

    kind: Literal["and", "or", "not"]
    """`not` holds if none of its parts does."""
    parts: list["Filter"]


Filter = str | Conjunction
"""An expression, or a group of filters."""


class Order(NamedTuple):
    property: str
    is_descending: bool


class BaseView(NamedTuple):
    """The settings of one view."""

    filters: Filter
    """The view's own filters together with those of the whole base."""
    columns: list[str]
    sort: list[Order]
    group_by: Order | None
    group_order: list[str | None] | None
    """The groups to show, in order, if the user has arranged them. None in the list is the empty group."""
    limit: int | None
    summaries: dict[str, str]
    """The name of each summarized property's summary."""
    ignored_keys: list[str]
    """The keys that seem to be mistakes, for a notice."""


class BaseFile:
    """A parsed base. A view is checked only when it is asked for, so a mistake in one leaves the others usable."""

    def __init__(self, text: str) -> None:
        _, self._settings = read_yaml(text)
        self.formulas = _text_mapping(self._settings, "formulas")
        self.summaries = _text_mapping(self._settings, "summaries")
        self._views: dict[str, dict[str, Any]] = {}
        for written in _setting(self._settings, "views", list) or [{}]:
            view = _checked(written, dict, "Each of `views`")
            name = _text(view.get("name")) or _text(view.get("type")).capitalize() or "Table"
            if name in self._views:
                name = f"{name} ({len(self._views) + 1})"
            self._views[name] = view

    @property
    def view_names(self) -> list[str]:
        return list(self._views)

    def view(self, name: str) -> BaseView:
        view = self._views[name]
        group_by = view.get("groupBy") or view.get("group_by")
        sort = view.get("sort") or []
        ignored = [key for key in self._settings if key not in _BASE_KEYS]
        return BaseView(
            filters=Conjunction("and", [_filter(self._settings.get("filters")), _filter(view.get("filters"))]),
            columns=[_property_name(column, "order") for column in _setting(view, "order", list)] or ["file.name"],
            sort=[_order(order, "sort") for order in (sort if isinstance(sort, list) else [sort])],
            group_by=_order(group_by, "groupBy") if group_by else None,
            group_order=[_text(group) or None for group in _setting(view, "groupOrder", list)] or None,
            limit=_limit(view.get("limit")),
            summaries=_text_mapping(view, "summaries"),
            ignored_keys=ignored + [key for key in _MISSPELLED_VIEW_KEYS if key in view],
        )

    def display_name(self, property: str) -> str:
        names = _text_mapping(self._settings, "display")
        for key, settings in _setting(self._settings, "properties", dict).items():
            if isinstance(settings, dict) and settings.get("displayName"):
                names[key] = _text(settings["displayName"])
        return next((name for key, name in names.items() if scope_and_name(key) == scope_and_name(property)), property)


def is_base(path: str) -> bool:
    return path.lower().endswith(".base")


def scope_and_name(property: str) -> tuple[str, str]:
    """Splits a property into its scope (`note`, `file` or `formula`) and its name. A bare name is a note's."""
    scope, dot, name = property.partition(".")
    if dot and scope in ("note", "file", "formula"):
        return scope, name
    return "note", property


def read_yaml(text: str) -> tuple[yaml.Node | None, dict[str, Any]]:
    """Returns a base's YAML both as a tree of nodes and as data. Raises InvalidInput if it is not a valid mapping."""
    try:
        _check_has_no_tags(text)
        root = compose(text)
        settings = value_of(root) if root else None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        may_have_tag = _POSSIBLE_YAML_TAG.search(text)
        advice = " An expression that begins with `!` needs quotes around it." if may_have_tag else ""
        raise InvalidInput(f"It is not valid YAML{where}: {cause}.{advice}") from None
    return root, _checked({} if settings is None else settings, dict, "A base")


def _check_has_no_tags(text: str) -> None:
    """Refuses YAML tags. To YAML, an unquoted `!done` is an empty text with a tag, so that filter would vanish."""
    if not _POSSIBLE_YAML_TAG.search(text):
        return
    for token in yaml.scan(text, yaml.BaseLoader):
        if isinstance(token, yaml.TagToken):
            raise yaml.MarkedYAMLError(problem="found a tag", problem_mark=token.start_mark)


def _filter(written: Any) -> Filter:
    if isinstance(written, list):
        return Conjunction("and", [_filter(part) for part in written])
    if not isinstance(written, dict):
        return _text(written).strip() or Conjunction("and", [])
    conjunctions: list[Filter] = []
    for kind, parts in written.items():
        if kind not in ("and", "or", "not"):
            raise InvalidInput(f"A filter is an expression, or a list under `and`, `or` or `not`, but not `{kind}`.")
        listed = parts if isinstance(parts, list) else [parts]
        if filters := [_filter(part) for part in listed if part not in (None, "")]:
            conjunctions.append(Conjunction(kind, filters))
    return Conjunction("and", conjunctions)


def _order(written: Any, key: str) -> Order:
    if not isinstance(written, dict):
        return Order(_property_name(written, key), is_descending=False)
    direction = _text(written.get("direction")).upper()
    if direction not in ("", "ASC", "DESC"):
        raise InvalidInput(f"A `direction` in `{key}` is ASC or DESC, but not {written['direction']!r}.")
    return Order(_property_name(written.get("property", written.get("column")), key), direction == "DESC")


def _limit(written: Any) -> int | None:
    if written and not _text(written).isdecimal():
        raise InvalidInput(f"`limit` must be a number of rows, but is {written!r}.")
    return int(written or 0) or None


def _property_name(written: Any, key: str) -> str:
    if written is None or isinstance(written, dict | list):
        raise InvalidInput(f"Each entry of `{key}` must name a property, but one is {written!r:.80}.")
    return _text(written)


def _text_mapping(settings: dict[str, Any], key: str) -> dict[str, str]:
    entries = _setting(settings, key, dict)
    for name, value in entries.items():
        if isinstance(value, dict | list):
            raise InvalidInput(f"{name!r} in `{key}` must be text in YAML. Put quotes around it.")
    return {name: _text(value) for name, value in entries.items()}


def _text(written: Any) -> str:
    if written is None:
        return ""
    if isinstance(written, list):
        return ", ".join(map(_text, written))
    return str(written).lower() if isinstance(written, bool) else str(written)


def _setting(settings: dict[str, Any], key: str, kind: type[T]) -> T:
    """Returns the list or mapping under `key`, which is empty if the key is missing."""
    return _checked(settings.get(key) or kind(), kind, f"`{key}`")


def _checked(written: Any, kind: type[T], what: str) -> T:
    if not isinstance(written, kind):
        raise InvalidInput(f"{what} must be {_KINDS[kind]} in YAML, but is {written!r:.80}.")
    return written
