"""Renames a heading, and the links and embeds that lead to it."""

import re
from collections.abc import Sequence
from functools import partial

from pkb.changes.draft import Draft
from pkb.changes.references.backlinks import find_backlinks, skip_canvas_on_error
from pkb.changes.references.rewriter import Rewriter, Rewritten
from pkb.changes.references.stale_mentions import warn_about_heading
from pkb.changes.renaming.fragments import FragmentChange
from pkb.errors import Conflict, InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.linking import written_links
from pkb.formats.note.heading_titles import title_of, title_span, with_titles
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import Note
from pkb.formats.note.sections import find_section, heading_link_key, headings_named
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.formats.text import decode, line_number
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph
from pkb.sources.obsidian import is_vault
from pkb.state.change_log import Rename

_LEVEL_MARKS = re.compile(r"#{1,6}\s")


def rename_heading(draft: Draft, index: Index, path: str, old: str, new: str) -> Rewritten:
    note = Note(path, decode(draft.read(path) or b"", draft.store.settings.encoding).text)
    number = _heading_index(note, old)
    heading = note.structure.headings[number]
    if not heading.text:
        raise InvalidInput("That heading has no text to rename. Give it one with `edit`.")
    title = _new_title(heading, old, new)
    if title == title_of(heading.text):
        return Rewritten([])
    _check_unique(note, number, title)
    renamed = _retitled(note, number, title)
    change = FragmentChange(note, renamed, number, prefers_slugs=not is_vault(draft.store))

    rewriter = Rewriter(draft, index, "renamed")
    graph = index.link_graph(draft.store, draft)
    linking = find_backlinks(rewriter, graph, graph.keys_of([path]), staged=draft)
    relink = partial(_relinked, change, graph, path)
    rewriter.rewrite(path, lambda _: relink(path, renamed.text))
    for other, links in sorted(linking.items()):
        if other != path and any(change.affects(link.fragment, link.style) for link in links):
            with skip_canvas_on_error(rewriter, other):
                rewriter.rewrite(other, partial(relink, other))
    warn_about_heading(rewriter, path, title_of(heading.text))
    draft.renames.append(Rename("heading", title_of(heading.text), title, path))
    return rewriter.result()


def _heading_index(note: Note, name: str) -> int:
    headings = note.structure.headings
    found = headings_named(with_titles(headings), name) or headings_named(headings, name)
    if len(found) > 1:
        raise InvalidInput(
            f"{len(found)} headings of {note.path!r} are called {name!r}, at {_line_numbers(note, found)}. "
            "Name one as Parent#Child, or tell them apart with `edit` first. Nothing was changed."
        )
    return found[0] if found else headings.index(find_section(headings, name, len(note.text)).heading)


def _new_title(heading: Heading, old: str, new: str) -> str:
    """Returns the title in `new`, which may repeat what stays: the parents in `old`, the level's `#`s, and an id."""
    if new.strip() and new.splitlines() != [new]:
        raise InvalidInput("A heading is one line, and `new` holds a line break.")
    title = new.strip().removeprefix(f"{'#' * heading.level} ")
    if "#" not in title_of(heading.text):
        parents, mark, _ = title_of(old).lstrip("# ").rpartition("#")
        title = title.removeprefix(parents + mark)
    before, _, after = heading.text.rpartition(title_of(heading.text))
    title = title.removeprefix(before).removesuffix(after).strip()
    if not title:
        raise InvalidInput("`new` is empty. To remove a heading, use `edit`.")
    if _LEVEL_MARKS.match(title):
        raise InvalidInput("A heading keeps its level. Give `new` without the #s.")
    if printable(title) != title:
        raise InvalidInput("`new` holds a control character. Leave it out.")
    return title


def _check_unique(note: Note, number: int, title: str) -> None:
    """Refuses a title that another heading has. A heading that shares its title already may change letter case."""
    linked = [heading_link_key(heading.text) for heading in with_titles(note.structure.headings)]
    namesakes = [other for other, name in enumerate(linked) if name == heading_link_key(title)]
    if namesakes and number not in namesakes:
        raise Conflict(
            f"A link could not tell {title!r} from the heading at {_line_numbers(note, namesakes)} of {note.path!r}. "
            "Choose another. Nothing was changed."
        )


def _retitled(note: Note, number: int, title: str) -> Note:
    """Returns the note with the new title, after checking that Markdown reads its headings as intended."""
    headings = note.structure.headings
    replacement = Replacement(*title_span(note.text, headings[number]), title)
    result = Note(note.path, apply_replacements(note.text, [replacement]))
    expected = _outline(note)
    expected[number] = headings[number].level, title
    if _outline(result) != expected:
        raise InvalidInput(f"Markdown would not read {title!r} as that heading's text. Choose another.")
    return result


def _relinked(change: FragmentChange, graph: LinkGraph, note: str, path: str, text: str) -> str:
    """Returns the text of the file at `path`, with its links to `note` rewritten."""
    links = written_links(path, text)
    to_note = []
    for link in links:
        found = graph.resolve(link.target, link.style, path) if link.target else None
        if (found and found.path == note) or (path == note and not link.target):
            to_note.append(link)
    return change.rewritten(path, text, links, to_note)


def _outline(note: Note) -> list[tuple[int, str]]:
    return [(heading.level, heading.text) for heading in with_titles(note.structure.headings)]


def _line_numbers(note: Note, numbers: Sequence[int]) -> str:
    lines = [str(line_number(note.text, note.structure.headings[number].start)) for number in numbers]
    return f"line {lines[0]}" if len(lines) == 1 else f"lines {', '.join(lines[:-1])} and {lines[-1]}"
