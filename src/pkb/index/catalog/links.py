"""Stores the links of notes, each with the file that it leads to, and resolves them again when files come or go."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

from pkb.formats.names import fold_name, name_key
from pkb.formats.note.links import Style, WrittenLink
from pkb.formats.note.resolving import LinkResolver
from pkb.formats.text import line_numbers
from pkb.index.catalog.citations import StoredCitations
from pkb.index.catalog.files import Files
from pkb.index.catalog.records import NewItem, NewLink, StoredLink, to_json
from pkb.index.catalog.schema import IN_LIST, checksum, checksums
from pkb.state.database import Sqlite

_WITH_KEYS = f"links CROSS JOIN files ON file = note WHERE key {IN_LIST} AND source = ?"


class NoteLinks:
    def __init__(self, database: Sqlite) -> None:
        self.citations = StoredCitations(database)
        self._run = database.run

    def of_note(self, source: str, path: str) -> list[StoredLink]:
        notes = self._select("files JOIN links ON note = file WHERE source = ? AND path = ?", [source, path])
        return notes.get(path, [])

    def to_names(self, source: str, keys: Collection[str]) -> dict[str, list[StoredLink]]:
        """Returns, by note, the links whose target has one of these `name_key`s, and a few of equal checksum."""
        return self._select(_WITH_KEYS, [checksums(keys), source])

    def with_fragments(self, source: str, keys: Collection[str]) -> dict[str, list[StoredLink]]:
        """Like `to_names`, but only for targets that the note links to with a heading or block."""
        return self._select(f"{_WITH_KEYS} AND fragments NOT NULL", [checksums(keys), source])

    def all_with_fragments(self, source: str) -> dict[str, list[StoredLink]]:
        """Leaves out links that are sure to lead to no file. A wikilink may reach a page by its alias."""
        may_arrive = "(leads_to NOT NULL OR style = 'wiki')"
        where = f"fragments NOT NULL AND {may_arrive} AND source = ?"
        return self._select(f"links CROSS JOIN files ON file = note WHERE {where}", [source])

    def missing_anchors(self, source: str) -> list[tuple[str, str]]:
        """Returns the note's path and the fragment of each link to a missing place in the same note."""
        sql = "SELECT path, fragment FROM missing_anchors CROSS JOIN files ON file = note WHERE source = ?"
        return self._run(sql, [source])

    def missing_anchors_of(self, source: str, path: str) -> list[str]:
        sql = "SELECT fragment FROM files CROSS JOIN missing_anchors ON note = file WHERE source = ? AND path = ?"
        return [fragment for (fragment,) in self._run(sql, [source, path])]

    def broken(self, source: str) -> list[tuple[str, str, Style]]:
        """Returns the note's path, the target and the style of each link that leads to no file of that name."""
        sql = "SELECT path, target, style FROM files CROSS JOIN links ON note = file"
        return self._run(f"{sql} WHERE source = ? AND leads_to IS NULL ORDER BY path, first", [source])

    def notes_called(self, source: str, name: str) -> list[str]:
        """Returns the paths of the notes that have `name` as a title or an alias."""
        sql = "SELECT path FROM names CROSS JOIN items USING (item) CROSS JOIN files USING (file)"
        where = "key = ? AND items.source = ? AND kind = 'note'"
        return [path for (path,) in self._run(f"{sql} WHERE {where}", [fold_name(name), source])]

    def unlinked(self, source: str, but_from: Collection[str]) -> list[str]:
        """Returns the files that no other note links to. The links of the notes in `but_from` do not count."""
        ignored = f"SELECT file FROM files WHERE path {IN_LIST} AND source = ?2"
        linked = f"SELECT leads_to FROM links WHERE leads_to != note AND note NOT IN ({ignored})"
        sql = f"SELECT path FROM files WHERE file NOT IN ({linked}) AND source = ?2 AND name NOT NULL"
        return [path for (path,) in self._run(sql, [json.dumps(list(but_from)), source])]

    def _select(self, rest: str, parameters: Sequence[Any]) -> dict[str, list[StoredLink]]:
        found: dict[str, list[StoredLink]] = defaultdict(list)
        rows = self._run(f"SELECT path, target, style, first, later, fragments FROM {rest}", parameters)
        for path, target, style, first, later, fragments in rows:
            names = json.loads(fragments) if fragments else repeat("")
            places = zip(link_offsets(first, later), names, strict=False)
            found[path] += [StoredLink(target, style, offset, fragment) for offset, fragment in places]
        return {path: sorted(links, key=attrgetter("offset")) for path, links in found.items()}


class LinkRecorder:
    """Writes the links of one source. It caches names, so a new one is needed after a file has come or gone."""

    def __init__(self, database: Sqlite, source: str) -> None:
        self._database = database
        self._files = Files(database)
        self._citations = StoredCitations(database)
        self._source = source
        self._numbers: dict[str, int] = {}
        self._resolver = LinkResolver(self._files_named)

    def add(self, note: int, path: str, item: NewItem) -> None:
        rows = [
            (note, first, later, lines, embeds, target, style, key, self._leads_to(target, style, path), fragments)
            for target, style, key, first, later, lines, embeds, fragments in item.links
        ]
        if rows:
            self._database.run_many("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        for fragment in item.missing_anchors:
            self._database.run("INSERT OR IGNORE INTO missing_anchors VALUES (?, ?)", [note, fragment])
        self._citations.add(note, item.citations)

    def resolve_again(self, paths: Iterable[str]) -> None:
        """Resolves the links that these files, which have come or gone, may have won or lost."""
        sql = f"SELECT note, first, target, style, path FROM {_WITH_KEYS}"
        links = self._database.run(sql, [checksums(map(name_key, paths)), self._source])
        rows = [(self._leads_to(target, style, path), note, first) for note, first, target, style, path in links]
        self._database.run_many("UPDATE links SET leads_to = ? WHERE note = ? AND first = ?", rows)

    def _leads_to(self, target: str, style: str, note: str) -> int | None:
        found = self._resolver.resolve(target, style, note)
        return self._numbers[found.path] if found else None

    def _files_named(self, key: str) -> Iterable[str]:
        named = self._files.named(self._source, key)
        self._numbers |= named
        return named


def link_offsets(first: int, later: str) -> tuple[int, ...]:
    """Unpacks the offsets of a `NewLink`."""
    return first, *map(int, later.split())


def new_links(written: Sequence[WrittenLink], text: str) -> list[NewLink]:
    """Groups a note's links by target and style, and leaves out its links to itself."""
    written = [link for link in written if link.target]
    lines = line_numbers(text, [link.start for link in written])
    alike: dict[tuple[str, Style], list[WrittenLink]] = defaultdict(list)
    for link in written:
        alike[link.target, link.style].append(link)
    return [_new_link(links, lines) for links in alike.values()]


def _new_link(alike: Sequence[WrittenLink], lines: Mapping[int, int]) -> NewLink:
    first = alike[0]
    key = checksum(name_key(first.target))
    if len(alike) == 1 and not first.fragment:  # Most links are such, and a first index has very many.
        return NewLink(first.target, first.style, key, first.start, "", lines[first.start], first.is_embed, None)
    later = " ".join([str(link.start) for link in alike[1:]])
    on_lines = to_json([lines[link.start] for link in alike]) if later else lines[first.start]
    embeds = sum([link.is_embed for link in alike])
    names = [link.fragment.name if link.fragment else "" for link in alike]
    fragments = to_json(names) if any(names) else None
    return NewLink(first.target, first.style, key, first.start, later, on_lines, embeds, fragments)
