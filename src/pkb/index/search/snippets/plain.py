"""Removes the markup from a piece of Markdown, which may begin or end in the middle of some markup."""

import html
import re

_LINE_MARKUP = re.compile(
    r"""\n[ \t]*+(?:
        [-*+> ]*+(?:```|~~~)[^`\n]*$       # a fence
      | [-=*_|: ]{3,}+\r?$                 # a rule, also that of a table
      | \[[^\]^]++\]:[ ]\S++.*             # where a link leads
      | (?:>[ \t]*+)++(?:\[![\w-]++\][-+]?)?(?:\#{1,6}[ ])?
      | \#{1,6}[ ]
    )""",
    re.MULTILINE | re.VERBOSE,
)
_TAGS = (
    "a|abbr|b|big|blockquote|br|center|cite|code|col|colgroup|dd|del|details|div|dl|dt|em|figcaption|figure|font|h[1-6]"
    "|hr|i|iframe|img|ins|kbd|li|mark|ol|p|pre|s|small|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul"
)
_INLINE_TAGS = ("b", "code", "em", "font", "i", "mark", "span", "strong", "sub", "sup", "u")
_STRIKING = dict.fromkeys(("<del>", "</del>", "<s>", "</s>"), "~~")
_TAG_REPLACEMENTS = {"<sup>": "^", "</td>": " | ", "</th>": " | ", **_STRIKING}
# A named group holds what stays of its construct. The constructs without one are dropped whole.
_MARKUP = re.compile(
    rf"""(?=[`\\!\[\]<&*_=~^])(?:          # It lets the search skip all other characters quickly.
        `++(?P<code>[^`]*+)`++
      | \\\[(?P<bracketed>[^\[\]]*+)(?<!\\)\](?=\()
      | \\(?P<escaped>[!-/:-@\[-`{{-~])
      | !\[\[(?P<sized>[^\[\]|]*+)\|[\dx]++\]\]
      | !?\[\[(?:[^\[\]|]*+\|)?(?P<wikilink>[^\[\]]*+)\]\]
      | <(?P<address>(?:https?|mailto):[^<>\s]++)>
      | </?(?P<tag>(?i:{_TAGS}))(?:\s[^<>=]*+=[^<>]*+)?\s*/?> | <!--.*?--> | <style>[^<]*+</style>
      | (?<![\w\]])\[(?P<referring>[^\d\[\]][^\[\]]*+)\]\[\d*+\]
      | (?P<entity>&\#?\w{{2,8}};)
      | (?<![\w*])\*(?P<starred>[^\s*][^*]*+)(?<=\S)\*(?![\w*])
      | (?<!\w)(?P<bars>__?)(?P<underlined>[^\s_][^_]*+)(?<=\S)(?P=bars)(?!\w)
      | !?\[(?=(?:[^\[\]]|\[[^\[\]]*+\])*+\]\() | \]\((?:[^()\n]|\([^()\n]*+\))*+\)?
      | \[\^[\w-]++\]:? | \[![A-Za-z]++\] | (?<=\s)\^[\w-]++[ \r]*$
      | (?<!\d)\*{{2,3}} | \*{{2,3}}(?!\d) | (?<![\w=])==(?=[^\s=]) | (?<=[^\s=])==(?![\w=])
    )""",
    re.MULTILINE | re.VERBOSE,
)


def strip_markdown(markdown: str) -> str:
    """Returns the words that a reader sees. Struck text keeps its `~~`, without which it would say the opposite."""
    lines = _LINE_MARKUP.sub("\n", f"\n{markdown}")
    words = " ".join(_MARKUP.sub(_replacement, lines).split())
    return words.strip("| ") if markdown.lstrip().startswith("|") else words


def _replacement(markup: re.Match[str]) -> str:
    match markup.lastgroup:
        case None:
            return ""
        case "tag":
            may_be_inside_word = markup["tag"].lower() in _INLINE_TAGS
            return _TAG_REPLACEMENTS.get(markup[0].lower(), "" if may_be_inside_word else " ")
        case "entity":
            return html.unescape(markup[0])
        case "starred" | "underlined" as emphasis:
            return _MARKUP.sub(_replacement, markup[emphasis])
        case "bracketed":
            return f"[{_MARKUP.sub(_replacement, markup['bracketed'])}]"
        case literal:
            return markup[literal]
