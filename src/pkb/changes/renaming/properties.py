"""Renames a property: its key in frontmatter and in inline fields, and never a byte of its value."""

import re
from functools import partial

import yaml

from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.references.bases import MAY_DIFFER
from pkb.changes.references.rewriter import Rewriter, Rewritten, query_catalog, whole_word_pattern
from pkb.changes.renaming.common import NameUses, not_found, notes_to_search, rewrite_note, update_queries
from pkb.errors import Conflict, InvalidInput
from pkb.formats.base.references import Reference, Role
from pkb.formats.names import fold_name
from pkb.formats.note.frontmatter import scalar_text
from pkb.formats.note.note import Note
from pkb.formats.note.yaml_source import YamlSource
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.formats.text import line_number
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.index import Index
from pkb.sources.obsidian import property_types
from pkb.state.change_log import Rename

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_HAS_NEW_NAME = "The bases in {} already used the new name, which there now means this property too."
_OTHER_MEANING = (
    "One of the names has a meaning of its own, so {} now have other tags, aliases, titles, dates or tasks."
)
_MERGED = "The new name was already that of a property in {}. The two are now one."
_IN_TYPES = "Its type is still under the old name in .obsidian/types.json. Choose it again in Obsidian."


def rename_property(draft: Draft, index: Index, only_note: str | None, old: str, new: str) -> Rewritten:
    """Renames the property in the whole source, or in the note `only_note`. Raises `NotFound` if no note has it."""
    old, new = old.strip(), new.strip()
    _check_names(old, new)
    rewriter = Rewriter(draft, index, "renamed")
    rename = _PropertyRename(rewriter, old, new)
    notes = [only_note] if only_note else notes_to_search(rewriter, partial(_notes_with, {old, new}))
    for path in notes:
        rewrite_note(rewriter, path, rename.in_note, _key_pattern(old))
    if rename.clashes:
        raise Conflict(
            f"Nothing was renamed, because a note would have {new!r} twice: see {listed(rename.clashes)}. "
            "Delete or rename one of the two there first."
        )
    if not rename.is_found:
        raise not_found(rewriter, only_note, f"the property {old!r}")
    draft.renames.append(Rename("property", old, new, only_note))
    if only_note:
        return rewriter.result()
    in_query = whole_word_pattern(old, "-".join(old.split()))  # Dataview has `Due date` as `due-date`.
    update_queries(rewriter, rename, in_query, in_search=re.compile(rf'\["?{re.escape(old)}"?[:\]]', re.IGNORECASE))
    typed = set(map(fold_name, property_types(draft.store)))
    return rewriter.result(_IN_TYPES if fold_name(old) in typed and fold_name(new) not in typed else None)


def has_property(index: Index, source: str, name: str) -> bool:
    """Whether the catalog knows of a note in that source with this property."""
    return bool(query_catalog(index, source, partial(_notes_with, {name.strip()})))


def warn_about_property(rewriter: Rewriter, name: str, restored: str) -> None:
    """Warns about each file that still uses the property `name`, after an undo has put `restored` in its place."""
    folded = fold_name(name)
    if folded == fold_name(restored):
        return
    uses = NameUses(
        f"the property {name!r}",
        is_in_note=lambda note: folded in map(fold_name, _property_names(note)),
        is_in_base=lambda reference: reference.role is Role.PROPERTY and fold_name(reference.name) == folded,
    )
    uses.warn(rewriter, partial(_notes_with, {name}), whole_word_pattern(name))


def _property_names(note: Note) -> set[str]:
    return {*note.frontmatter.properties, *(field.key for field in note.fields)}


