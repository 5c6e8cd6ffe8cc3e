"""Indexes the names and links of the files that a draft has staged, so that no look-up has to visit them all."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from threading import RLock
from typing import NamedTuple

from pkb.formats.linking import holds_links, written_links
from pkb.formats.names import fold_name, name_key
from pkb.formats.note import logseq
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import is_markdown
from pkb.formats.note.urls import WrittenUrl, item_urls, url_key, web_hosts


class ParsedLinks(NamedTuple):
    links: list[WrittenLink]
    """Includes a note's links to itself."""
    urls: list[WrittenUrl]
    web_hosts: set[str]


class StagedLinks:
    """Files are parsed only when a look-up needs them.

    Entries are never removed from the look-up tables. A result may thus reflect an earlier staged version of a file,
    and the caller must check it.
    """

    def __init__(self, text_of: Callable[[str], str]) -> None:
        self.presence: dict[str, bool] = {}
        """Whether each staged path will hold a file."""
        self._text_of = text_of
        self._named: dict[str, set[str]] = defaultdict(set)
        self._called: dict[str, set[str]] = defaultdict(set)
        self._linking: dict[str, set[str]] = defaultdict(set)
        self._parsed: dict[str, ParsedLinks] = {}
        self._unparsed: set[str] = set()
        self._pages_to_name: set[str] = set()
        self._lock = RLock()

    def stage(self, path: str, *, exists: bool) -> None:
        with self._lock:
            self.unstage(path)
            self.presence[path] = exists
            self._named[name_key(path)].add(path)
            if exists and holds_links(path):
                self._unparsed.add(path)
            if exists and logseq.is_page(path):
                self._pages_to_name.add(path)

    def unstage(self, path: str) -> None:
        with self._lock:
            self.presence.pop(path, None)
            self._parsed.pop(path, None)
            self._unparsed.discard(path)
            self._pages_to_name.discard(path)

    def named(self, key: str) -> set[str]:
        """Returns the paths with this `name_key`."""
        return set(self._named.get(key, ()))

    def pages_called(self, name: str) -> set[str]:
        """Returns the Logseq pages that have this folded title or alias."""
        with self._lock:
            for path in self._pages_to_name:
                for given in logseq.given_names(self._text_of(path)):
                    self._called[fold_name(given)].add(path)
            self._pages_to_name.clear()
            return set(self._called.get(name, ()))

    def linking(self, keys: Iterable[str], but: Container[str] = ()) -> set[str]:
        """Returns the files with a link that has one of these `name_key`s, `url_key`s or hosts.

        The files in `but` are neither parsed nor returned.
        """
        with self._lock:
            for path in [path for path in self._unparsed if path not in but]:
                self.parsed(path)
            return {path for key in keys for path in self._linking.get(key, ()) if path not in but}

    def parsed(self, path: str) -> ParsedLinks:
        with self._lock:
            if path in self._unparsed:
                parsed = _parse(path, self._text_of(path))
                self._parsed[path] = parsed
                self._unparsed.remove(path)
                names = [name_key(link.target) for link in parsed.links]
                urls = [url_key(url) for _, url in parsed.urls]
                for key in (*names, *urls, *parsed.web_hosts):
                    self._linking[key].add(path)
            return self._parsed.get(path) or ParsedLinks([], [], set())


def _parse(path: str, text: str) -> ParsedLinks:
    citing = text if is_markdown(path) else ""
    return ParsedLinks(written_links(path, text), item_urls(citing), web_hosts(citing))
