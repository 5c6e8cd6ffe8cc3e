"""Turns what a format has extracted into the catalog's `NewItem` records."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats import table
from pkb.formats.format import AttachedFile, Details, Extracted, Format, RawFile
from pkb.formats.mail.folders import is_sent
from pkb.formats.mail.headers import name_and_address
from pkb.formats.names import fold_name
from pkb.formats.note.anchors import Anchors
from pkb.formats.note.markdown import read_structure
from pkb.formats.note.note import is_markdown
from pkb.index.catalog import Catalog, Content, Failure, FailureCode, Job, NewItem, to_dated
from pkb.index.catalog.citations import new_citations
from pkb.index.catalog.links import new_links
from pkb.index.catalog.properties import new_properties
from pkb.index.catalog.records import Dated, Person, ReadSettings, packed, to_json
from pkb.index.catalog.signatures import signature_of
from pkb.sources.versions import content_version

_LONGEST_TITLE = 1000
_LONGEST_SUFFIX = 5
_LARGEST_ICON_BYTES = 1000


class GivenUp(NamedTuple):
    """Tells a second attempt not to open the documents in a file, but to list them by name with `failure`."""

    failure: Failure
    spared: str | None = None
    """The name of the one attachment that is extracted all the same."""


def name_only_item(
    path: str, size: int, modified: date | float, format: Format | None = None, failure: Failure | None = None
) -> NewItem:
    """Returns the item for a file that has no text, by which a search still finds its name."""
    kind = format.kind if format else "document"
    name = path.rpartition("/")[2]
    title = name.rpartition(".")[0] if kind == "note" else name
    digest = content_version(f"{failure}".encode()) + "unread"
    return _new_item(format, title, to_dated(modified), size, digest, Content(failure=failure), Details())


def refiled(items: Sequence[NewItem], job: Job, old_label: str | None = None) -> list[NewItem]:
    """Moves a message and its attachments to the folder of `job`, by replacing the label and whether it was sent."""
    return [_refiled(item, job, old_label) for item in items]


def _refiled(item: NewItem, job: Job, old_label: str | None) -> NewItem:
    details = Details(*json.loads(item.details_json))
    tags = [tag for tag in details.tags if tag not in (old_label, job.label)]
    if job.label:
        tags.append(job.label)
    details = details._replace(tags=tags)
    if item.kind == "message":
        details = details._replace(is_sent=is_sent(job.path, tags))
        item = item._replace(people=_people(details))
    return item._replace(details_json=to_json(details), labels_json=_labels(details), tags=tags)


class ItemMaker:
    """Makes the items of one batch of files."""

    def __init__(self, catalog: Catalog, text_mb: float, read_settings: ReadSettings, *, with_signatures: bool) -> None:
        self._with_signatures = with_signatures
        self._catalog = catalog
        self._text_mb = text_mb
        self._read_settings = read_settings
        self._extracted: dict[str, Content] = {}
        """The contents from this batch, by digest, which the catalog does not have yet."""

    def item(self, format: Format, found: Extracted, file: RawFile, modified: float) -> NewItem:
        """Makes a note, or a document in a container."""
        digest = content_version(file.data) + format.name + (found.details.encoding or "")
        when = to_dated(found.date, modified)
        item = _new_item(format, found.title or "", when, len(file.data), digest, self._content(found), found.details)
        links = new_links(found.links, found.text)
        if is_markdown(file.path):
            missing = Anchors(found.text, found.headings or ()).broken_self_links(found.links)
            item = item._replace(missing_anchors=missing, citations=new_citations(found.text))
        return item._replace(links=links, properties=new_properties(found.details), tasks=found.tasks, key=found.key)

    def message(
        self, format: Format, found: Extracted, size: int, modified: float, given_up: GivenUp | None
    ) -> list[NewItem]:
        """Makes a message, followed by its attachments."""
        when = found.date or found.delivered or modified
        details = found.details._replace(is_undated=not (found.date or found.delivered))
        inherited = Details(
            sender=details.sender,
            to=details.to,
            cc=details.cc,
            bcc=details.bcc,
            tags=details.tags,
            is_undated=details.is_undated,
        )
        attached = [self._attachment(file, when, given_up, inherited) for file in found.attachments]
        message_id, fingerprint = _identity(found)
        digest = content_version(f"{found.problem} {details.encoding} {found.markup.dumps()} {found.text}".encode())
        title, content = found.title or "(no subject)", self._content(found)
        message = _new_item(format, title, to_dated(when, modified), size, digest, content, details)
        message = message._replace(references=found.references, fingerprint=fingerprint, people=_people(found.details))
        return [item._replace(message_id=message_id) for item in [message, *attached]]

    def document(self, format: Format, file: RawFile, modified: float, failure: Failure | None = None) -> NewItem:
        """Makes a document. Equal bytes are extracted once.

        A `failure` is stored under the digest too, so that a copy of the file does not hang a worker again.
        """
        name = file.path.rpartition("/")[2]
        # The suffix affects how text is read. Its dot keeps an attached copy of a note apart from the note.
        suffix = name.rpartition(".")[2][-_LONGEST_SUFFIX:].lower()
        digest = f"{content_version(file.data)}.{suffix}{file.encoding or ''}"
        found = Extracted("")
        stored = self._catalog.items.content_if_known(digest)
        content = stored or self._extracted.get(digest)
        if not content:
            if failure:
                content = Content(failure=failure)
            else:
                found, content = self._extract(format, file)
            if found.links or found.details.tags:
                digest += "+"  # A content holds no links or tags, so a copy must not find it, and is extracted too.
            self._extracted[digest] = content
        when = to_dated(_parsed(content.date), modified)
        item = _new_item(format, name, when, len(file.data), digest, None if stored else content, found.details)
        return item._replace(links=new_links(found.links, found.text))

    def start_of_document(self, format: Format, start: RawFile, modified: float, why_cut: Failure) -> NewItem:
        found = table.read(format, start) or Extracted("")
        name = start.path.rpartition("/")[2]
        digest = f"{content_version(start.data)}start{start.encoding or ''}"
        content = replace(self._content(found), failure=why_cut)
        return _new_item(format, name, to_dated(modified), len(start.data), digest, content, Details())

    def _attachment(
        self, file: AttachedFile, when: date | float, given_up: GivenUp | None, inherited: Details
    ) -> NewItem:
        """Makes an attachment, which has the date, the people and the tags of its message."""
        format = table.recognise_attachment(file.name, file.data)
        wants_picture = self._read_settings.pictures and len(file.data) > _LARGEST_ICON_BYTES
        if not format or (format is table.PICTURE and not wants_picture):
            item = name_only_item(file.name, len(file.data), when)
        else:
            failure = given_up.failure if given_up and file.name != given_up.spared else None
            raw = RawFile(file.name, file.data, self._read_settings.encoding)
            item = self.document(format, raw, modified=0, failure=failure)
        details, labels = to_json(inherited), _labels(inherited)
        return item._replace(
            dated=to_dated(when), details_json=details, labels_json=labels, tags=inherited.tags, links=()
        )

    def _extract(self, format: Format, file: RawFile) -> tuple[Extracted, Content]:
        try:
            found = table.read(format, file) or Extracted("")
        except InvalidInput as error:
            return Extracted(""), Content(failure=Failure(FailureCode.DAMAGED, str(error)))
        content = replace(self._content(found), date=found.date.isoformat() if found.date else None)
        return found._replace(details=Details(tags=found.details.tags)), content

    def _content(self, found: Extracted) -> Content:
        failure = Failure(FailureCode.DAMAGED, found.problem) if found.problem else None
        text = found.text[: int(self._text_mb * 2**20)]
        if len(text) < len(found.text):
            reason = "Its text is longer than `limits.text_mb`, so only the start is searchable."
            failure = Failure(FailureCode.TOO_LARGE, reason)
        headings = read_structure(text).headings if found.headings is None else found.headings
        headings = [heading for heading in headings if heading.start < len(text)]
        content = Content.of(text, headings, found.pages, found.scanned, failure)
        content.encoding = found.details.encoding
        content.has_unread_pictures = found.has_unread_pictures
        content.packed_markup = packed(found.markup.dumps()) if found.markup.converted else None
        if self._with_signatures:
            content.signature = signature_of(text)
        return content


def _parsed(written: str | None) -> date | None:
    if not written:
        return None
    return datetime.fromisoformat(written) if "T" in written else date.fromisoformat(written)


def _identity(message: Extracted) -> tuple[str, str]:
    """Returns the Message-ID, and a fingerprint that all copies share.

    White space does not count, since transport changes it.
    """
    words = content_version(" ".join([*message.text.split(), *message.details.attachments]).encode())
    message_id = message.message_id or _made_up_id(message, words)
    files = [content_version(file.data.translate(None, b" \t\r\n")) for file in message.attachments]
    fingerprint = content_version(" ".join([words, *files]).encode()) if files else words
    return message_id, fingerprint


def _made_up_id(message: Extracted, words: str) -> str:
    about = f"{message.details.sender}{message.date}{message.title}{words}"
    return f"{content_version(about.encode())}@pkb.invalid"


def _new_item(
    format: Format | None, title: str, when: Dated, size: int, digest: str, content: Content | None, details: Details
) -> NewItem:
    title = title[:_LONGEST_TITLE]
    names = list({fold_name(name[:_LONGEST_TITLE]) for name in details.names or [title]})
    kind, format_name = (format.kind, format.name) if format else ("document", None)
    details_json, labels_json = to_json(details), _labels(details)
    return NewItem(
        kind, format_name, title, when, size, digest, content, details_json, labels_json, names, details.tags
    )


def _people(message: Details) -> list[Person]:
    """Returns the sender and then the recipients. Whoever is in several of To, Cc and Bcc is one recipient."""
    recipients: dict[str | None, Person] = {}
    for name, address in map(name_and_address, message.recipients):
        recipients.setdefault(address or name, Person(name, address))
    return [Person(*name_and_address(message.sender), message.is_sent), *recipients.values()]


def _labels(details: Details) -> str:
    return to_json([details.tags, list(details.properties)])
