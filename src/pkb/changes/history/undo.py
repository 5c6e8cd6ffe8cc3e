"""Plans the undo of a change, wherever its files have moved and whatever else has been edited since."""

import posixpath
from collections.abc import Callable, Iterable
from itertools import takewhile
from operator import attrgetter
from typing import Any, NamedTuple

from pkb.changes.draft import Draft
from pkb.changes.history.file_tracking import track_files
from pkb.changes.history.merging import merge
from pkb.changes.history.reversing import reverse_call
from pkb.changes.moving.moves import check_free
from pkb.changes.notices import ONLY_NOTES_ARE_KEPT, listed
from pkb.errors import Conflict, Forbidden, InvalidInput, PkbError
from pkb.formats.names import fold_name, with_parents
from pkb.formats.note.frontmatter import read_frontmatter, scalar_text
from pkb.formats.text import decode
from pkb.formats.vault_files import is_vault_text, is_well_formed
from pkb.notices import join_notices
from pkb.state.change_log import ChangeLog, LogEntry, Step, StepHeader

_MOST_REASONS = 3
_MOST_OBSTACLES = 10
_MOST_LATER_CHANGES = 5


class Restored(NamedTuple):
    merged: dict[str, bool]
    """For each restored path, whether the file may hold later edits, as one that is only moved back may."""
    moved_from: dict[str, str]
    """For each file that is moved back, where it was before the undo."""
    notice: str | None


class Obstacle(NamedTuple):
    """A file that cannot be restored, and the reason."""

    path: str
    """Where the file is now, or was last."""
    error: PkbError


def undo(draft: Draft, log: ChangeLog, entry: LogEntry, id_of: Callable[[str], str]) -> Restored:
    """Stages the reverse of a change.

    A change of pkb's is undone completely or not at all. The files of an outside change only happened to change
    together, so there one obstacle does not stop the others from being restored.
    """
    _check_undoable(draft, log, entry)
    steps = _steps_to_undo(draft, log, entry)
    merged, obstacles = _stage_reversal(draft, log, entry, steps)
    if obstacles and (not entry.is_outside or len(obstacles) == len(steps)):
        raise _refusal(log, entry, steps, obstacles, reverse_call(draft.store, log, entry, id_of))
    draft.vacated += entry.created
    if obstacles:
        draft.left_alone[str(entry.number)] = sorted(obstacles)
    else:
        draft.undoes.append(entry.number)
    unkept_notice = _unkept_files_notice(draft, log.headers(entry.number), merged) if entry.is_outside else None
    moved_from = {step.origin: step.path for step in steps if step.origin and step.origin in merged}
    partial_notice = _partial_undo_notice(obstacles) if obstacles else None
    return Restored(merged, moved_from, join_notices(partial_notice, unkept_notice))


def obstacles_to(draft: Draft, log: ChangeLog, entry: LogEntry) -> list[Obstacle]:
    """Returns every obstacle that an undo would meet now. It uses `draft` as scratch, so do not commit that."""
    if entry.undone:
        return []
    _, obstacles = _stage_reversal(draft, log, entry, _steps_to_undo(draft, log, entry))
    return sorted(obstacles.values(), key=attrgetter("path"))


def _stage_reversal(
    draft: Draft, log: ChangeLog, entry: LogEntry, steps: list[Step]
) -> tuple[dict[str, bool], dict[str, Obstacle]]:
    """Stages the reverse of each step. Returns `Restored.merged`, and the obstacles by their paths in the change."""
    staged = draft.moves()
    stored_at, replaced = track_files(log, entry.number, steps)
    now = {path: staged.get(stored, stored) for path, stored in stored_at.items()}
    moves_several_files = len([step for step in steps if step.origin]) > 1
    merged: dict[str, bool] = {}
    obstacles: dict[str, Obstacle] = {}
    for step in reversed(steps):
        path = now[step.path]
        try:
            if step.path in replaced:
                _check_same_file(draft, path, step)
            if entry.is_outside:
                _check_folders(draft, step.origin or path)
            if step.origin:
                if moves_several_files:
                    _check_not_moved_again(draft, path, step)
                _move_back(draft, path, step.origin)
                merged[step.origin] = merged.pop(path, True)
            else:
                merged[path] = _restore(draft, path, step)
        except (Conflict, Forbidden) as error:
            obstacles.setdefault(step.path, Obstacle(path, error))
    return merged, obstacles


