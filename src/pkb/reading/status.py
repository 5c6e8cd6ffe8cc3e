"""The operation `status`, which says what the index holds and what it lacks."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from pkb.changes.history.histories import Histories
from pkb.errors import Forbidden, NotFound
from pkb.formats.mail.maildir import is_in_maildir
from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import FileState, to_dated
from pkb.index.catalog.files import IgnoredFile
from pkb.index.catalog.records import StoredSource
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import DailyBudget, FileCounts, Kind, Problem, Progress, SourceStatus, Status
from pkb.reading.naming import resolve
from pkb.reading.problems import all_problems, is_attached_message, why_by_name_alone, why_not_indexed
from pkb.sources.base import Source
from pkb.sources.budget import MB
from pkb.sources.mail_account import MailAccount
from pkb.sources.skipping import why_mail_skipped, why_skipped

_MOST_PROBLEMS = 100
_MOST_TYPES = 30
_LONGEST_SUFFIX = 20


def status(index: Index, histories: Histories, id: str | None) -> Status:
    with index.snapshot() as snapshot:
        counts = snapshot.items.count_by_kind()
        indexed, problems = _item_status(snapshot, histories, id) if id else (None, all_problems(snapshot))
        vectors = snapshot.vectors.progress()
        return Status(
            counts={kind: counts.get(kind, 0) for kind in get_args(Kind)},
            files=_file_counts(snapshot),
            sources=[_source_status(source, snapshot.files.source(source.name)) for source in snapshot.sources],
            problems=problems[:_MOST_PROBLEMS],
            more_problems=len(problems[_MOST_PROBLEMS:]) or None,
            meaning=snapshot.vectors.describe(vectors),
            vectors=vectors,
            indexed=indexed,
            **snapshot.completeness.caveats(),
        )


def progress(index: Index) -> Progress | None:
    for store in index.sources.note_stores:
        index.read_written_notes(store)
    with index.snapshot(fresh=False) as snapshot:
        return snapshot.completeness.indexing


def completeness_notice(index: Index) -> str | None:
    """Returns what any search would say is missing, whatever its query."""
    with index.snapshot() as snapshot:
        completeness = snapshot.completeness
        return completeness.caveats(completeness.ocr_notice)["notice"]


def vector_progress(index: Index) -> Progress | None:
    with index.snapshot(fresh=False) as snapshot:
        return snapshot.vectors.progress()


def _file_counts(snapshot: Snapshot) -> FileCounts:
    counts = snapshot.files.count_by_state()
    attachments = [name for name in snapshot.items.unread_attachments() if not is_attached_message(name)]
    return FileCounts(
        read=counts[FileState.READ],
        waiting=counts[FileState.WAITING],
        failed=counts[FileState.FAILED],
        not_read=counts[FileState.IGNORED],
        not_read_by_type=_most_frequent(_type_of(snapshot, file) for file in snapshot.files.ignored()),
        attachments_not_read_by_type=_most_frequent(map(_suffix, attachments)),
        in_cloud=snapshot.files.count_placeholders() or None,
    )


def _type_of(snapshot: Snapshot, file: IgnoredFile) -> str:
    """Returns the name under which `status` counts a file that is not read."""
    if not file.is_found_by_name:
        return (why_skipped(snapshot.sources[file.source], file.path) or why_mail_skipped(file.path)).type
    return "other file in a Maildir" if is_in_maildir(file.path) else _suffix(file.path)


def _suffix(path: str) -> str:
    return suffix_of(path)[:_LONGEST_SUFFIX] or "no suffix"


def _most_frequent(types: Iterable[str]) -> dict[str, int] | None:
    counts = Counter(types)
    most = dict(counts.most_common(_MOST_TYPES))
    if further := counts.total() - sum(most.values()):
        most["other"] = further
    return most or None


def _source_status(source: Source, stored: StoredSource) -> SourceStatus:
    synced = to_dated(stored.synced).date if stored.synced else None
    status = SourceStatus(name=source.name, location=source.location, available=not stored.outage, synced=synced)
    if isinstance(source, MailAccount):
        used_mb = round(source.budget.used() / MB, 2)
        status.budget = DailyBudget(used_mb=used_mb, limit_mb=source.settings.daily_mb or None)
        paused_until = source.budget.paused_until()
        status.paused_until = to_dated(paused_until).date if paused_until else None
    return status


def _item_status(snapshot: Snapshot, histories: Histories, id: str) -> tuple[bool, list[Problem]]:
    """Returns whether the item is indexed, and the problems of it and of its source."""
    try:
        target = resolve(snapshot, None, id)
        id, source, path = target.id, target.source, target.path
    except (NotFound, Forbidden):
        if gone := histories.gone_notice(id):
            return False, [Problem(id=id, reason=gone)]
        source, path = snapshot.sources.locate(id)
    item = snapshot.items.get(id) or snapshot.items.first_in(source.name, path)
    if item and not item.format and item.message_id:
        return False, [Problem(id=id, reason=why_by_name_alone(snapshot, item))]
    if not (item and item.format):
        return False, [Problem(id=id, reason=why_not_indexed(snapshot, source, path))]
    return True, [problem for problem in all_problems(snapshot) if problem.id in (id, f"{source.name}:")]
