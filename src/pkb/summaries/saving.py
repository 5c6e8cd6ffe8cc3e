"""A summary as a note of its own, linked to what it summarizes."""

import re
from contextlib import AbstractContextManager
from urllib.parse import quote

from pkb.changes.names import SEGMENT_BYTES, SEGMENT_CHARS
from pkb.errors import explained
from pkb.formats.table import is_conversation
from pkb.model import Fetched, Summary
from pkb.reading.naming import uri_of
from pkb.sources.ids import Sources

_SUFFIX = "-summary"


def summary_title(sources: Sources, item: Fetched) -> str:
    """Beside a note of the first source, and under `Summaries/` for anything else."""
    source, path = sources.locate(item.id)
    folder, _, name = path.rpartition("/")
    is_titled = item.metadata["kind"] == "message" or is_conversation(item.metadata["format"])
    name = item.title.replace("/", "-") if is_titled else name.rpartition(".")[0] or name
    name = name[: SEGMENT_CHARS - len(_SUFFIX)].encode()[: SEGMENT_BYTES - len(_SUFFIX)].decode(errors="ignore")
    beside = item.metadata["kind"] == "note" and source is sources.first
    return f"{folder if beside else 'Summaries'}/{name.lstrip('. ')}{_SUFFIX}".lstrip("/")


def summary_note(sources: Sources, item: Fetched, summary: Summary) -> str:
    label = re.sub(r"[\[\]|\s]+", " ", item.title).strip()
    is_no_file = item.id.startswith("mail:") or is_conversation(item.metadata["format"])
    if is_no_file or sources.locate(item.id)[0] is not sources.first:
        link = f"[{label}]({uri_of(item.metadata['kind'], item.id)})"
    elif re.search(r"[\[\]|#^]", item.id):
        link = f"[{label}](/{quote(item.id)})"
    else:
        link = f"[[{item.id.removesuffix('.md')}]]"
    properties = f"---\nsummarized_by: {summary.method}\n---\n"
    caveat = f"\nAbout its text: {item.notice}\n" if item.notice else ""
    return f"{properties}# Summary of {label}\n\n{summary.summary.strip()}\n\nSource: {link}\n{caveat}"


def step(name: str) -> AbstractContextManager[None]:
    return explained(before=f"The step '{name}' failed, so nothing was saved. ")