def _steps_to_undo(draft: Draft, log: ChangeLog, entry: LogEntry) -> list[Step]:
    """Returns the steps that were applied. If the change was undone in part, returns those that are left."""
    steps = [step for step in log.steps(entry.number).values() if step.path not in entry.conflicts]
    if not entry.is_outside:
        return steps
    later = takewhile(lambda other: other.number > entry.number, log.newest_first())
    for left_alone in (draft.left_alone, *(other.left_alone for other in later if not other.undone)):
        if str(entry.number) in left_alone:
            paths = set(left_alone[str(entry.number)])
            return [step for step in steps if step.path in paths]
    return steps


def _check_folders(draft: Draft, path: str) -> None:
    """Raises `Conflict` if one of the folders above `path` has become a symlink or a file."""
    parent = posixpath.dirname(path)
    if parent and fold_name(draft.spelling(parent)) != fold_name(parent):
        raise Conflict(f"a folder of {path!r} is a symlink now.")
    for folder in with_parents(parent):
        if draft.exists(folder):
            raise Conflict(f"a file is called {folder!r} now.")


def _unkept_files_notice(draft: Draft, headers: list[StepHeader], restored: Iterable[str]) -> str | None:
    """Returns a notice if the outside change may have also taken files of which pkb has no copy."""
    gone = draft.store.missing_folders(restored)
    outermost = sorted(f"{folder}/" for folder in gone if posixpath.dirname(folder) not in gone)
    if outermost:
        return f"Only notes, canvases and bases come back to {listed(outermost)}. Any other files there were not kept."
    has_deletion = any(header.deletes and not header.origin for header in headers)
    if has_deletion or len({header.path for header in headers}) > 1:
        return f"{ONLY_NOTES_ARE_KEPT} `links` without an id shows the links to any that are gone."
    return None


def _check_undoable(draft: Draft, log: ChangeLog, entry: LogEntry) -> None:
    name = log.name(entry.number)
    if entry.undone or entry.number in draft.undoes:
        undoing = (f"change {log.name(later.number)}" for later in log.newest_first() if entry.number in later.undoes)
        raise Conflict(f"Change {name} has been undone already. To have it back, undo {next(undoing, 'that')}.")
    if entry.purged and not entry.is_outside:
        raise Conflict(f"Change {name} cannot be undone: the history of a file that it moved was purged.")


def _refusal(
    log: ChangeLog, entry: LogEntry, steps: list[Step], obstacles: dict[str, Obstacle], reverse: str | None
) -> PkbError:
    """Returns an error that names the files in the way, the later changes to them, and the ways forward."""
    origins = {step.path: step.origin for step in steps if step.origin}
    sentences = [f"Change {log.name(entry.number)} cannot be undone, so nothing was changed:"]
    for path in sorted(obstacles)[:_MOST_OBSTACLES]:
        obstacle = obstacles[path]
        sentences.append(str(obstacle.error))
        if isinstance(obstacle.error, Conflict):
            sentences.append(_later_changes(log, entry, {obstacle.path, origins.get(path, obstacle.path)}))
    if len(obstacles) > _MOST_OBSTACLES:
        sentences.append(f"More files are in the way: {len(obstacles):,} in all.")
    if any(isinstance(obstacle.error, Forbidden) for obstacle in obstacles.values()):
        return Forbidden(join_notices(*sentences))
    if reverse:
        sentences.append(f"To go back and keep the later edits, call {reverse}.")
        if entry.operation == "rename":
            sentences.append("That also renames any use that the new name had before.")
    sentences.append(
        "An undo needs the later changes undone first (`history` with `outside` lists all). "
        "Or restore the text from this one's diff."
    )
    return Conflict(join_notices(*sentences))


def _later_changes(log: ChangeLog, entry: LogEntry, paths: set[str]) -> str:
    """Names the changes to these files that came after `entry` and are still in effect, the newest first."""
    numbers = {header.change for path in paths for header in log.file_history(path) if header.change > entry.number}
    names = []
    for later in filter(None, map(log.get, sorted(numbers, reverse=True))):
        only_cancels_another = later.operation == "undo" and min(later.undoes, default=0) > entry.number
        if not (later.undone or only_cancels_another):
            names.append(f"{log.name(later.number)} ({later.operation})")
    if len(names) > _MOST_LATER_CHANGES:
        names[_MOST_LATER_CHANGES:] = [f"and {len(names) - _MOST_LATER_CHANGES:,} more"]
    return f"Later changes to it: {', '.join(names)}." if names else ""


