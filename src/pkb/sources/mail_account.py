"""The part of the protocol of sources that only mail servers have."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from pkb.sources.base import File, Source
from pkb.sources.budget import Budget


class MailAccount(Source):
    """Its files are messages, which never change. Each request may be held against the user."""

    budget: Budget

    @abstractmethod
    def checkpoint(self) -> str:
        """Where the listings so far have got to, for `resume`."""

    @abstractmethod
    def resume(self, files: Iterable[File], checkpoint: str | None) -> None:
        """Take over from another process's listing, so that the next asks only for what is new."""

    @abstractmethod
    def message_ids(self, paths: Sequence[str]) -> dict[str, str]:
        """Without downloading the messages. One that has none is left out."""
