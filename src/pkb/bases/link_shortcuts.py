"""Answers common questions about links from the catalog's link graph, without listing the links of every file."""

from collections.abc import Callable

from pkb.bases.expressions import ANYTHING, Expression, applied
from pkb.bases.functions.lists import contains
from pkb.bases.values import LinkValue, Value
from pkb.bases.vault import VaultFile
from pkb.formats.base.syntax import Call, Literal, Member, Name, Node

_FILE = Expression(lambda file, variables: file, ANYTHING)
_LINKS = Member(Name("file"), Literal("links"))
_BACKLINKS = Member(Name("file"), Literal("backlinks"))


def link_shortcut(node: Node, compile: Callable[[Node], Expression]) -> Expression | None:
    """Returns a faster expression for `file.backlinks.length`, `file.links.contains(...)` and the like, or None."""
    match node:
        case Member(subject, Literal("length")) if _is_field(subject, _BACKLINKS):
            return Expression(lambda file, variables: float(len(file.linked_from)), ANYTHING)
        case Call(subject, "isEmpty", []) if _is_field(subject, _BACKLINKS):
            return Expression(lambda file, variables: not file.linked_from, ANYTHING)
        case Call(subject, "contains", [wanted]) if _is_field(subject, _LINKS):
            return applied(_links_contain, _FILE, compile(wanted))
        case Call(subject, "containsAny", [wanted]) if _is_field(subject, _LINKS):
            return applied(_links_contain_any, _FILE, compile(wanted))
    return None


def _is_field(node: Node | None, field: Member) -> bool:
    """Whether the node is this field, bare or wrapped in `list()`."""
    return node in (field, Call(None, "list", [field]))


def _links_contain(file: VaultFile, wanted: Value) -> bool:
    target = wanted.file if isinstance(wanted, LinkValue) else wanted
    if isinstance(target, VaultFile):
        return file.has_link(target)
    if isinstance(wanted, LinkValue) and not file.has_link(wanted.target.partition("#")[0]):
        return False
    return contains(list(file.links), wanted)


def _links_contain_any(file: VaultFile, wanted: Value) -> bool:
    if isinstance(wanted, list):
        return any(_links_contain_any(file, one) for one in wanted)
    return _links_contain(file, wanted)
