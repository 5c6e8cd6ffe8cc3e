"""The part of a change log that holds what other programs did. Unlike pkb's own changes, these can grow."""

from collections.abc import Sequence

from pkb.state.history import OUTSIDE, ChangeLog, LogEntry, Step, Trace

_RECENT = 100
_SIZE = "coalesce(length(before), 0) + coalesce(length(after), 0)"


class OutsideLog(ChangeLog):
    def add_outside(self, steps: Sequence[Step], *, is_bulk: bool) -> LogEntry:
        return self._insert(OUTSIDE, "", "applied", steps, {"is_bulk": is_bulk})

    def recent_outside(self) -> list[LogEntry]:
        return self._entries(f"operation = '{OUTSIDE}' ORDER BY number DESC LIMIT {_RECENT}")

    def traces_from(self, number: int) -> list[Trace]:
        """Of all changes, pkb's own too."""
        return self._traces("change >= ?", number)

    def outside_traces(self) -> list[Trace]:
        return self._traces(f"operation = '{OUTSIDE}'")

    def append(self, number: int, steps: Sequence[Step]) -> None:
        [(last,)] = self._database.run("SELECT max(position) FROM steps WHERE change = ?", [number])
        self._insert_steps(number, steps, start=last + 1)
        self._amend(number, grown=self.now())

    def replace(self, trace: Trace, step: Step) -> None:
        """A step that changes nothing is dropped, and so is a change that is left without steps."""
        if step.before == step.after:
            self.drop([trace])
            return
        self._database.run("DELETE FROM steps WHERE change = ? AND position = ?", [trace.change, trace.position])
        self._insert_steps(trace.change, [step], start=trace.position)
        self._amend(trace.change, grown=self.now())

    def close(self, number: int) -> None:
        """It takes in no more."""
        with self._database.transaction():
            self._amend(number, is_closed=True)

    def expire_outside(self) -> None:
        self._clock.tick()
        self._discard_where(f"operation = '{OUTSIDE}' AND time < ?", self._oldest_outside())

    def discard_outside(self) -> None:
        self._discard_where(f"operation = '{OUTSIDE}'")

    def shrink_outside(self, room: float) -> None:
        """Drop the oldest changes grown the rest takes no more bytes. The newest stays, however large."""
        sizes = self._database.run(
            f"SELECT number, sum({_SIZE}) FROM changes JOIN steps ON change = number"
            f" WHERE store = ? AND operation = '{OUTSIDE}' GROUP BY number ORDER BY number",
            [self._store],
        )
        total = sum(size for _, size in sizes)
        for number, size in sizes[:-1]:
            if total <= room:
                return
            self.discard(number)
            total -= size
