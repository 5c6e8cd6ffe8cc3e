"""E-books."""

import re

from pkb.formats.documents.preparing.markup import attribute, element, start_tag, with_marks
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import Prepared
from pkb.formats.documents.refusals import locked
from pkb.formats.inline import FURIGANA, LOWERED, RAISED, STRUCK
from pkb.formats.styles import class_marks, mark_of

_CHAPTERS = r"[^/]*\.x?html?"
_TAGS = {"sup": RAISED, "sub": LOWERED, "rt": FURIGANA}


def prepare(data: bytes) -> Prepared:
    package = Package(data)
    encrypted = start_tag("CipherReference").findall(package.text("META-INF/encryption.xml"))
    if any(re.search(r"\.x?html?$", attribute(part, "URI")) for part in encrypted):
        raise locked()
    classes = class_marks("".join(package.texts(r"[^/]*\.css")))
    package.rewrite(_CHAPTERS, lambda xml: _marked(xml, classes))
    pictures = sum(xml.count("<img ") + xml.count("<image ") for xml in package.texts(_CHAPTERS))
    return package.finish(Prepared(data, pictures=pictures))


def _marked(xml: str, classes: dict[str, str]) -> str:
    def mark_for(tag: str) -> str:
        styled = mark_of(attribute(tag, "style"), attribute(tag, "class"), classes)
        return _TAGS.get(tag[1:].split()[0].rstrip(">"), "" if styled == STRUCK else styled)  # anydoc strikes.

    if "<rp" in xml:
        xml = element("rp").sub("", xml)
    has_styles = classes or "vertical-align" in xml
    return with_marks(xml, "sup|sub|rt|span" if has_styles else "sup|sub|rt", mark_for)
