"""Applies a move or a rename to every base of a source: `.base` files, and base blocks in notes and canvases."""

from functools import partial
from typing import Protocol

from pkb.changes.references.backlinks import skip_canvas_on_error
from pkb.changes.references.rewriter import Rewriter
from pkb.formats.base.base_file import is_base
from pkb.formats.base.references import Reference
from pkb.formats.base.rewriting import NewName, base_replacements, block_replacements
from pkb.formats.documents.canvas_source import is_canvas, text_card_strings
from pkb.formats.note.note import is_markdown
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.index.catalog.rename_candidates import RenameCandidates

MAY_DIFFER = "The bases in {} may show other rows now: they use the name in a way that pkb cannot follow."


class NameChange(Protocol):
    """What a move or a rename means for each name that a base uses."""

    def new_name(self, reference: Reference) -> str:
        """Returns the name to write in place of the reference, which is its own name if that stays."""

    def warning(self, reference: Reference) -> str | None:
        """Returns a sentence for `Rewriter.warn`, if the base may behave differently afterwards."""


def files_with_bases(rewriter: Rewriter) -> list[str]:
    notes = rewriter.files(partial(RenameCandidates.notes_with_queries, language="base"), is_markdown)
    return notes + rewriter.files(RenameCandidates.bases_and_canvases, lambda path: is_base(path) or is_canvas(path))


def rewrite_bases(rewriter: Rewriter, change: NameChange, paths: list[str]) -> None:
    indexed = rewriter.indexed_texts(paths)
    for path in paths:
        with skip_canvas_on_error(rewriter, path):
            _rewrite(rewriter, change, path, indexed.get(path))


def _rewrite(rewriter: Rewriter, change: NameChange, path: str, indexed: str | None) -> None:
    """Rewrites one file. If the catalog's text, `indexed`, needs no change, the file is not even read."""

    def new_name(reference: Reference) -> str:
        if sentence := change.warning(reference):
            rewriter.warn(sentence, path)
        return change.new_name(reference)

    in_text = base_replacements if is_base(path) else block_replacements
    in_file = _in_canvas if is_canvas(path) else in_text
    with rewriter.explain_failure(path):
        may_change = indexed is None or in_text(indexed, new_name)
    if may_change:
        rewriter.rewrite(path, lambda text: apply_replacements(text, in_file(text, new_name)))


def _in_canvas(source: str, new_name: NewName) -> list[Replacement]:
    replacements: list[Replacement] = []
    for card in text_card_strings(source):
        replacements += map(card.in_source, block_replacements(card.value, new_name))
    return replacements
