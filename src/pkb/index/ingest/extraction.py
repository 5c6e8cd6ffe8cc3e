"""From a file's bytes to catalog entries. Most of this runs in worker processes."""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import date
from typing import Any, NamedTuple

from pkb.errors import InvalidInput, Unavailable
from pkb.formats.mail.mbox import delivery_date, unwrap
from pkb.formats.mail.message import MailAttachment, read_if_mail, read_mail
from pkb.formats.note.markdown import read_structure
from pkb.formats.note.note import Note, is_markdown, is_note
from pkb.formats.table import extract, has_text, is_document
from pkb.formats.text import decode
from pkb.index.catalog.entries import Content, Entry, dated, name_key
from pkb.index.ingest.outcomes import Outcome, Unread, outcome_of, too_large
from pkb.index.ingest.spans import Span
from pkb.sources.versions import content_version

_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Job(NamedTuple):
    path: str
    size: int
    modified: float
    data: bytes | str
    """The bytes, or the local file that holds them."""
    span: Span | None = None
    """One message of an mbox."""
    give_up: str | None = None
    """Why the text is not to be extracted. The item is still listed under its name."""
    spared: str | None = None
    """The one attachment that is extracted in spite of `give_up`."""


class Extractor:
    def __init__(self, catalog: str, text_mb: float, document_mb: float, wants_junk: bool) -> None:
        self._catalog = catalog
        self._most_chars = int(text_mb * 2**20)
        self._document_mb = document_mb
        self._wants_junk = wants_junk
        self._extracted: dict[str, Content] = {}
        """In this batch, which the catalog does not have yet."""

    def run(self, jobs: list[Job]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        _read_ahead(jobs[1:])
        for job in jobs:
            try:
                outcomes.append(self._outcome(job))
            except OSError as error:
                outcomes.append(outcome_of(error))
        return outcomes

    def _outcome(self, job: Job) -> Outcome:
        name = job.path.rpartition("/")[2]
        if not (is_note(name) or is_document(name)):
            return self._mail(job)
        if job.give_up and (is_note(name) or not job.data):
            return [_unread(name, job.size, job.modified, job.give_up, "note" if is_note(name) else "document")]
        if is_note(name):
            return [_note(job.path, _read(job), job.modified)]
        return [self._document(name, _read(job), job.modified, job.give_up)]

    def _document(self, name: str, data: bytes, when: date | float, give_up: str | None) -> Entry:
        """A failure is stored like a text, so that a copy of the file does not hang a worker again."""
        # The suffix sways how text is read. Its dot keeps an attached copy of a note apart from the note.
        digest = f"{content_version(data)}.{name.rpartition('.')[2][-5:].lower()}"
        content = self._extracted.get(digest)
        if not (content or self._is_known(digest)):
            if give_up:
                content = Content("", problem=give_up)
            else:
                content = self._extracted[digest] = self._content(name, data)
        return Entry("document", name, *dated(when), len(data), digest, content, [name])

    def _content(self, name: str, data: bytes) -> Content:
        try:
            found = extract(name, data)
        except InvalidInput as error:
            return Content("", problem=str(error))
        text, problem = self._within_limit(found.text)
        outline = [] if found.pages else read_structure(text).headings
        scanned = _json(found.scanned) if found.scanned else None
        return Content(text, _json(outline), pages=found.pages, scanned=scanned, problem=problem or found.problem)

    def _mail(self, job: Job) -> Outcome:
        if job.size > self._document_mb * 2**20:
            return Unread(too_large("document_mb", self._document_mb))
        data = _read(job)
        if not data.strip():
            return Unread("The file is empty. If it is still being copied or synced, wait for that.")
        message = unwrap(data) if job.span else data
        mail = read_mail(message) if job.span or job.path.lower().endswith(".eml") else read_if_mail(message)
        if not mail or mail.deleted or (mail.junk and not self._wants_junk):
            return []
        when = mail.date or delivery_date(data) or job.modified
        attached = [self._attachment(file, when, job) for file in mail.attachments]
        # Transport changes white space, and a copy must still be the same message.
        digest = content_version(" ".join([*mail.text.split(), *(entry.title for entry in attached)]).encode())
        message_id = mail.message_id
        if not message_id:
            message_id = content_version(f"{mail.sender}{mail.date}{mail.subject}{digest}".encode()) + "@pkb.invalid"
        people = {"sender": mail.sender, "to": mail.to, "cc": mail.cc}
        text, problem = self._within_limit(mail.text)
        entry = Entry(
            "message",
            mail.subject or "(no subject)",
            *dated(when, job.modified),
            len(message),
            digest,
            Content(text, problem=problem),
            [mail.subject],
            details=_json({**people, "attachments": [entry.title for entry in attached]}),
            message_id=message_id,
            references=mail.references,
        )
        return [entry, *(file._replace(message_id=message_id, details=_json(people)) for file in attached)]

    def _attachment(self, file: MailAttachment, when: date | float, job: Job) -> Entry:
        if not has_text(file.name, file.data):
            return _unread(file.name, len(file.data), when, None)
        return self._document(file.name, file.data, when, None if file.name == job.spared else job.give_up)

    def _within_limit(self, text: str) -> tuple[str, str | None]:
        if len(text) <= self._most_chars:
            return text, None
        return text[: self._most_chars], "Its text is longer than `limits.text_mb`, so only the start is searchable."

    def _is_known(self, digest: str) -> bool:
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{self._catalog}?mode=ro", uri=True)) as catalog:
            return bool(catalog.execute("SELECT 1 FROM contents WHERE digest = ?", [digest]).fetchone())
        return False


def _note(path: str, data: bytes, modified: float) -> Entry:
    note = Note(path, decode(data).text)
    frontmatter, aliases = note.frontmatter, note.aliases
    links = [(link.target, link.style, link.start) for link in note.links]
    details: dict[str, Any] = {
        "names": [*note.titles, *aliases],
        "aliases": aliases,
        "properties": frontmatter.properties,
        "tasks": sorted(note.structure.tasks),
        "body_start": 0 if frontmatter.problem else frontmatter.body_start,
    }
    return Entry(
        "note",
        note.titles[0],
        *dated(note.date, modified),
        len(data),
        content_version(data) + ("md" if is_markdown(path) else "plain"),
        Content(note.text, _json(note.structure.headings), _json(links), problem=frontmatter.problem),
        details["names"],
        list({name_key(target) for target, *_ in links}),
        _json(note.tags),
        _json(list(frontmatter.properties)),
        _json(details),
    )


def _unread(name: str, size: int, when: date | float, problem: str | None, kind: str = "document") -> Entry:
    title = name.rpartition(".")[0] if kind == "note" else name
    digest = content_version(f"{problem}".encode()) + "unread"
    return Entry(kind, title, *dated(when), size, digest, Content("", problem=problem), [title])


def _read_ahead(jobs: list[Job]) -> None:
    """Files that are not in the system's cache then come from the disk together, not one after another."""
    if sys.platform == "linux":
        for path in [job.data for job in jobs if isinstance(job.data, str) and not job.span]:
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)


def _read(job: Job) -> bytes:
    if isinstance(job.data, bytes):
        return job.data
    with open(job.data, "rb", buffering=0) as file:
        if not job.span:
            return file.readall()
        if message := job.span.read(file):
            return message
    raise Unavailable("It changed while it was read, and will be read again.")
