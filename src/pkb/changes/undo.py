"""Taking a change back, wherever its files have moved and whatever else has been edited since."""

from typing import Any

from pkb.changes.diffs import merge
from pkb.changes.draft import Draft
from pkb.changes.moves import check_free
from pkb.changes.whereabouts import whereabouts
from pkb.errors import Conflict, InvalidInput
from pkb.formats.note.frontmatter import key_text, read_frontmatter
from pkb.formats.note.note import is_markdown
from pkb.formats.text import decode
from pkb.state.history import ChangeLog, LogEntry, Step


def undo(draft: Draft, log: ChangeLog, entry: LogEntry) -> dict[str, bool]:
    """Gives the paths that it restores, and for each whether later edits were merged in."""
    name = log.name(entry.number)
    if entry.undone or entry.number in draft.undoes:
        undoing = (f"change {log.name(later.number)}" for later in log.newest_first() if entry.number in later.undoes)
        raise Conflict(f"Change {name} has been undone already. To have it back, undo {next(undoing, 'that')}.")
    if entry.purged:
        raise Conflict(f"Change {name} cannot be undone: the history of a file that it moved was purged.")
    steps = [step for step in log.steps(entry.number).values() if step.path not in entry.conflicts]
    staged = draft.moves()
    stored_at, replaced = whereabouts(log, entry.number, steps)
    now = {path: staged.get(stored, stored) for path, stored in stored_at.items()}
    merged: dict[str, bool] = {}
    try:
        for step in reversed(steps):
            if step.path in replaced:
                _check_same_file(draft, now[step.path], step)
            if step.origin:
                _move_back(draft, now[step.path], step.origin)
                merged[step.origin] = merged.pop(now[step.path], False)
            else:
                merged[now[step.path]] = _restore(draft, now[step.path], step)
    except Conflict as error:
        raise Conflict(
            f"Change {name} cannot be undone, so nothing was changed: {error} "
            "Undo the later change first, or restore the text from this one's diff in `history`."
        ) from None
    draft.vacated += entry.created
    draft.undoes.append(entry.number)
    return merged


def _check_same_file(draft: Draft, path: str, step: Step) -> None:
    """A namesake is taken for the file only if it has the very bytes that the change left, or found."""
    is_deletion = not step.origin and step.after is None
    if not is_deletion and (step.origin or draft.read(path) not in (step.after, step.before)):
        raise Conflict(f"{path!r} has been deleted since, and another file has that name now.")


def _move_back(draft: Draft, path: str, origin: str) -> None:
    if path == origin:
        return
    if not draft.exists(path):
        raise Conflict(f"{path!r} has been deleted or moved since.")
    check_free(draft, path, origin)
    draft.move(path, origin)


def _restore(draft: Draft, path: str, step: Step) -> bool:
    current = draft.read(path)
    if current == step.before:
        return False
    if current is None and step.after is not None:
        raise Conflict(f"{path!r} has been deleted or moved since.")
    if current != step.after:
        draft.write(path, _merged(path, step, current, draft.store.settings.encoding))
    elif step.before is None:
        draft.delete(path)
    else:
        draft.write(path, step.before, step.attributes)
    return current != step.after


def _merged(path: str, step: Step, current: bytes | None, encoding: str | None) -> bytes:
    if step.after is None:
        raise Conflict(f"another file is called {path!r} now.")
    if step.before is None or current is None or not is_markdown(path):
        raise Conflict(f"{path!r} has been edited since.")
    try:
        merged = merge(step.after, current, step.before, encoding)
    except InvalidInput:
        raise Conflict(f"{path!r} has been saved in another encoding since.") from None
    if merged is None:
        raise Conflict(f"the same lines of {path!r} have been edited since.")
    is_broken = not _is_sound(merged, like=current) and _is_sound(step.before, like=step.after)
    if is_broken or _spills_over(step, current, merged):
        raise Conflict(f"the properties of {path!r} have been edited since, and would be damaged.")
    return merged


def _spills_over(step: Step, current: bytes, merged: bytes) -> bool:
    """Lines can merge and still give the value of a property that the undo removes to the one above it."""
    before, after = _properties(step.before), _properties(step.after)
    now, result = _properties(current), _properties(merged)
    untouched = [key for key in before if key in after and before[key] == after[key]]
    return bool(now) and any(now.get(key) != result.get(key) for key in untouched)


def _properties(data: bytes | None) -> dict[str, Any]:
    return read_frontmatter(decode(data or b"").text).properties


def _is_sound(data: bytes, like: bytes) -> bool:
    """Lines can merge and still leave frontmatter broken, or with one key twice."""
    new, old = (read_frontmatter(decode(version).text) for version in (data, like))
    keys = [key_text(key) for key, _ in new.root.value] if new.root else []
    return bool(old.problem) or (not new.problem and len(keys) == len(set(keys)))