class _PropertyRename:
    """Renames the property in each note that it is given. It is also the `NameChange` for bases."""

    def __init__(self, rewriter: Rewriter, old: str, new: str) -> None:
        self.is_found = False
        self.clashes: list[str] = []
        self._rewriter = rewriter
        self._old = old
        self._new = new
        self._mention = whole_word_pattern(old)

    def in_note(self, note: Note) -> Note:
        keys = _property_names(note)
        if not any(map(self._is_old, keys)):
            if any(map(self._is_new, keys)):
                self._rewriter.warn(_MERGED, note.path)
            return note
        self.is_found = True
        offset = self._clash_offset(note)
        if offset is not None:
            self.clashes.append(f"{self._rewriter.id_of(note.path)}, line {line_number(note.text, offset)}")
            return note
        result = Note(note.path, apply_replacements(note.text, self._replacements(note)))
        self._check(note, result)
        if _derived_values(result) != _derived_values(note):
            self._rewriter.warn(_OTHER_MEANING, note.path)
        return result

    def new_name(self, reference: Reference) -> str:
        return self._renamed(reference.name) if reference.role is Role.PROPERTY else reference.name

    def warning(self, reference: Reference) -> str | None:
        if reference.role is Role.PROPERTY and self._is_new(reference.name):
            return _HAS_NEW_NAME
        return MAY_DIFFER if reference.role is Role.UNKNOWN and self._mention.search(reference.name) else None

    def _clash_offset(self, note: Note) -> int | None:
        """Returns the offset at which the note has the new name already, or the old one in a second spelling."""
        keys = _keys(note)
        spellings = {scalar_text(key): key for key in keys if self._is_old(scalar_text(key))}
        clashing = [key for key in keys if self._is_new(scalar_text(key))] + list(spellings.values())[1:]
        offsets = [note.frontmatter.offset(key.start_mark) for key in clashing]
        offsets += [field.start for field in note.fields if self._is_new(field.key)]
        return min(offsets, default=None)

    def _replacements(self, note: Note) -> list[Replacement]:
        fields = [field for field in note.fields if self._is_old(field.key)]
        changes = [Replacement(field.start, field.start + len(field.key), self._new) for field in fields]
        source = YamlSource(note.text, note.frontmatter.positions)
        in_flow = bool(note.frontmatter.root and note.frontmatter.root.flow_style)
        for key in _keys(note):
            name = scalar_text(key)
            if self._is_old(name) and name != self._new:
                changes += source.in_source(key, [Replacement(0, len(name), self._new)], in_flow=in_flow)
        return changes

    def _check(self, note: Note, result: Note) -> None:
        expected = {self._renamed(key): value for key, value in note.frontmatter.properties.items()}
        if repr(result.frontmatter.properties) != repr(expected):
            raise InvalidInput("its frontmatter would not be read as it is meant. The key may have a YAML anchor.")
        if [field.key for field in result.fields] != [self._renamed(field.key) for field in note.fields]:
            raise InvalidInput(
                f"an inline field cannot be called {self._new!r}. Use up to 100 letters, digits, spaces and . / - _"
            )

    def _renamed(self, key: str) -> str:
        return self._new if self._is_old(key) else key

    def _is_old(self, key: str) -> bool:
        return fold_name(key) == fold_name(self._old)

    def _is_new(self, key: str) -> bool:
        return fold_name(key) == fold_name(self._new) and not self._is_old(key)


def _check_names(old: str, new: str) -> None:
    if not old or not new:
        raise InvalidInput(f"`{'new' if old else 'old'}` is empty. Name the property.")
    if sign := _CONTROL.search(new):
        raise InvalidInput(f"The name of a property cannot hold {sign[0]!r}. Leave that out.")


def _notes_with(names: set[str], candidates: RenameCandidates, source: str) -> list[str]:
    folded = set(map(fold_name, names))
    return candidates.notes_with_property(source, lambda key: fold_name(key) in folded)


def _key_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"""(?<![^\r\n])[ \t]*+["']?{re.escape(name)}["']?[ \t]*+:""", re.IGNORECASE)


def _keys(note: Note) -> list[yaml.ScalarNode]:
    root = note.frontmatter.root
    return [key for key, _ in root.value if isinstance(key, yaml.ScalarNode)] if root else []


def _derived_values(note: Note) -> object:
    """Returns everything that pkb derives from a note's properties, to tell whether a rename changes any of it."""
    tasks = [task._replace(text="", section=None) for task in note.tasks]
    return note.tags, note.aliases, note.titles[0], note.date, tasks
