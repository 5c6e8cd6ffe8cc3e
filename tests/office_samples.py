"""The smallest Office files that hold a given piece of markup or some records."""

import io
import struct
import zipfile
from xml.sax.saxutils import quoteattr

from samples import RELATIONSHIPS, SCHEMAS

OFFICE = "application/vnd.openxmlformats-officedocument"
WORD = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}"'
SHEET = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}"'
DRAWING = f'xmlns:a="{SCHEMAS}/drawingml/2006/main"'
SLIDE = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:r="{RELATIONSHIPS}" {DRAWING}'
OPEN_DOCUMENT = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix.replace("draw", "drawing")}:1.0"'
    for prefix in ("office", "text", "style", "table", "draw", "presentation")
)


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as package:
        for name, content in parts.items():
            package.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}


def with_parts(data, parts):
    return zipped(unzipped(data) | parts)


def mutated(data, chance):
    """In a ZIP file, a part is changed, so that its checksum holds."""
    if data.startswith(b"PK") and chance.random() < 0.8:
        parts = unzipped(data)
        name = chance.choice([name for name in parts if parts[name]])
        return zipped(parts | {name: mutated(parts[name], chance)})
    changed = bytearray(data)
    places = [place for place, byte in enumerate(data) if byte not in (0, 255)]
    for at in chance.choices(places, k=chance.randint(1, 4)):
        if data.startswith(b"\xd0") or chance.random() < 0.5:
            changed[at : at + 1] = chance.randbytes(1)
        else:
            changed[at : at + chance.randrange(20)] = data[chance.choice(places) :][: chance.randrange(40)]
    return bytes(changed)


def relationships(*links):
    """Each is a type and a target. Their ids are r1, r2 and so on."""
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(links, 1)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _ooxml(media_type, parts):
    main = next(iter(parts))
    override = f'<Override PartName="/{main}" ContentType="{media_type}"/>'
    types = f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{override}</Types>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": relationships(("officeDocument", main))} | parts)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, parts=None, kind="document"):
    main = {"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>"}
    return _ooxml(f"{OFFICE}.wordprocessingml.{kind}.main+xml", main | (parts or {}))


def xlsx(rows, *, formats=(), before="", after="", state="visible", workbook="", parts=None):
    """The first format is style 1. The sheet is called Costs, and comes after an empty one if it is hidden."""
    codes = "".join(f'<numFmt numFmtId="{200 + n}" formatCode={quoteattr(code)}/>' for n, code in enumerate(formats))
    styles = "<xf/>" + "".join(f'<xf numFmtId="{200 + n}"/>' for n in range(len(formats)))
    sheets = "" if state == "visible" else '<sheet name="Empty" r:id="r2"/>'
    sheets += f'<sheet name="Costs" state="{state}" r:id="r1"/>'
    links = [("worksheet", f"worksheets/sheet{number}.xml") for number in (1, 2)]
    own = {
        "xl/workbook.xml": f"<workbook {SHEET}><sheets>{sheets}</sheets>{workbook}</workbook>",
        "xl/_rels/workbook.xml.rels": relationships(*links),
        "xl/styles.xml": f"<styleSheet {SHEET}><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
        "xl/worksheets/sheet1.xml": f"<worksheet {SHEET}>{before}<sheetData>{rows}</sheetData>{after}</worksheet>",
        "xl/worksheets/sheet2.xml": f"<worksheet {SHEET}><sheetData/></worksheet>",
    }
    return _ooxml(f"{OFFICE}.spreadsheetml.sheet.main+xml", own | (parts or {}))


def shape(runs, placeholder=""):
    properties = f'<p:nvSpPr><p:cNvPr id="2" name=""/><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr>'
    return f"<p:sp>{properties}<p:txBody><a:p>{runs}</a:p></p:txBody></p:sp>"


def pptx(shapes, parts=None):
    """Its one slide is hidden."""
    slides = '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
    own = {
        "ppt/presentation.xml": f"<p:presentation {SLIDE}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": relationships(("slide", "slides/slide1.xml")),
        "ppt/slides/slide1.xml": f'<p:sld {SLIDE} show="0"><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>',
    }
    return _ooxml(f"{OFFICE}.presentationml.presentation.main+xml", own | (parts or {}))


def odf(kind, body, styles="", pages="", manifest=""):
    namespaces = f'{OPEN_DOCUMENT} xmlns:dc="http://purl.org/dc/elements/1.1/"'
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    masters = f"<office:master-styles>{pages}</office:master-styles>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {namespaces}>{content}</office:document-content>",
            "styles.xml": f"<office:document-styles {namespaces}>{masters}</office:document-styles>",
            "META-INF/manifest.xml": f"<manifest>{manifest}</manifest>",
        }
    )


def epub(body, css="", parts=None):
    root = '<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/>'
    container = 'xmlns="urn:oasis:names:tc:opendocument:xmlns:container"'
    listed = '<manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
    spine = '<spine><itemref idref="a"/></spine>'
    own = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f"<container {container}><rootfiles>{root}</rootfiles></container>",
        "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf">{listed}{spine}</package>',
        "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>',
        "a.css": css,
    }
    return zipped(own | (parts or {}))


