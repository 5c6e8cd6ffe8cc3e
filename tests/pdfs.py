"""PDFs whose every mark is placed by the test."""

import zlib

from drawn import lettering

_FONTS = (
    b"/F << /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding /ToUnicode 3 0 R >>"
    b"/S << /Subtype /Type1 /BaseFont /Symbol /ToUnicode 3 0 R >>"
    b"/D << /Subtype /Type1 /BaseFont /ZapfDingbats /ToUnicode 3 0 R >>"
    b"/U << /Subtype /Type1 /BaseFont /Courier /Encoding << /Differences [0 %b] >> >>"
) % b" ".join(b"/glyph%d" % code for code in range(128))
# The byte of the broken bar stands for U+2010, the typographer's hyphen. That of `´` has the code that Word
# gives to the `×` of the font Symbol.
_MAP = b"1 begincodespacerange <00> <FF> endcodespacerange 2 beginbfchar <A6> <2010> <B4> <F0B4> endbfchar"


def text(words, x=72, y=720, *, font="F", size=11):
    """Lines from the top down. Font `U` does not say which letters its glyphs are."""
    lines = (line.replace("\u2010", "¦").encode("cp1252").hex().encode() for line in words.split("\n"))
    shown = b" ".join(b"<%b> Tj T*" % line for line in lines)
    return b"BT /%b %d Tf 14 TL %d %d Td %b ET\n" % (font.encode(), size, x, y, shown)


def rows(*columns, y=720, width=170):
    """Columns of lines, drawn row by row."""
    cells = [(row, place, line) for place, lines in enumerate(columns) for row, line in enumerate(lines.split("\n"))]
    return b"".join(text(line, 72 + width * place, y - 14 * row) for row, place, line in sorted(cells) if line)


def image(width=612, height=792, y=0, *, in_form=False):
    """The picture that `pdf` is given. The form holds it at a hundredth of its size."""
    if in_form:
        return b"q %f 0 0 %f 0 %d cm /X Do Q\n" % (width / 6, height / 8, y)
    return b"q %d 0 0 %d 0 %d cm /I Do Q\n" % (width, height, y)


def pdf(*pages, picture=None, files=(), pinned=(), annotation=b""):
    """`files` and `pinned` name files inside it: those of the whole, and those on each page."""
    picture = picture or lettering("Roof", mode="L")
    pixels = b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode"
    names = b" ".join(b"(%d) %b" % (number, _file(name)) for number, name in enumerate(files))
    pins = b" ".join(b"<< /Subtype /FileAttachment /Rect [9 9 29 29] /FS %b >>" % _file(name) for name in pinned)
    kids = b" ".join(b"%d 0 R" % (8 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R /Names << /EmbeddedFiles << /Names [%b] >> >> >>" % names,
        b"<< /Type /Pages /Kids [%b] /Count %d >>" % (kids, len(pages)),
        _stream(b"", _MAP),
        _stream(pixels % picture.size, zlib.compress(picture.tobytes())),
        _stream(b"/Subtype /Form /BBox [0 0 6 8] /Resources << /XObject << /I 4 0 R >> >>", b"6 0 0 8 0 0 cm /I Do"),
        _stream(b"/Type /EmbeddedFile", b"The deposit is refundable."),
    ]
    resources = b"/Font << %b >> /XObject << /I 4 0 R /X 5 0 R >>" % _FONTS.replace(
        b"/Subtype", b"/Type /Font /Subtype"
    )
    for content in pages:
        objects.append(_stream(b"", content))
        page = (
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << %b >> /Contents %d 0 R /Annots [%b] >>"
        )
        objects.append(page % (resources, len(objects), pins + annotation))
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.7\n" + body + b"trailer\n<< /Root 1 0 R >>\n%%EOF\n"


def _file(name):
    return b"<< /Type /Filespec /UF <%b> /EF << /F 6 0 R >> >>" % name.encode("utf-16").hex().encode()


def _stream(entries, data):
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries, len(data), data)
