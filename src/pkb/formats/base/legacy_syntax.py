"""Translates the functions of the first release of Bases, which vaults still hold, to methods and operators."""

from functools import reduce

from pkb.formats.base.syntax import Binary, Call, Literal, Node, Unary

_METHODS = {
    "contains": "contains",
    "containsAll": "containsAll",
    "containsAny": "containsAny",
    "empty": "isEmpty",
    "inFolder": "inFolder",
    "linksTo": "hasLink",
    "taggedWith": "hasTag",
}
_NEGATED_METHODS = {"containsNone": "containsAny", "notEmpty": "isEmpty"}


def modern_equivalent(call: Call) -> Node | None:
    """Returns `tags.contains("x")` for `contains(tags, "x")`, and so on. Returns None for any other function."""
    match call.name, call.arguments:
        case name, [subject, *arguments] if name in _METHODS:
            return Call(subject, _METHODS[name], arguments)
        case name, [subject, *arguments] if name in _NEGATED_METHODS:
            return Unary("!", Call(subject, _NEGATED_METHODS[name], arguments))
        case "not", [operand]:
            return Unary("!", operand)
        case "concat", parts:
            start: Node = Literal("")
            return reduce(lambda text, part: Binary("+", text, part), parts, start)
    return None
