"""What the index holds and what it lacks."""

from collections import Counter
from typing import get_args

from pkb.errors import Forbidden, NotFound
from pkb.formats.mail.maildir import is_in_maildir
from pkb.formats.unread import suffix_of
from pkb.index.catalog import FileState, dated
from pkb.index.catalog.records import StoredSource
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import FileCounts, Kind, Problem, Progress, SourceStatus, Status
from pkb.reading.naming import resolve
from pkb.reading.problems import all_problems, why_by_name_alone, why_not_indexed
from pkb.sources.base import Source
from pkb.sources.skipping import skip_of, why_no_mail

_MOST_PROBLEMS = 100
_MOST_TYPES = 30
_LONGEST_SUFFIX = 20


def status(index: Index, id: str | None) -> Status:
    with index.snapshot() as snapshot:
        counts = snapshot.items.count_by_kind()
        indexed, problems = _about(snapshot, id) if id else (None, all_problems(snapshot))
        vectors = snapshot.vectors.progress()
        return Status(
            counts={kind: counts.get(kind, 0) for kind in get_args(Kind)},
            files=_file_counts(snapshot),
            sources=[_source_status(source, snapshot.files.source(source.name)) for source in snapshot.sources],
            problems=problems[:_MOST_PROBLEMS],
            more_problems=max(len(problems) - _MOST_PROBLEMS, 0) or None,
            meaning=snapshot.vectors.describe(vectors),
            vectors=vectors,
            indexed=indexed,
            **snapshot.completeness.caveats(),
        )


def progress(index: Index) -> Progress | None:
    index.await_written()
    with index.snapshot(fresh=False) as snapshot:
        return snapshot.completeness.indexing


def vector_progress(index: Index) -> Progress | None:
    with index.snapshot(fresh=False) as snapshot:
        return snapshot.vectors.progress()


def _file_counts(snapshot: Snapshot) -> FileCounts:
    counts = snapshot.files.count_by_state()
    return FileCounts(
        read=counts[FileState.READ],
        waiting=counts[FileState.WAITING],
        failed=counts[FileState.FAILED],
        not_read=counts[FileState.IGNORED],
        not_read_by_type=_types(snapshot) or None,
        in_cloud=snapshot.files.count_placeholders() or None,
    )


def _types(snapshot: Snapshot) -> dict[str, int]:
    """Of the files that are not read, the most frequent first."""
    types = Counter[str]()
    for source, path, is_found_by_name in snapshot.files.ignored():
        if is_found_by_name and is_in_maildir(path):
            types["other file in a Maildir"] += 1
        elif is_found_by_name:
            types[suffix_of(path)[:_LONGEST_SUFFIX] or "no suffix"] += 1
        else:
            types[(skip_of(snapshot.sources[source], path) or why_no_mail(path)).type] += 1
    most = dict(types.most_common(_MOST_TYPES))
    further = types.total() - sum(most.values())
    return most | ({"other": further} if further else {})


def _source_status(source: Source, stored: StoredSource) -> SourceStatus:
    synced = dated(stored.synced).date if stored.synced else None
    return SourceStatus(name=source.name, location=source.location, available=not stored.outage, synced=synced)


def _about(snapshot: Snapshot, id: str) -> tuple[bool, list[Problem]]:
    try:
        target = resolve(snapshot, None, id)
        id, source, path = target.id, target.source, target.path
    except (NotFound, Forbidden):
        source, path = snapshot.sources.locate(id)
    item = snapshot.items.get(id) or snapshot.items.first_in(source.name, path)
    if item and not item.format and item.message_id:
        return False, [Problem(id=id, reason=why_by_name_alone(snapshot, item))]
    if not (item and item.format):
        return False, [Problem(id=id, reason=why_not_indexed(snapshot, source, path))]
    return True, [problem for problem in all_problems(snapshot) if problem.id in (id, f"{source.name}:")]
