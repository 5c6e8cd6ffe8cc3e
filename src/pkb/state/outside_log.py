"""The part of a change log that holds other programs' changes. Unlike pkb's own, these can be extended."""

from collections.abc import Sequence

from pkb.state.change_log import OUTSIDE, ChangeLog, LogEntry, Step, StepHeader

_RECENT = 100
_SIZE = "coalesce(length(before), 0) + coalesce(length(after), 0)"


class OutsideLog(ChangeLog):
    def add_outside(self, steps: Sequence[Step], *, is_bulk: bool) -> LogEntry:
        return self._insert(OUTSIDE, "", "applied", steps, {"is_bulk": is_bulk})

    def recent_outside(self) -> list[LogEntry]:
        return self._entries(f"operation = '{OUTSIDE}' ORDER BY number DESC LIMIT {_RECENT}")

    def finished_after(self, number: int) -> list[LogEntry]:
        """Returns pkb's own finished changes after the change `number`, the oldest first."""
        return self._entries(f"number > ? AND operation <> '{OUTSIDE}' AND status <> 'pending' ORDER BY number", number)

    def headers_from(self, number: int) -> list[StepHeader]:
        """Returns the steps of all changes from `number` on, pkb's own included."""
        return self._headers("change >= ?", number)

    def outside_headers(self) -> list[StepHeader]:
        return self._headers(f"operation = '{OUTSIDE}'")

    def append(self, number: int, steps: Sequence[Step]) -> None:
        [(last,)] = self._database.run("SELECT max(position) FROM steps WHERE change = ?", [number])
        self._insert_steps(number, steps, start=last + 1)
        self._update_details(number, grown=self.now())

    def replace(self, header: StepHeader, step: Step) -> None:
        """Replaces a step. One that changes nothing is dropped, and so is a change that is left without steps."""
        if step.before == step.after:
            self.drop([header])
            return
        self._database.run("DELETE FROM steps WHERE change = ? AND position = ?", [header.change, header.position])
        self._insert_steps(header.change, [step], start=header.position)
        self._update_details(header.change, grown=self.now())

    def close(self, number: int) -> None:
        """Marks a change as one that must not be extended any more."""
        with self._database.transaction():
            self._update_details(number, is_closed=True)

    def expire_outside(self) -> None:
        self._clock.tick()
        self._discard_where(f"operation = '{OUTSIDE}' AND time < ?", self._oldest_outside())

    def discard_outside(self) -> None:
        self._discard_where(f"operation = '{OUTSIDE}'")

    def shrink_outside(self, most_bytes: float) -> None:
        """Drops the oldest outside changes until the rest fit in `most_bytes`. The newest stays, however large."""
        sizes = self._database.run(
            f"SELECT number, sum({_SIZE}) FROM changes JOIN steps ON change = number"
            f" WHERE store = ? AND operation = '{OUTSIDE}' GROUP BY number ORDER BY number",
            [self._store],
        )
        total = sum(size for _, size in sizes)
        for number, size in sizes[:-1]:
            if total <= most_bytes:
                return
            self.discard(number)
            total -= size
