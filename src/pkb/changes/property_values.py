"""From the text that someone gives for a property to YAML that means what they meant.

YAML's lists, mappings, quotes and block texts are taken as such. Its other signs are far more often part of the words:
`#` of a tag or a number, `: ` of a title, `[[` of a link, `*` of emphasis.
"""

import json
import re
from itertools import pairwise
from textwrap import dedent

import yaml

from pkb.errors import InvalidInput
from pkb.formats.frontmatter import compose, value_of
from pkb.formats.text import with_line_ends

_WIKILINK = r"!?\[\[[^\[\]\n]+\]\]"
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:''|[^'])*'"""
_LINKS = re.compile(rf"{_WIKILINK}(?:\s*,\s*{_WIKILINK})+")
_BLOCK_TEXT = re.compile(r"[|>][+-]?\d?[+-]?")
_STRUCTURE = re.compile(r"( *(?:-(?: +|$))*)((?:\w[\w ./-]*|" + _QUOTED + r"):(?: +|$))?(.*)")
_FLOW_ITEM = re.compile(
    rf"\s*({_QUOTED}|(?:{_WIKILINK}|\[[^\[\]]*\]\([^()]*\)|\{{\{{[^{{}}]*\}}\}}|[^,\[\]{{}}])*?)\s*(?:,|\Z)"
)
_FLOW_LINK = re.compile(rf"{_QUOTED}|(?P<link>(?<=[\[,:\s]){_WIKILINK})")
_PLAIN_WORDS = re.compile(r"[^\W\d][\w ./-]*")
# As a number, it would lose its zeros, its sign or its last digits.
_CODE = re.compile(r"0\d+|\+\d+|\d{16,}")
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
    """Whether YAML from `as_yaml` begins on the line below its key."""
    structure = _STRUCTURE.match(value)
    return bool(structure and (structure[1] or structure[2]))


def quoted(value: object) -> str:
    """As JSON, which is YAML too."""
    escaped = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped)


def _from_json(text: str) -> str | None:
    """JSON is left as it is written, but for two things that YAML reads otherwise: surrogate pairs and controls."""
    if not ("\\u" in text or _UNPRINTABLE.search(text)):
        return None
    try:
        written = quoted(json.loads(text))
    except (ValueError, RecursionError):
        return None
    return written if _is_data(written) else None


def _as_block(text: str) -> str | None:
    """A list with a `- ` for each item, or several lines of `key: value`. None for anything else."""
    lines = text.split("\n")
    if len(lines) == 1 and not text.startswith("- "):
        return None
    written = []
    text_below: int | None = None
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line.strip() or (text_below is not None and _indent(line) > text_below):
            written.append(line)
            continue
        match = _STRUCTURE.fullmatch(line.rstrip())
        assert match
        dashes, key, value = match.groups(default="")
        # `- Roof: the plan` is one text, unless more of a mapping follows it.
        if key and "-" in dashes and _indent(following) < len(dashes):
            key, value = "", key + value
        if not (key or "-" in dashes):
            return None
        text_below = _indent(line) if _BLOCK_TEXT.fullmatch(value) and _indent(following) > _indent(line) else None
        written.append(dashes + key + (value if text_below is not None else _as_inline(value)))
    return "\n".join(written)


def _as_inline(text: str) -> str:
    if _LINKS.fullmatch(text):
        return f"[{', '.join(map(quoted, re.findall(_WIKILINK, text)))}]"
    if re.fullmatch(_WIKILINK, text) or not text.startswith(("[", "{")) or text.startswith("{{"):
        return _as_scalar(text)
    if text.endswith("]") and (items := _flat_items(text[1:-1])) is not None:
        written = [_as_scalar(item, in_list=True) for item in items]
        return text if written == items and _is_data(text) else f"[{', '.join(written)}]"
    nested = _FLOW_LINK.sub(lambda found: quoted(found[0]) if found["link"] else found[0], text)
    if text.endswith(("]", "}")) and _is_data(nested):
        return nested
    if "]" not in text and "}" not in text:
        raise InvalidInput(f"`text` is not a YAML value: its {text[0]!r} is never closed. Put text in double quotes.")
    return quoted(text)


def _flat_items(text: str) -> list[str] | None:
    """Of a list in brackets. None if it holds another list or a mapping."""
    items, position, text = [], 0, text.rstrip()
    while position < len(text):
        if not (item := _FLOW_ITEM.match(text, position)):
            return None
        items += [item[1]] if item[1] else []
        position = item.end()
    return items


def _as_scalar(text: str, *, in_list: bool = False) -> str:
    """Bare where YAML reads it back as it is, and else in quotes."""
    if not text or _PLAIN_WORDS.fullmatch(text):
        return text
    if re.fullmatch(_QUOTED, text):
        return text if "\n" not in text and _is_data(text) else quoted(text[1:-1])
    around = f"[{text}]" if in_list else f"key: {text}"
    if _CODE.fullmatch(text) or not _is_data(around):
        return quoted(text)
    parent = compose(around)
    assert parent
    nodes = parent.value if in_list else [value for _, value in parent.value]
    is_bare = len(nodes) == 1 and isinstance(nodes[0], yaml.ScalarNode) and not nodes[0].style
    return text if is_bare and len(nodes[0].value) == len(text) and "\n" not in text else quoted(text)


def _is_data(source: str) -> bool:
    """Whether it is valid YAML that loses nothing to a comment, an anchor or a tag."""
    try:
        node = compose(source)
        if node:
            value_of(node)
        tokens = list(yaml.scan(re.sub(r"\{\{[^{}\n]*\}\}", lambda found: "x" * len(found[0]), source)))
    except (yaml.YAMLError, UnicodeError):
        return False
    skipped = (source[one.end_mark.index : other.start_mark.index] for one, other in pairwise(tokens))
    return not any(isinstance(token, _NOT_DATA) for token in tokens) and not "".join(skipped).strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
