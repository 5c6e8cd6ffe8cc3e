"""Turns the text that a caller gives for a property into YAML that means what the caller meant.

YAML's lists, mappings, quotes and block texts are taken as such. Its other signs are far more often part of the words:
the `#` of a tag or a number, the `: ` of a title, the `[[` of a link, the `*` of emphasis.
"""

import json
import re
from itertools import pairwise
from textwrap import dedent
from typing import Any

import yaml

from pkb.errors import InvalidInput
from pkb.formats.note.frontmatter import compose, value_of
from pkb.formats.text import with_line_ends

_WIKILINK = r"!?\[\[[^\[\]\n]+\]\]"
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:''|[^'])*'"""
_LINKS = re.compile(rf"{_WIKILINK}(?:\s*,\s*{_WIKILINK})+")
_BLOCK_TEXT = re.compile(r"[|>][+-]?\d?[+-]?")
# A line in three groups: its indent and dashes, any key with its colon, and the rest.
_STRUCTURE = re.compile(r"( *(?:-(?: +|$))*)((?:\w[\w ./-]*|" + _QUOTED + r"):(?: +|$))?(.*)")
# One item of a list in brackets, up to its comma. It may hold wikilinks, Markdown links and `{{placeholders}}`.
_FLOW_ITEM = re.compile(
    rf"\s*({_QUOTED}|(?:{_WIKILINK}|\[[^\[\]]*\]\([^()]*\)|\{{\{{[^{{}}]*\}}\}}|[^,\[\]{{}}])*?)\s*(?:,|\Z)"
)
# A wikilink that is a value inside brackets. Quoted text is matched too, so that links in it are passed over.
_FLOW_LINK = re.compile(rf"{_QUOTED}|(?P<link>(?<=[\[,:\s]){_WIKILINK})")
# `- Roof: the plan` is text, unless items go on with further keys, or all have the same key, like a field's name.
_RECORDS = re.compile(
    r"^( *)- +\w[\w ./-]*:(?: .*)?\n\1  +(?:- |\w[\w ./-]*:)|\A- ([a-z_]+): .*(?:\n- \2: .*)+\Z", re.M
)
_BARE = re.compile(r"(?:[^-?:,\[\]{}#&*!|>'\"%@`]|-(?=[\w.]))(?:[^:#]|:(?=\S)|(?<=\S)#)*+(?<!:)")
"""Matches a scalar that YAML allows without quotes."""
# These are text to pkb, but some YAML readers would make numbers or booleans of them, and lose how they are written.
_MISTYPED = re.compile(
    r"[-+]?(?:0\d+|0[xob][0-9a-f]+|\d{16,}|\d+(?:[_:]\d+)+(?:\.\d*)?|\.inf|\.nan)|\+\d+|yes|no|on|off|=|<<", re.I
)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NOT_DATA = (yaml.AnchorToken, yaml.AliasToken, yaml.TagToken, yaml.DocumentStartToken, yaml.DocumentEndToken)


def as_yaml(text: str) -> str:
    text = dedent(with_line_ends(text)).strip()
    if from_json := _from_json(text):
        return from_json
    first, *rest = text.split("\n")
    if rest and _BLOCK_TEXT.fullmatch(first):
        return text if _is_data(text) else quoted(text)
    if (block := _as_block(text)) and _is_data(block):
        return block
    return _as_inline(text)


def is_block(value: str) -> bool:
    """Whether a result of `as_yaml` begins on the line below its key."""
    dashes, key, _ = _parts(value)
    return bool(dashes or key)


def quoted(value: object) -> str:
    """Returns the value as JSON, which is valid YAML too."""
    escaped = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped)


def _from_json(text: str) -> str | None:
    """Rewrites JSON that has surrogate pairs or control characters, which YAML reads differently. Else gives None."""
    if not ("\\u" in text or _UNPRINTABLE.search(text)):
        return None
    try:
        written = quoted(json.loads(text))
    except (ValueError, RecursionError):
        return None
    return written if _is_data(written) else None


def _as_block(text: str) -> str | None:
    """Returns YAML for a list with a `- ` on each item, or for several lines of `key: value`. Else gives None."""
    lines = text.split("\n")
    if len(lines) == 1 and not text.startswith("- "):
        return None
    items_have_keys = bool(_RECORDS.search(text))
    written = []
    text_below: int | None = None  # The indent of the line that opened a block text, while inside that text.
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line.strip() or (text_below is not None and _indent(line) > text_below):
            written.append(line)
            continue
        dashes, key, value = _parts(line)
        if "-" in dashes and not items_have_keys:
            key, value = "", key + value
        if not (key or "-" in dashes):
            return None
        # Deeper lines belong to this one's value: to a block text, or else to a value that is not on this line.
        goes_on = _indent(following) > (len(dashes) if key else _indent(line))
        if goes_on and value and not _BLOCK_TEXT.fullmatch(value):
            return None
        text_below = _indent(line) if goes_on and value else None
        written.append(dashes + key + (value if goes_on else _as_inline(value)))
    return "\n".join(written)


def _parts(line: str) -> tuple[str, str, str]:
    """Splits a line into the indent with any dashes, the key with its colon, and the value."""
    match = _STRUCTURE.match(line.rstrip())
    assert match
    dashes, key, value = match.groups(default="")
    return dashes, key, value


def _as_inline(text: str) -> str:
    """Returns YAML for a value on one line: a scalar, or a list or mapping in brackets."""
    if _LINKS.fullmatch(text):
        return f"[{', '.join(map(quoted, re.findall(_WIKILINK, text)))}]"
    if re.fullmatch(_WIKILINK, text) or not text.startswith(("[", "{")) or text.startswith("{{"):
        return as_scalar(text)
    if text.endswith("]") and (items := _flat_items(text[1:-1])) is not None:
        written = [as_scalar(item, in_list=True) for item in items]
        return text if written == items and _is_data(text) else f"[{', '.join(written)}]"
    nested = _FLOW_LINK.sub(lambda found: quoted(found[0]) if found["link"] else found[0], text)
    is_placeholder = text.startswith("{") and text != "{}" and ":" not in text
    if text.endswith(("]", "}")) and not is_placeholder and _is_data(nested):
        return nested
    if "]" not in text and "}" not in text:
        raise InvalidInput(f"`text` is not a YAML value: its {text[0]!r} is never closed. Put text in double quotes.")
    return quoted(text)


def _flat_items(text: str) -> list[str] | None:
    """Splits the inside of a list in brackets into items. Returns None if it holds another list or a mapping."""
    items, position, text = [], 0, text.rstrip()
    while position < len(text):
        if not (item := _FLOW_ITEM.match(text, position)):
            return None
        if item[1]:
            items.append(item[1])
        position = item.end()
    return items


def as_scalar(text: str, *, in_list: bool = False) -> str:
    """Leaves `text` bare if every YAML reader would take it as pkb does, and quotes it otherwise."""
    if not text:
        return text
    if re.fullmatch(_QUOTED, text):
        return text if "\n" not in text and _is_data(text) else quoted(text[1:-1])
    is_bare = _BARE.fullmatch(text) and text.isprintable() and not (in_list and re.search(r"[,\[\]{}?]", text))
    return text if is_bare and not _MISTYPED.fullmatch(text) else quoted(text)


def _is_data(source: str) -> bool:
    """Whether `source` is valid YAML that loses nothing to a comment, an anchor, a tag or a repeated key."""
    try:
        node = compose(source)
        value: Any = node and value_of(node)
        tokens = list(yaml.scan(source))
    except (yaml.YAMLError, UnicodeError):
        return False
    if isinstance(node, yaml.MappingNode) and len(value) < len(node.value):
        return False
    skipped = (source[one.end_mark.index : other.start_mark.index] for one, other in pairwise(tokens))
    return not any(isinstance(token, _NOT_DATA) for token in tokens) and not "".join(skipped).strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
