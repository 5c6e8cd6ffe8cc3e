"""PowerPoint since 2007."""

from pkb.formats.documents.preparing import ooxml
from pkb.formats.documents.preparing.markup import attribute, contents, element, start_tag, without_tags
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, Prepared

_SLIDES = r"slides/[^/]*\.xml"
_SLIDES_AND_NOTES = r"(?:slides|notesSlides)/[^/]*\.xml"


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    for xml in package.texts(_SLIDES_AND_NOTES):
        prepared.margins += _headers_and_footers(xml)
    package.rewrite(_SLIDES_AND_NOTES, ooxml.mark_runs)
    _add_comments(package, prepared)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    prepared.pictures = sum(xml.count(":blip ") for xml in package.texts(_SLIDES))
    return package.finish(prepared)


def _headers_and_footers(xml: str) -> list[str]:
    lines = []
    for shape in contents(xml, "sp") if "ftr" in xml or "hdr" in xml else ():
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
            for comment in (first, *(reply[0] for reply in element("reply").finditer(thread[0]))):
                lines = [*map(without_tags, contents(comment, "text")), *ooxml.paragraphs(comment)]
                prepared.add_comment(authors.get(attribute(comment, "authorId"), ""), " ".join(lines))