def compound(streams):
    """Each stream is padded to 4,096 bytes, which spares the file its table of small streams."""
    end, free = 0xFFFF_FFFE, 0xFFFF_FFFF

    def entry(name, kind, right, child, start, size):
        encoded = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, free, right, child, start, size)

    table, body, directory = [0xFFFF_FFFD, end], b"", entry("Root Entry", 5, free, 1, end, 0)
    for number, name in enumerate(sorted(streams, key=lambda name: (len(name), name.upper())), 1):
        directory += entry(name, 2, number + 1 if number < len(streams) else free, free, len(table), 4096)
        table += [*range(len(table) + 1, len(table) + 8), end]
        body += streams[name].ljust(4096, b"\0")
    directory += struct.pack("<68xIII48x", free, free, free) * (3 - len(streams))
    signature = bytes.fromhex("d0cf11e0a1b11ae1")
    header = struct.pack("<8s16x5H10x9I", signature, 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + directory + body


def doc(
    runs,
    *,
    margins="",
    comments="",
    boxes="",
    magic=0xA5EC,
    flags=0,
    wide=False,
    style=b"",
    margin_runs=0,
    drawings=b"",
):
    """Each run is a text and the bytes of its properties, as `style` is of character style 0. Font 0 is Symbol.

    The last `margin_runs` runs are in a header.
    """
    encoding, width = ("utf-16-le", 2) if wide else ("cp1252", 1)
    body = "".join(text for text, _ in runs)
    text = body + margins + comments + boxes
    head = bytearray(1024)
    struct.pack_into("<HH2xH2xH", head, 0, magic, 0xC1, 0x409, flags | 0x200)
    moved = sum(len(part) for part, _ in runs[len(runs) - margin_runs :])
    struct.pack_into("<8I", head, 0x4C, len(body) - moved, 0, moved + len(margins), 0, len(comments), 0, len(boxes), 0)
    page, bounds = bytearray(512), [1024]
    for index, (part, properties) in enumerate(runs):
        bounds.append(bounds[-1] + width * len(part))
        at = 200 + 16 * index
        page[4 * (len(runs) + 1) + index] = at // 2
        page[at : at + 1 + len(properties)] = bytes([len(properties)]) + properties
    struct.pack_into(f"<{len(bounds)}I", page, 0, *bounds)
    page[-1] = len(runs)
    pages = struct.pack("<3I", bounds[0], bounds[-1], 4)
    pieces = struct.pack("<B3IHIH", 2, 16, 0, len(text), 0, 1024 if wide else 0x4000_0000 + 2048, 0)
    struct.pack_into("<II", head, 0xFA, 0, len(pages))
    struct.pack_into("<II", head, 0x1A2, len(pages), len(pieces))
    fonts = struct.pack("<HHB39x", 1, 0, 53) + "Symbol\0".encode("utf-16-le")
    styles = struct.pack("<4H3H4x2HH", 4, 1, 10, 16 + len(style), 0, 0xFFF2, 0xFFF1, 0, 0, len(style)) + style
    struct.pack_into("<II", head, 0x112, len(pages + pieces), len(fonts))
    struct.pack_into("<II", head, 0xA2, len(pages + pieces + fonts), len(styles))
    struct.pack_into("<II", head, 0x22A, len(pages + pieces + fonts + styles), len(drawings))
    stream = bytes(head + text.encode(encoding).ljust(1024, b"\0") + page)
    return compound({"WordDocument": stream, "1Table": pages + pieces + fonts + styles + drawings})


def biff(kind, layout="", *values, tail=b""):
    body = struct.pack("<" + layout, *values) + tail
    return struct.pack("<HH", kind, len(body)) + body


def xls(records, number_format="General", hidden=False):
    """Style 0 has the format. The sheet is called Costs, and comes after an empty one."""
    start = biff(0x809, "HH12x", 0x600, 5) + biff(0x41E, "HHx", 200, len(number_format), tail=number_format.encode())
    start += biff(0xE0, "HH16x", 0, 200)
    opening, closing = biff(0x809, "HH12x", 0x600, 0x10), biff(0x0A)
    first = len(start) + 2 * 17 + len(closing)
    second = first + len(opening + closing)
    sheets = biff(0x85, "IBxBx", first, 0, 5, tail=b"Empty") + biff(0x85, "IBxBx", second, hidden, 5, tail=b"Costs")
    return compound({"Workbook": start + sheets + closing + opening + closing + opening + records + closing})


def brt(kind, layout="", *values, strings=()):
    body = struct.pack("<" + layout, *values)
    body += b"".join(struct.pack("<I", len(text)) + text.encode("utf-16-le") for text in strings)
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body


def xlsb(records, number_format="General", hidden=False):
    """As `xls`."""
    sheets = brt(156, "II", 0, 1, strings=["r2", "Empty"]) + brt(156, "II", hidden, 2, strings=["r1", "Costs"])
    links = [("worksheet", f"worksheets/sheet{number}.bin") for number in (1, 2)]
    parts = {
        "xl/workbook.bin": brt(131) + sheets,
        "xl/_rels/workbook.bin.rels": relationships(*links),
        "xl/styles.bin": brt(44, "H", 200, strings=[number_format]) + brt(617) + brt(47, "HH12x", 0, 200) + brt(618),
        "xl/worksheets/sheet1.bin": brt(129) + records,
        "xl/worksheets/sheet2.bin": brt(129),
    }
    return _ooxml("application/vnd.ms-excel.sheet.binary.macroEnabled.main", parts)


def atom(kind, body, instance=0, version=0):
    return struct.pack("<HHI", instance << 4 | version, kind, len(body)) + body


def ppt(runs, more=b"", streams=None):
    """Each run is a text and how far it is raised."""
    text = "".join(part for part, _ in runs)
    styles = struct.pack("<IHI", len(text) + 1, 0, 0)
    styles += b"".join(struct.pack("<IIh", len(part), 0x8_0000, position) for part, position in runs)
    slide = atom(3999, struct.pack("<I", 4)) + atom(4008, text.encode()) + atom(4001, styles)
    return compound({"PowerPoint Document": atom(1006, slide + more, version=0xF)} | (streams or {}))
