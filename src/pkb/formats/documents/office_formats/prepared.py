"""The result of preparing an Office file, and the phrases that tell the user what was left out of it."""

from dataclasses import dataclass, field

from pkb.formats.format import RawFile

DAMAGED_PARTS = "parts that are damaged"
RAISED_DIGITS = "which digits are raised or lowered, so that 10^6 may read as 106"
STRUCK_TEXT = "which text is struck out"
STRUCK_CELLS = "which cells are struck out as a whole"
STRUCK_BY_RULE = "which cells are struck out by conditional formatting"
CHART_VALUES = "values of a chart that are not in the workbook's cells"
SYMBOL_CHARACTERS = "some characters in fonts of symbols, such as a sign beside a number"
EMBEDDED_OBJECTS = "embedded files and objects"
EQUATION_FIELDS = "equation fields, which also hold words with furigana"


@dataclass
class Prepared:
    """A patched copy of a file for anydoc, and everything about the file that anydoc does not give."""

    data: bytes
    """The copy for anydoc to convert. It is empty if the file has nothing to convert."""
    text_boxes: list[str] = field(default_factory=list)
    """The text boxes that anydoc does not read itself."""
    charts: list[str] = field(default_factory=list)
    """The titles and labels of each chart of a spreadsheet."""
    headers_and_footers: list[str] = field(default_factory=list)
    """One entry for each line."""
    comments: list[str] = field(default_factory=list)
    inserted: list[RawFile] = field(default_factory=list)
    """Documents that Word shows as part of this one."""
    sheets: list[str] = field(default_factory=list)
    hidden_sheets: list[str] = field(default_factory=list)
    pictures: int = 0
    left_out: list[str] = field(default_factory=list)
    """A phrase for each kind of content that is not read, such as `DAMAGED_PARTS`. Phrases may repeat."""
    probe: bytes | None = None
    """A second copy, which shows where the raised, lowered and hidden text is. See `probe.py`."""

    def add_comment(self, author: str, text: str) -> None:
        self.comments.append(f"{author}: {text}" if author else text)

    def add_chart(self, labels: list[str]) -> None:
        worded = (label.strip() for label in labels if any(map(str.isalnum, label)))
        self.charts.append("; ".join(dict.fromkeys(worded)))

    def add_inserted(self, inner: "Prepared") -> None:
        """Adds the side text of an inserted document. Documents that are inserted into that one are not read."""
        self.text_boxes += inner.text_boxes
        self.charts += inner.charts
        self.headers_and_footers += inner.headers_and_footers
        self.comments += inner.comments
        self.pictures += inner.pictures
        self.left_out += inner.left_out
        if inner.inserted:
            self.left_out.append(EMBEDDED_OBJECTS)
