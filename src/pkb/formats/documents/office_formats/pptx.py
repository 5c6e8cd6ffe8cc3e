"""Prepares a `.pptx` file of PowerPoint 2007 or later (PresentationML)."""

from pkb.formats.documents.office_formats import ooxml
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, Prepared
from pkb.formats.documents.office_formats.xml_patterns import attribute, contents, element, start_tag, without_tags

_SLIDES = r"slides/[^/]*\.xml"
_SLIDES_AND_NOTES = r"(?:slides|notesSlides)/[^/]*\.xml"


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    for xml in package.texts(_SLIDES_AND_NOTES):
        prepared.headers_and_footers += _headers_and_footers(xml)
    package.rewrite(_SLIDES_AND_NOTES, ooxml.mark_runs)
    _add_comments(package, prepared)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    prepared.pictures = sum(xml.count(":blip ") for xml in package.texts(_SLIDES))
    return package.finish(prepared)


def _headers_and_footers(xml: str) -> list[str]:
    if "ftr" not in xml and "hdr" not in xml:
        return []
    lines = []
    for shape in contents(xml, "sp"):
        placeholder = start_tag("ph").search(shape)
        if placeholder and attribute(placeholder[0], "type") in ("hdr", "ftr"):
            lines += ooxml.paragraphs(shape)
    return lines


def _add_comments(package: Package, prepared: Prepared) -> None:
    people = start_tag("cmAuthor|author").findall("".join(package.texts(r"(?:commentA|a)uthors\.xml")))
    authors = {attribute(person, "id"): attribute(person, "name") for person in people}
    for xml in package.texts(r"comments/[^/]*\.xml"):
        for thread in element("cm").finditer(xml):
            first = element("reply").sub("", thread[0])
            replies = [reply[0] for reply in element("reply").finditer(thread[0])]
            for comment in (first, *replies):
                lines = [*map(without_tags, contents(comment, "text")), *ooxml.paragraphs(comment)]
                prepared.add_comment(authors.get(attribute(comment, "authorId"), ""), " ".join(lines))
