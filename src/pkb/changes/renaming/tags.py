"""Renames a tag, together with the tags that are nested in it."""

import re
from functools import partial

from pkb.changes.draft import Draft
from pkb.changes.references.backlinks import skip_canvas_on_error
from pkb.changes.references.bases import MAY_DIFFER
from pkb.changes.references.rewriter import UNREAD, Rewriter, Rewritten, query_catalog, whole_word_pattern
from pkb.changes.renaming.common import NameUses, not_found, notes_to_search, rewrite_note, update_queries
from pkb.changes.renaming.retagging import tag_replacements
from pkb.errors import InvalidInput
from pkb.formats.base.references import Reference, Role
from pkb.formats.documents.canvas_source import is_canvas, text_card_strings
from pkb.formats.names import fold_name
from pkb.formats.note.note import Note
from pkb.formats.note.tags import MAX_TAG_LENGTH, NON_TAG_CHARACTERS, TAG_KEYS
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.formats.vault_files import is_well_formed
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.index import Index
from pkb.sources.obsidian import task_settings
from pkb.state.change_log import Rename

_PLAIN = re.compile(r"(?:[^\W_]|[/-])+")
_FORBIDDEN = re.compile(rf"[{NON_TAG_CHARACTERS}\x00-\x1f\x7f-\x9f]")


def rename_tag(draft: Draft, index: Index, only_note: str | None, old: str, new: str) -> Rewritten:
    """Renames the tag in the whole source, or in the note `only_note`. Raises `NotFound` if no note has it."""
    old, new = _without_hash(old), _without_hash(new)
    _check_names(old, new)
    rewriter = Rewriter(draft, index, "renamed")
    rename = _TagRename(old, new)
    notes = [only_note] if only_note else notes_to_search(rewriter, partial(_notes_with, old))
    for path in notes:
        rewrite_note(rewriter, path, rename.in_note, rename.mention)
    canvases = [] if only_note else rewriter.files(RenameCandidates.bases_and_canvases, is_canvas)
    for path in canvases:
        with skip_canvas_on_error(rewriter, path):
            rewriter.rewrite(path, partial(_in_canvas, rewriter, rename, path))
    if not rename.is_found:
        raise not_found(rewriter, only_note, f"the tag {old!r}")
    draft.renames.append(Rename("tag", old, new, only_note))
    if only_note:
        return rewriter.result()
    update_queries(rewriter, rename, _query_pattern(old), in_search=_query_pattern(old))
    is_task_filter = rename.mention.search(task_settings(draft.store).global_filter)
    return rewriter.result("The global filter of the Tasks plugin still has the old tag." if is_task_filter else None)


def has_tag(index: Index, source: str, name: str) -> bool:
    """Whether the catalog knows of a note in that source with this tag."""
    return bool(query_catalog(index, source, partial(_notes_with, _without_hash(name))))


def warn_about_tag(rewriter: Rewriter, name: str, restored: str) -> None:
    """Warns about each file that still uses the tag `name`, after an undo has put `restored` in its place."""

    def is_left_over(tag: str) -> bool:
        is_restored = _is_within(name, restored) and _is_within(restored, tag)  # As `task/home` is, within `task`.
        return _is_within(name, tag) and not is_restored

    uses = NameUses(
        f"the tag {name!r}",
        is_in_note=lambda note: any(map(is_left_over, note.written_tags)),
        is_in_base=lambda reference: reference.role is Role.TAG and is_left_over(reference.name),
    )
    uses.warn(rewriter, partial(_notes_with, name), _query_pattern(name))


