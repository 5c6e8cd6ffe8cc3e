"""`pkb status`: shows what is indexed, and why a file is not."""

from pkb.cli.options import AsJson, Folders, open_base
from pkb.cli.output import print_json, strip_controls
from pkb.model import DailyBudget, FileCounts, SourceStatus, Status


def status(id: str | None = None, /, *, folders: Folders = (), as_json: AsJson = False) -> None:
    """Show what is indexed, and why a file is not: `pkb status Scans/lease.pdf`.

    Args:
        id: The id of one file to ask about.
    """
    with open_base(folders) as kb:
        result = kb.status(id)
    if as_json:
        print_json(result)
        return
    if id:
        print(strip_controls(f"{id} is {'indexed' if result.indexed else 'not indexed'}."))
    else:
        print(describe_counts(result))
        if result.files:
            print(_describe_files(result.files))
            _print_types("Not read", result.files.not_read_by_type)
            _print_types("Attachments not read", result.files.attachments_not_read_by_type)
        for source in result.sources:
            details = _describe_state(source) + _describe_budget(source.budget)
            print(strip_controls(f"  {source.name}: {source.location} ({details})"))
        print(f"Search by meaning: {result.meaning}")
    if result.indexing:
        print(f"Indexed {result.indexing.done:,} of {result.indexing.total:,}. `pkb sync` does the rest.")
    for problem in result.problems:
        print(strip_controls(f"! {problem.id}  {problem.reason}"))
    if result.more_problems:
        print(f"... and {result.more_problems:,} more. Ask about one with `pkb status ID`.")
    if result.notice:
        print(strip_controls(result.notice))


def _describe_state(source: SourceStatus) -> str:
    if source.paused_until:
        return f"paused until {source.paused_until}"
    if not source.available:
        return "unavailable"
    return f"synced {source.synced}" if source.synced else "not synced yet"


def _describe_budget(budget: DailyBudget | None) -> str:
    if not budget:
        return ""
    limit = f" of a daily budget of {budget.limit_mb:,g} MB" if budget.limit_mb else ""
    return f"; {budget.used_mb:,g} MB{limit} downloaded in 24 hours"


def _describe_files(files: FileCounts) -> str:
    states = {
        "read": files.read,
        "waiting": files.waiting,
        "failed": files.failed,
        "of kinds that are not read": files.not_read,
    }
    listed = ", ".join(f"{count:,} {state}" for state, count in states.items() if count) or "none"
    return f"Files: {listed}" + (f"; {files.in_cloud:,} only in the cloud" if files.in_cloud else "")


def _print_types(label: str, types: dict[str, int] | None) -> None:
    if types:
        print(strip_controls(f"{label}: " + ", ".join(f"{count:,} {type}" for type, count in types.items())))


def describe_counts(result: Status) -> str:
    """Returns the number of items of each kind in words, such as `12 notes, 1 document`."""
    return ", ".join(f"{count:,} {kind}{'' if count == 1 else 's'}" for kind, count in result.counts.items())
