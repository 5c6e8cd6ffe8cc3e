"""Prepares an EPUB book: marks its raised and lowered text and its furigana."""

import re

from pkb.formats.documents.office_formats.errors import locked
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import Prepared
from pkb.formats.documents.office_formats.xml_patterns import attribute, element, start_tag, with_marks
from pkb.formats.inline_marks import FURIGANA, LOWERED, RAISED, STRUCK
from pkb.formats.styles import StyleSheet

_CHAPTERS = r"[^/]*\.x?html?"
_INLINE_TAGS = "sup|sub|rt|span|small|font|a|b|i|em|strong"
_MARK_OF_TAG = {"sup": RAISED, "sub": LOWERED, "rt": FURIGANA}


def prepare(data: bytes) -> Prepared:
    package = Package(data)
    encrypted = start_tag("CipherReference").findall(package.text("META-INF/encryption.xml"))
    if any(re.search(r"\.x?html?$", attribute(part, "URI")) for part in encrypted):
        raise locked()
    styles = StyleSheet()
    styles.add("".join(package.texts(r"[^/]*\.css")))
    package.rewrite(_CHAPTERS, lambda xml: _marked(xml, styles))
    pictures = sum(xml.count("<img ") + xml.count("<image ") for xml in package.texts(_CHAPTERS))
    return package.finish(Prepared(data, pictures=pictures))


def _marked(xml: str, styles: StyleSheet) -> str:
    def mark_for(tag: str) -> str:
        name = tag[1:].split()[0].rstrip(">")
        if name in _MARK_OF_TAG:
            return _MARK_OF_TAG[name]
        styled = styles.mark_of(name, {key: attribute(tag, key) for key in ("style", "class")})
        return "" if styled == STRUCK else styled  # anydoc marks struck text itself.

    if "<rp" in xml:
        xml = element("rp").sub("", xml)
    has_styles = "vertical-align" in xml or any(name.lstrip(".#") in xml for name in styles.rules)
    return with_marks(xml, _INLINE_TAGS if has_styles else "sup|sub|rt", mark_for)
