"""Reads Office, OpenDocument, EPUB and RTF files as Markdown.

A module of `office_formats` patches a copy of the file, anydoc converts that copy, and the side text is appended.
"""

import re
import struct
from collections.abc import Callable, Iterable

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents import web_page
from pkb.formats.documents.office_formats import compound, doc, docx, epub, odf, ppt, pptx, probe, rtf, xls, xlsx
from pkb.formats.documents.office_formats.anydoc_markdown import to_markdown, with_whole_words
from pkb.formats.documents.office_formats.errors import damaged, too_old
from pkb.formats.documents.office_formats.prepared import DAMAGED_PARTS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.office_formats.symbol_font import has_unread_signs
from pkb.formats.format import Extracted, RawFile, wrong_format_error
from pkb.formats.inline_marks import write_marked
from pkb.formats.literals import converted, literal, literal_lines
from pkb.formats.text import decode
from pkb.notices import join_notices

SUFFIXES = (
    *(".docx", ".docm", ".dotx", ".dotm", ".odt", ".ott", ".epub"),
    *(".xlsm", ".xlsb", ".xltx", ".xltm", ".ods", ".ots"),
    *(".ppt", ".pps", ".pptx", ".pptm", ".ppsx", ".ppsm", ".potx", ".odp", ".otp"),
)
_SIGNATURES = (b"PK\3\4", compound.SIGNATURE, b"{\\rtf")
_OLD_SIGNATURES = {
    b"\x09\0\4\0": "Excel 2",
    b"\x09\2\6\0": "Excel 3",
    b"\x09\4\6\0": "Excel 4",
    b"\x9b\xa5\x21\0": "Word 1",
    b"\xdb\xa5\x2d\0": "Word 2",
    b"\x31\xbe\0\0": "Word for DOS or Windows Write",
    b"\xfe\x37\0\x1c": "Word 4 for the Mac",
    b"\xfe\x37\0\x23": "Word 5 for the Mac",
    b"\xffWPC": "WordPerfect",
}
_PREPARE: dict[str, Callable[[bytes], Prepared]] = {
    "doc": doc.prepare,
    "docx": docx.prepare,
    "epub": epub.prepare,
    "odp": odf.prepare,
    "ods": odf.prepare,
    "odt": odf.prepare,
    "ppt": ppt.prepare,
    "pptx": pptx.prepare,
    "rtf": rtf.prepare,
    # anydoc has one name for all of Excel's formats.
    "xlsx": lambda data: xls.prepare(data) if data.startswith(compound.SIGNATURE) else xlsx.prepare(data),
}
_SHEET_HEADING = re.compile(r"^## (.*)", re.M)
_DEFAULT_SHEET_NAME = re.compile(r"Sheet|[^\W\d]+ ?1|")
"""Matches `Sheet1` in any language, and the empty name."""
_PAGE_WORDS = {"page", "of", "sur", "seite", "von", "página", "de", "pagina", "di", "van"}
_MAX_PAGE_NUMBERS = 2  # As in "Page 3 of 7".
_MAX_PAGE_DIGITS = 3
_CHARACTERS_PER_PICTURE = 200
"""A document with less text than this for each picture counts as mostly pictures."""


def has_signature(path: str, head: bytes) -> bool:
    return head.startswith(_SIGNATURES) or head[:4] in _OLD_SIGNATURES


