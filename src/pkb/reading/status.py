"""What the index holds and what it lacks."""

from typing import get_args

from pkb.errors import Forbidden, NotFound
from pkb.index.catalog.entries import dated
from pkb.index.index import Index
from pkb.model import Kind, Problem, SourceStatus, Status
from pkb.reading.naming import resolve
from pkb.reading.problems import all_problems, why_not_indexed

_MOST_PROBLEMS = 100


def status(index: Index, id: str | None) -> Status:
    state, catalog = index.state(), index.catalog
    scans = {name: (synced, problem) for name, synced, problem in catalog.run("SELECT * FROM scans")}
    sources = []
    for source in index.sources:
        synced, problem = scans.get(source.name, (None, None))
        when = dated(synced)[0] if synced else None
        sources.append(SourceStatus(name=source.name, location=source.location, available=not problem, synced=when))
    indexed, problems = _about(index, id) if id else (None, all_problems(index))
    counts: dict[str, int] = dict(catalog.run("SELECT kind, count(DISTINCT id) FROM items GROUP BY kind"))
    vectors = index.meaning.progress()
    return Status(
        counts={kind: counts.get(kind, 0) for kind in get_args(Kind)},
        sources=sources,
        problems=problems[:_MOST_PROBLEMS],
        more_problems=max(len(problems) - _MOST_PROBLEMS, 0) or None,
        indexing=state["indexing"],
        meaning=index.meaning.describe(vectors),
        vectors=vectors,
        indexed=indexed,
    )


def _about(index: Index, id: str) -> tuple[bool, list[Problem]]:
    try:
        id, source, path, _ = resolve(index, None, id)
    except (NotFound, Forbidden):
        source, path = index.sources.locate(id)
    in_file = index.catalog.items("source = ? AND path = ? LIMIT 1", source.name, path)
    if not (index.catalog.item(id) or in_file):
        return False, [Problem(id=id, reason=why_not_indexed(index, source, path))]
    return True, [problem for problem in all_problems(index) if problem.id in (id, f"{source.name}:")]
