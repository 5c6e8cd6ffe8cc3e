"""The names and links of the files that a draft has staged, kept up as it grows, so that no question visits all."""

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


class Parsed(NamedTuple):
    links: list[WrittenLink]
    """With a note's links to itself."""
    urls: list[WrittenUrl]
    web_hosts: set[str]


class StagedLinks:
    """Its look-ups may also give a file as it was staged earlier, so the caller checks what it is given."""

    def __init__(self, text_of: Callable[[str], str]) -> None:
        self.presence: dict[str, bool] = {}
        """Whether each staged path will hold a file."""
        self._text_of = text_of
        self._named: dict[str, set[str]] = defaultdict(set)
        self._called: dict[str, set[str]] = defaultdict(set)
        self._linking: dict[str, set[str]] = defaultdict(set)
        self._parsed: dict[str, Parsed] = {}
        self._unparsed: set[str] = set()
        self._unnamed_pages: set[str] = set()
        self._lock = RLock()

    def stage(self, path: str, *, exists: bool) -> None:
        with self._lock:
            self.unstage(path)
            self.presence[path] = exists
            self._named[name_key(path)].add(path)
            if exists and holds_links(path):
                self._unparsed.add(path)
            if exists and logseq.is_page(path):
                self._unnamed_pages.add(path)

    def unstage(self, path: str) -> None:
        with self._lock:
            self.presence.pop(path, None)
            self._parsed.pop(path, None)
            self._unparsed.discard(path)
            self._unnamed_pages.discard(path)

    def named(self, key: str) -> set[str]:
        """The paths with this `name_key`."""
        return set(self._named.get(key, ()))

    def called(self, name: str) -> set[str]:
        """The pages of Logseq that have this folded title or alias."""
        with self._lock:
            for path in self._unnamed_pages:
                for given in logseq.given_names(self._text_of(path)):
                    self._called[fold_name(given)].add(path)
            self._unnamed_pages.clear()
            return set(self._called.get(name, ()))

    def linking(self, keys: Iterable[str], but: Container[str] = ()) -> set[str]:
        """The files with a link that has one of these `name_key`s, `url_key`s or hosts. None in `but` is parsed."""
        with self._lock:
            for path in [path for path in self._unparsed if path not in but]:
                self.parsed(path)
            return {path for key in keys for path in self._linking.get(key, ()) if path not in but}

    def parsed(self, path: str) -> Parsed:
        with self._lock:
            if path in self._unparsed:
                parsed = self._parsed[path] = _parse(path, self._text_of(path))
                self._unparsed.remove(path)
                names = [name_key(link.target) for link in parsed.links]
                for key in (*names, *(url_key(url) for _, url in parsed.urls), *parsed.web_hosts):
                    self._linking[key].add(path)
            return self._parsed.get(path) or Parsed([], [], set())


def _parse(path: str, text: str) -> Parsed:
    citing = text if is_markdown(path) else ""
    return Parsed(written_links(path, text), item_urls(citing), web_hosts(citing))
