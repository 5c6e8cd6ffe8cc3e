"""The tokens for syntax that CommonMark lacks, such as wikilinks, callouts and formulas."""

from dataclasses import dataclass
from typing import NamedTuple

MARGIN = r"(?<![^\r\n])(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*+"
"""A pattern for what may stand before a line's text: the marks of quotes and lists."""


@dataclass
class Hidden:
    """Text that is not shown, such as a comment or a block id."""


@dataclass
class Verbatim:
    """Text that the parser would otherwise swallow."""


@dataclass(frozen=True)
class Formula:
    tex: str
    is_display: bool


@dataclass
class WikiLink:
    target: str
    section: str
    label: str
    is_embed: bool

    @property
    def name(self) -> str:
        return " > ".join(filter(None, [self.target, *self.section.split("#")]))


@dataclass
class WebAddress:
    url: str


@dataclass
class Hashtag:
    name: str


@dataclass
class Checkbox:
    mark: str


@dataclass
class Callout:
    type: str
    fold: str
    """`+` for open, `-` for folded, and empty where it cannot be folded."""


@dataclass
class HighlightMark:
    """One `==`, which may open or close a highlight."""

    can_open: bool
    can_close: bool


@dataclass
class Footnote:
    number: int
    label: str
    cited_at: int
    """The line of its first reference."""
    line: int
    """The line on which its text is shown."""
    start: int
    """The offset of its definition, or of its `inline_text`."""
    inline_text: str = ""


@dataclass
class TemplateCode:
    """A command of the Templater plugin, `<% ... %>`."""


@dataclass
class BaseBlock:
    """The word `base` in a code fence. `number` counts the note's bases from 1."""

    number: int


@dataclass
class ExcalidrawData:
    """The data of an Excalidraw drawing."""


Meaning = (
    Hidden
    | Verbatim
    | Formula
    | WikiLink
    | WebAddress
    | Hashtag
    | Checkbox
    | Callout
    | HighlightMark
    | Footnote
    | TemplateCode
    | BaseBlock
    | ExcalidrawData
    | str
)
"""What a token stands for. A string is Markdown that the parser reads in the token's place."""


class Token(NamedTuple):
    """A span of the text, and its meaning."""

    start: int
    end: int
    meaning: Meaning
