"""What preparing a file gives."""

from dataclasses import dataclass, field

from pkb.formats.format import RawFile

DAMAGED_PARTS = "parts that are damaged"
RAISED_DIGITS = "which digits are raised or lowered, so that 10^6 may read as 106"
STRUCK_TEXT = "which text is struck out"
STRUCK_CELLS = "which cells are struck out as a whole"
SYMBOL_CHARACTERS = "some characters in fonts of symbols, such as a sign beside a number"
EMBEDDED_OBJECTS = "embedded files and objects"
EQUATION_FIELDS = "equation fields, which also hold words with furigana"


@dataclass
class Prepared:
    data: bytes
    """The copy that anydoc is to read."""
    text_boxes: list[str] = field(default_factory=list)
    """Those that anydoc does not read."""
    margins: list[str] = field(default_factory=list)
    """The lines of headers and footers."""
    comments: list[str] = field(default_factory=list)
    inserted: list[RawFile] = field(default_factory=list)
    """Documents that Word shows as part of this one."""
    hidden_sheets: list[str] = field(default_factory=list)
    pictures: int = 0
    left_out: list[str] = field(default_factory=list)
    stencil: bytes | None = None
    """A second copy, which tells the raised, lowered and hidden digits."""

    def add_comment(self, author: str, text: str) -> None:
        self.comments.append(f"{author}: {text}" if author else text)

    def absorb(self, inner: "Prepared") -> None:
        self.text_boxes += inner.text_boxes
        self.margins += inner.margins
        self.comments += inner.comments
        self.pictures += inner.pictures
        self.left_out += inner.left_out
        if inner.inserted:
            self.left_out.append(EMBEDDED_OBJECTS)