def _partial_undo_notice(obstacles: dict[str, Obstacle]) -> str:
    paths = sorted(obstacles)
    reasons = " ".join(str(obstacles[path].error) for path in paths[:_MOST_REASONS])
    return (
        f"The change is undone only in part. It stays in {listed(paths)}: {reasons} "
        "Mend that and undo it again, or read the earlier text with `fetch` and a `version` from `history`."
    )


def _check_same_file(draft: Draft, path: str, step: Step) -> None:
    """Refuses another file that has taken the name, unless it has exactly the bytes from before or after the step."""
    is_deletion = not step.origin and step.after is None
    if not is_deletion and (step.origin or draft.read(path) not in (step.after, step.before)):
        raise Conflict(f"{path!r} has been deleted since, and another file has that name now.")


def _check_not_moved_again(draft: Draft, path: str, step: Step) -> None:
    """Moving a file back also reverts its later moves. That is expected only if the change moved just that file."""
    if path not in (step.path, step.origin) and draft.exists(path):
        raise Conflict(f"{step.path!r} has been moved again since, to {path!r}.")


def _move_back(draft: Draft, path: str, origin: str) -> None:
    if path == origin:
        return
    if not draft.exists(path):
        raise Conflict(f"{path!r} has been deleted or moved since.")
    check_free(draft, path, origin)
    draft.move(path, origin)


def _restore(draft: Draft, path: str, step: Step) -> bool:
    """Stages the content from before the step. Returns whether later edits had to be merged in."""
    current = draft.read(path)
    if current == step.before:
        return False
    if current is None and step.after is not None:
        raise Conflict(f"{path!r} has been deleted or moved since.")
    if current != step.after:
        draft.write(path, _merge_back(path, step, current, draft.store.settings.encoding))
    elif step.before is None:
        draft.delete(path)
    else:
        draft.write(path, step.before, step.attributes)
    return current != step.after


def _merge_back(path: str, step: Step, current: bytes | None, encoding: str | None) -> bytes:
    """Takes the step out of a file that has been edited since, with a three-way merge, or raises `Conflict`."""
    if step.after is None:
        raise Conflict(f"another file is called {path!r} now.")
    if step.before is None or current is None or not is_vault_text(path):
        raise Conflict(f"{path!r} has been edited since.")
    try:
        merged = merge(step.after, current, step.before, encoding)
    except InvalidInput:
        raise Conflict(f"{path!r} has been saved in another encoding since.") from None
    if merged is None or not is_well_formed(path, merged):
        raise Conflict(f"the same lines of {path!r} have been edited since.")
    is_broken = not _is_frontmatter_valid(merged, like=current) and _is_frontmatter_valid(step.before, like=step.after)
    if is_broken or _changes_other_properties(step, current, merged):
        raise Conflict(f"the properties of {path!r} have been edited since, and would be damaged.")
    return merged


def _changes_other_properties(step: Step, current: bytes, merged: bytes) -> bool:
    """Whether the merge changes a property that the step did not touch.

    Lines can merge cleanly and still give the value of a removed property to the property above it.
    """
    before, after = _properties(step.before), _properties(step.after)
    now, result = _properties(current), _properties(merged)
    untouched = [key for key in before if key in after and before[key] == after[key]]
    return bool(now) and any(now.get(key) != result.get(key) for key in untouched)


def _properties(data: bytes | None) -> dict[str, Any]:
    return read_frontmatter(decode(data or b"").text).properties


def _is_frontmatter_valid(data: bytes, like: bytes) -> bool:
    """Whether the frontmatter of `data` is valid and has no key twice. A clean merge of lines can break both.

    It also counts as valid if the frontmatter of `like` was invalid already.
    """
    new = read_frontmatter(decode(data).text)
    old = read_frontmatter(decode(like).text)
    keys = [scalar_text(key) for key, _ in new.root.value] if new.root else []
    return bool(old.problem) or (not new.problem and len(keys) == len(set(keys)))
