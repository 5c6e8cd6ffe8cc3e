"""What a change did to each of its files, and where a file has been moved to."""

from collections.abc import Callable, Iterable

from pkb.model import Effect
from pkb.state.history import ChangeLog, StepHeader


def effects_of(headers: Iterable[StepHeader], id_of: Callable[[str], str]) -> list[Effect]:
    """Returns one effect for each file. A file that was both moved and rewritten counts as moved."""
    effects: dict[str, Effect] = {}
    for header in headers:
        id = id_of(header.path)
        if header.origin:
            effects[id] = Effect(kind="moved", id=id, origin=id_of(header.origin))
        elif id not in effects:
            effects[id] = Effect(kind="created" if header.creates else "deleted" if header.deletes else "edited", id=id)
    return list(effects.values())


def latest_path(log: ChangeLog, path: str) -> str | None:
    """Returns where the last file at `path` has been moved to. None if it was not moved, or has been deleted since."""
    departure = next(reversed(log.departures(path)), None)
    while departure and departure.origin:
        path, since = departure.path, departure.change
        departure = next((later for later in log.departures(path) if later.change > since), None)
        if departure is None:
            return path
    return None