def read(file: RawFile) -> Extracted:
    if not has_signature(file.path, file.data):
        raise wrong_format_error()
    if program := _OLD_SIGNATURES.get(file.data[:4]):
        raise too_old(program)
    prepared, text = _convert(file.data)
    for inserted in prepared.inserted:
        try:
            text += f"\n\n{_inserted_text(inserted, prepared)}"
        except InvalidInput:
            prepared.left_out.append("a document that was inserted into it")
    text += _section("Text boxes", prepared.text_boxes)
    text += _section("Charts", prepared.charts)
    headers_and_footers = filter(_is_more_than_page_number, prepared.headers_and_footers)
    text += _section("Headers and footers", dict.fromkeys(headers_and_footers))
    text += _section("Comments", prepared.comments)
    text, markup = converted(printable(write_marked(text)).strip())
    if has_unread_signs(text):
        prepared.left_out.append(SYMBOL_CHARACTERS)
    has_some_pictures = prepared.pictures > 0 and not _is_mostly_pictures(prepared, text)
    return Extracted(text, problem=_problem(prepared, text), has_unread_pictures=has_some_pictures, markup=markup)


def _convert(data: bytes) -> tuple[Prepared, str]:
    """Prepares and converts a file. Returns what was collected beside its text, and its Markdown."""
    import anydoc

    format = anydoc.format_from_bytes(data)
    if data.startswith(compound.SIGNATURE):
        compound.refuse_if_locked_or_old(data)
    if format is None or format not in _PREPARE:
        raise damaged()
    try:
        prepared = _PREPARE[format](data)
    except (struct.error, IndexError):
        prepared = Prepared(data, left_out=[DAMAGED_PARTS])
    text = to_markdown(prepared.data, format) if prepared.data else ""
    if prepared.probe:  # A second copy of the file, whose text shows where the raised, lowered and hidden text is.
        text = probe.mark_differences(text, to_markdown(prepared.probe, format), prepared)
    if len(prepared.sheets) == 1 and text.startswith("|"):
        text = _with_sheet_name(text, prepared.sheets[0])
    if prepared.hidden_sheets:
        text = _SHEET_HEADING.sub(lambda heading: _note_if_hidden(heading, prepared.hidden_sheets), text)
    return prepared, with_whole_words(write_marked(text)).rstrip()


def _inserted_text(file: RawFile, outer: Prepared) -> str:
    """The Markdown of a document that is inserted into a `.docx`. Its side text is added to `outer`."""
    if not file.data:
        raise damaged()
    if not file.data.startswith(_SIGNATURES):
        is_text = file.path.lower().endswith(".txt")
        return literal_lines(printable(decode(file.data).text)) if is_text else web_page.read_markdown(file)
    inner, text = _convert(file.data)
    outer.add_inserted(inner)
    return text


def _with_sheet_name(table: str, name: str) -> str:
    """Puts the name of a workbook's only sheet above its table. anydoc names sheets only where there are several."""
    name = " ".join(name.split())
    return table if _DEFAULT_SHEET_NAME.fullmatch(name) else f"## {literal(name)}\n\n{table}"


def _note_if_hidden(heading: re.Match[str], hidden: list[str]) -> str:
    name = heading[1].replace("\\", "")
    return f"{heading[0]} (hidden)" if name in map(str.strip, hidden) else heading[0]


def _is_more_than_page_number(line: str) -> bool:
    words = [word for word in re.findall(r"\w+", line.lower()) if word not in _PAGE_WORDS]
    are_page_numbers = all(word.isdecimal() and len(word) <= _MAX_PAGE_DIGITS for word in words)
    return len(words) > _MAX_PAGE_NUMBERS or not are_page_numbers


def _section(title: str, lines: Iterable[str]) -> str:
    items = [f"- {literal(' '.join(line.split()))}" for line in lines if line.strip()]
    return f"\n\n## {title}\n\n" + "\n".join(items) if items else ""


def _is_mostly_pictures(prepared: Prepared, text: str) -> bool:
    return len(text) < prepared.pictures * _CHARACTERS_PER_PICTURE


def _problem(prepared: Prepared, text: str) -> str | None:
    problems = []
    if _is_mostly_pictures(prepared, text):
        problems.append("It is mostly pictures, which are not read. Save it as a PDF to have them read by OCR.")
    if prepared.left_out:
        problems.append(f"Left out: {'; '.join(dict.fromkeys(prepared.left_out))}.")
    return join_notices(*problems)
