"""The interface of a source that is an account on a mail server."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from pkb.sources.base import File, Source
from pkb.sources.budget import DownloadBudget


class MailAccount(Source):
    """A source whose files are messages, which never change.

    Providers limit how much an account may ask for, so its methods help callers to make few requests.
    """

    budget: DownloadBudget

    @abstractmethod
    def checkpoint(self) -> str:
        """Returns how far the listings have got, as text to store for `resume`."""

    @abstractmethod
    def resume(self, files: Iterable[File], checkpoint: str | None) -> None:
        """Takes over the listing that another process stored, so that the next one asks only for what is new."""

    @abstractmethod
    def message_ids(self, paths: Sequence[str]) -> dict[str, str]:
        """Returns each path's Message-ID without downloading the message. A message that has none is left out."""
