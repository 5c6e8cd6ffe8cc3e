"""The title and the text of the note in which a summary is saved."""

import re
from contextlib import AbstractContextManager
from urllib.parse import quote

from pkb.changes.names import SEGMENT_BYTES, SEGMENT_CHARS
from pkb.errors import explained
from pkb.formats.table import is_conversation
from pkb.model import Summary
from pkb.reading.naming import uri_of
from pkb.sources.ids import Sources
from pkb.summaries.subject import SummaryInput


def summary_title(sources: Sources, subject: SummaryInput) -> str:
    """The summary goes beside a note that is in a writable source, and else under `Summaries/` in the first."""
    source, path = sources.locate(subject.id)
    folder, _, name = path.rpartition("/")
    if subject.kind == "message" or is_conversation(subject.format):
        name = subject.title.replace("/", "-")
    else:
        name = name.rpartition(".")[0] or name
    suffix = "-thread-summary" if subject.messages else "-summary"
    name = name[: SEGMENT_CHARS - len(suffix)]
    name = name.encode()[: SEGMENT_BYTES - len(suffix)].decode(errors="ignore")
    name = name.lstrip(". ") + suffix
    if not _is_saved_beside(sources, subject):
        return f"Summaries/{name}"
    return sources.id_of(source.name, f"{folder}/{name}".lstrip("/"))


def summary_note(sources: Sources, subject: SummaryInput, summary: Summary) -> str:
    label = re.sub(r"[\[\]|\s]+", " ", subject.title).strip()
    is_no_file = subject.id.startswith("mail:") or is_conversation(subject.format)
    source, path = sources.locate(subject.id)
    if is_no_file or not (source is sources.first or _is_saved_beside(sources, subject)):
        link = f"[{label}]({uri_of(subject.kind, subject.id)})"
    elif re.search(r"[\[\]|#^]", path):  # A wikilink cannot hold these.
        link = f"[{label}](/{quote(path)})"
    else:
        link = f"[[{path.removesuffix('.md')}]]"
    properties = f"---\nsummarized_by: {summary.method}\n---\n"
    caveat = f"\nNotice: {summary.notice}\n" if summary.notice else ""
    return f"{properties}# Summary of {label}\n\n{summary.summary.strip()}\n\nSource: {link}\n{caveat}"


def _is_saved_beside(sources: Sources, subject: SummaryInput) -> bool:
    return subject.kind == "note" and sources.is_writable(sources.locate(subject.id)[0])


def naming_failed_step(name: str) -> AbstractContextManager[None]:
    """Adds to an error inside it which step of `summarize_and_save` has failed."""
    return explained(before=f"The step '{name}' failed, so nothing was saved. ")
