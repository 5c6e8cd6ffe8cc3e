"""What a piece of a text can mean that is not CommonMark."""

from dataclasses import dataclass
from typing import NamedTuple

MARGIN = r"(?<![^\r\n])(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*+"
"""A pattern for what may stand before a line's text: the marks of quotes and lists."""


@dataclass
class Hidden:
    pass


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
class Tag:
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
    can_open: bool
    can_close: bool


@dataclass
class Footnote:
    number: int
    label: str
    cited_at: int
    """The line of its first reference."""
    line: int
    """Where its text is shown."""
    start: int
    """The offset of its definition, or of its `inline_text`."""
    inline_text: str = ""


@dataclass
class TemplateCode:
    pass


@dataclass
class BaseBlock:
    number: int


@dataclass
class Drawing:
    pass


Meaning = (
    Hidden
    | Verbatim
    | Formula
    | WikiLink
    | WebAddress
    | Tag
    | Checkbox
    | Callout
    | HighlightMark
    | Footnote
    | TemplateCode
    | BaseBlock
    | Drawing
    | str
)
"""A string is Markdown to read in its place."""


class Piece(NamedTuple):
    start: int
    end: int
    meaning: Meaning
