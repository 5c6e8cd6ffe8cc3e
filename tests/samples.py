"""Small documents and mail, built on the spot."""

import io
import mimetypes
import re
import zipfile
import zlib
from email.message import EmailMessage
from xml.sax.saxutils import escape

SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{SCHEMAS}/officeDocument/2006/relationships"


class Scan(str):
    """A page for `make_pdf` that shows its text only as a picture."""


def make_pdf(*pages, comment=None):
    """One page for each text, which must be Western. `comment` is a sticky note on every page."""
    font = b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    objects, kids = [b"<< /Type /Catalog /Pages 2 0 R >>", b"", font], []
    for text in pages:
        if isinstance(text, Scan):
            objects.append(_picture_of(str(text)))
            resources, content = b"/XObject << /I %d 0 R >>" % len(objects), b"612 0 0 792 0 0 cm /I Do"
        else:
            lines = b" ".join(b"%b Tj T*" % _pdf_string(line) for line in text.splitlines())
            resources, content = b"/Font << /F 3 0 R >>", b"BT /F 14 Tf 18 TL 72 720 Td %b ET" % lines
        objects.append(_stream(b"", content))
        note = b"<< /Subtype /Text /Rect [9 9 29 29] /Contents %b >>" % _pdf_string(comment) if comment else b""
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << %b >> /Contents %d 0 R "
            b"/Annots [%b] >>" % (resources, len(objects), note)
        )
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<< /Type /Pages /Kids [%b] /Count %d >>" % (b" ".join(kids), len(kids))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(data))
    return data + table + trailer


def make_docx(*paragraphs, comments=()):
    def runs(texts):
        return "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in texts)

    namespace = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"'
    parts = {"word/document.xml": f"<w:document {namespace}><w:body>{runs(paragraphs)}</w:body></w:document>"}
    if comments:
        listed = "".join(f'<w:comment w:author="Reviewer">{runs([text])}</w:comment>' for text in comments)
        parts["word/comments.xml"] = f"<w:comments {namespace}>{listed}</w:comments>"
    return _package(parts, "wordprocessingml.document")


def make_xlsx(rows, sheet="Sheet1"):
    """A cell is a text, a number or None."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'

    data = "".join(
        f'<row r="{n}">{"".join(cell(f"{chr(65 + i)}{n}", value) for i, value in enumerate(row))}</row>'
        for n, row in enumerate(rows, 1)
    )
    namespace = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}"'
    sheets = f'<sheets><sheet name="{escape(sheet)}" sheetId="1" r:id="r1"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook {namespace}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": _relationship("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet {namespace}><sheetData>{data}</sheetData></worksheet>",
    }
    return _package(parts, "spreadsheetml.sheet")


def make_message(text="Hello.", *, html=None, attachments=None, **headers):
    """`attachments` maps names to bytes. `in_reply_to="<a@b>"` sets a header, and `date=None` drops one.

    `sender` is the From header.
    """
    defaults = {
        "sender": "Sender <sender@example.org>",
        "to": "Reader <reader@example.org>",
        "subject": "Roof",
        "date": "Mon, 02 Mar 2026 10:00:00 +0000",
        "message_id": "<one@example.org>",
    }
    message = EmailMessage()
    for name, value in (defaults | headers).items():
        if value is not None:
            message["From" if name == "sender" else name.replace("_", "-").title()] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (attachments or {}).items():
        main, sub = (mimetypes.guess_type(name)[0] or "application/octet-stream").split("/")
        message.add_attachment(data, maintype=main, subtype=sub, filename=name)
    return message.as_bytes()


def make_mbox(*messages, separator=b"From sender@example.org Mon Mar  2 10:00:00 2026", escaped=True):
    bodies = (re.sub(rb"(?m)^(>*From )", rb">\1", message) if escaped else message for message in messages)
    return b"".join(b"%b\n%b\n\n" % (separator, body.removesuffix(b"\n")) for body in bodies)


def _pdf_string(text):
    return b"<%b>" % text.encode("cp1252").hex().encode()


def _stream(entries, data):
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries, len(data), data)


def _picture_of(text):
    import pypdfium2

    bitmap = pypdfium2.PdfDocument(make_pdf(text))[0].render(scale=2, grayscale=True)
    entries = b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode"
    return _stream(entries % (bitmap.stride, bitmap.height), zlib.compress(bytes(bitmap.buffer)))


def _relationship(kind, target):
    link = f'<Relationship Id="r1" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{link}</Relationships>'


def _package(parts, kind):
    main = next(iter(parts))
    media_type = f"application/vnd.openxmlformats-officedocument.{kind}.main+xml"
    override = f'<Override PartName="/{main}" ContentType="{media_type}"/>'
    types = f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{override}</Types>'
    frame = {"[Content_Types].xml": types, "_rels/.rels": _relationship("officeDocument", main)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as package:
        for name, content in (frame | parts).items():
            package.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