class _TagRename:
    """Renames the tag in each note that it is given. It is also the `NameChange` for bases."""

    def __init__(self, old: str, new: str) -> None:
        self.mention = whole_word_pattern(old)
        self.is_found = False
        self._old = old
        self._new = new

    def in_note(self, note: Note) -> Note:
        return self.checked(note, self.replacements(note))

    def replacements(self, note: Note) -> list[Replacement]:
        if not any(_is_within(self._old, tag) for tag in note.written_tags):
            return []
        self.is_found = True
        return tag_replacements(note, self._renamed)

    def checked(self, note: Note, replacements: list[Replacement]) -> Note:
        """Applies the replacements. Raises unless the result has the intended tags and the same other properties."""
        result = Note(note.path, apply_replacements(note.text, replacements)) if replacements else note
        before, after = note, result
        if self._is_safe_in_text(note):
            before, after = _frontmatter_only(note), _frontmatter_only(result)
        expected = {(self._renamed(tag) or tag).casefold() for tag in before.tags}
        if {tag.casefold() for tag in after.tags} != expected or _other_properties(after) != _other_properties(before):
            raise InvalidInput(
                "it would not be read as it is meant. Its tags may use a YAML anchor, or grow too long. "
                "Change that note with `edit` first."
            )
        return result

    def new_name(self, reference: Reference) -> str:
        if reference.role is not Role.TAG:
            return reference.name
        return self._renamed(reference.name) or reference.name

    def warning(self, reference: Reference) -> str | None:
        return MAY_DIFFER if reference.role is Role.UNKNOWN and self.mention.search(reference.name) else None

    def _is_safe_in_text(self, note: Note) -> bool:
        """Whether the body needs no check, because neither name means anything to Markdown.

        Parsing the body a second time is a third of the work of a rename.
        """
        are_plain = _PLAIN.fullmatch(self._old) and _PLAIN.fullmatch(self._new)
        all_fit = all(len(self._renamed(tag) or tag) <= MAX_TAG_LENGTH for tag in note.written_tags)
        return bool(are_plain) and all_fit and "::" not in note.text and "#[[" not in note.text

    def _renamed(self, tag: str) -> str | None:
        if not _is_within(self._old, tag):
            return None
        nested = tag.split("/")[self._old.count("/") + 1 :]
        return "/".join([self._new, *nested])


def _in_canvas(rewriter: Rewriter, rename: _TagRename, path: str, source: str) -> str:
    cards = text_card_strings(source)
    if not cards and rename.mention.search(source) and not is_well_formed(path, source.encode()):
        rewriter.warn(UNREAD, path)
    in_source: list[Replacement] = []
    for card in cards:
        note = Note("card.md", card.value)
        replacements = rename.replacements(note)
        rename.checked(note, replacements)
        in_source += map(card.in_source, replacements)
    return apply_replacements(source, in_source)


def _frontmatter_only(note: Note) -> Note:
    top = Note(note.path, note.text[: note.frontmatter.body_start])
    top.frontmatter = note.frontmatter  # It is parsed already.
    return top


def _without_hash(name: str) -> str:
    return name.strip().removeprefix("#")


def _check_names(old: str, new: str) -> None:
    if not old or not new:
        raise InvalidInput(f"`{'new' if old else 'old'}` is empty. Name the tag.")
    if sign := _FORBIDDEN.search(new):
        raise InvalidInput(f"A tag cannot hold {sign[0]!r}. Use letters, digits, emoji, _ and -, and / to nest it.")
    if new.isdigit():
        raise InvalidInput("A tag cannot be only digits. Add a letter, as in `y2024`.")
    if "" in new.split("/"):
        raise InvalidInput("A tag needs a name before and after each `/`.")
    if len(new) > MAX_TAG_LENGTH:
        raise InvalidInput(f"A tag can have at most {MAX_TAG_LENGTH} characters.")


def _is_within(outer: str, tag: str) -> bool:
    """Whether `tag` is `outer`, or is nested in it."""
    return f"{fold_name(tag)}/".startswith(f"{fold_name(outer)}/")


def _notes_with(name: str, candidates: RenameCandidates, source: str) -> list[str]:
    return candidates.notes_with_tag(source, partial(_is_within, name))


def _query_pattern(name: str) -> re.Pattern[str]:
    """Matches the tag after `#`, or after the word `tag` in a line, as in `tag:name` or `contains(tags, "name")`."""
    return re.compile(rf"(?:#|\be?tags?\b.{{0,200}}?){whole_word_pattern(name).pattern}", re.IGNORECASE)


def _other_properties(note: Note) -> tuple[str, bool, list[str]]:
    """Returns what a rename must not change. Of inline fields that is only the keys, as values may hold the tag."""
    others = {key: value for key, value in note.frontmatter.properties.items() if key.lower() not in TAG_KEYS}
    return repr(others), bool(note.frontmatter.problem), [field.key for field in note.fields]
