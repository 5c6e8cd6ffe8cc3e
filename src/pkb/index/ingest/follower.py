"""What the scheduler needs of an index that is derived from the catalog."""

from typing import Protocol


class Follower(Protocol):
    """It remembers the number of the last change that it holds, so a crash at any point mends itself."""

    def is_due(self) -> bool:
        """Whether there are changes that it should take in now."""

    def catch_up(self) -> None:
        """Take in the changes after its number. One thread of all processes does so at a time."""

    def stop_idle(self) -> None:
        """Give back the memory of a worker that has nothing more to do."""

    def close(self) -> None: ...
