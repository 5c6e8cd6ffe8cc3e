"""Sanitises HTML, as the last step of rendering.

The result has no script, form or image, and links only to fragments, the web and mail.
"""

import re

import nh3

EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)
TAGS = (nh3.ALLOWED_TAGS - {"img", "map", "area", "article", "aside", "header", "footer", "nav"}) | {"input", "tfoot"}
_MATH_TAGS = {
    *("math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mphantom", "mprescripts"),
    *("mroot", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder"),
    "munderover",
}
_MATH_ATTRIBUTES = {
    *("accent", "accentunder", "depth", "display", "displaystyle", "form", "height", "largeop", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "notation", "rspace", "scriptlevel", "stretchy"),
    *("style", "symmetric", "voffset", "width"),
}
_CELL_ATTRIBUTES = {"colspan", "rowspan"}
_PICTURE_ATTRIBUTES = {"data-file", "data-width", "data-height"}
_ATTRIBUTES = {
    "*": {"class", "dir", "title", "align", "data-line"},
    "a": {"href", "data-to-footnote", "data-to-reference", *_PICTURE_ATTRIBUTES},
    "span": {"data-tag", *_PICTURE_ATTRIBUTES},
    "div": {"data-callout", "data-type", "data-footnote", "data-id", "data-base", "data-view"},
    "details": {"data-callout", "data-key", "open"},
    "summary": {"data-type"},
    "ol": {"start"},
    "li": {"value", "data-marker", "data-task"},
    "input": {"type", "disabled", "checked"},
    "td": _CELL_ATTRIBUTES,
    "th": _CELL_ATTRIBUTES,
    **dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
}
_CLEANER = nh3.Cleaner(
    tags=TAGS | _MATH_TAGS,
    attributes=_ATTRIBUTES,
    attribute_filter=lambda tag, name, value: None if name == "href" and not _is_allowed(value) else value,
    set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
    filter_style_properties={
        *("color", "width", "text-align", "justify-items", "padding-left", "padding-right", "padding-top"),
        *("border-left", "border-right", "border-top", "border-bottom"),
    },
    link_rel=None,
)


def sanitised(html: str) -> str:
    return _CLEANER.clean(html)


def _is_allowed(address: str) -> bool:
    return address.startswith("#") or bool(EXTERNAL.match(address))
