"""Rewrites the `#fragment` of links to a note after one of its headings has been renamed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.linking import survives_rewrite
from pkb.formats.note.anchors import Anchor, Anchors
from pkb.formats.note.heading_titles import with_titles
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.note import Note
from pkb.formats.note.sections import PUNCTUATION
from pkb.formats.replacements import Replacement, apply_replacements

_LEFT_OUT_BY_OBSIDIAN = re.compile(r"[:#|^\\\[\]]|%%")


class _HeadingNames(NamedTuple):
    """One way to name the note's headings: by their whole texts, or by their titles alone. A link may use either."""

    before: Anchors
    after: Anchors
    new_text: str


class FragmentChange:
    def __init__(self, before: Note, after: Note, renamed: int, prefers_slugs: bool) -> None:
        """`renamed` is the heading's index. With `prefers_slugs`, a fragment that is both text and slug is a slug."""
        old, new = before.structure.headings, after.structure.headings
        self._renamed = renamed
        self._prefers_slugs = prefers_slugs
        self._heading_names = [
            _HeadingNames(Anchors(before.text, was), Anchors(after.text, now), now[renamed].text)
            for was, now in ((old, new), (with_titles(old), with_titles(new)))
        ]

    def affects(self, fragment: str, style: str) -> bool:
        try:
            return self._respelled(fragment, style, _LEFT_OUT_BY_OBSIDIAN) != fragment
        except InvalidInput:
            return True  # `rewritten` raises it again, when the error can name the file.

    def rewritten(self, path: str, text: str, links: Sequence[WrittenLink], to_note: Sequence[WrittenLink]) -> str:
        """Returns `text` with new fragments in the links `to_note`. `links` are all the links in `text`.

        If the new heading's punctuation would break a link, it is left out, since Obsidian ignores it when matching.
        """
        for left_out in (_LEFT_OUT_BY_OBSIDIAN, PUNCTUATION):
            respelled = {link: self._changed(link, left_out) for link in to_note}
            changes = {link: new for link, new in respelled.items() if new != link}
            result = apply_replacements(text, [_replacement(text, link, new) for link, new in changes.items()])
            if not changes or survives_rewrite(path, text, result, [changes.get(link, link) for link in links]):
                return result
        raise InvalidInput("its links cannot hold the new heading. Choose another.")

    def _changed(self, link: WrittenLink, left_out: re.Pattern[str]) -> WrittenLink:
        if not link.fragment:
            return link
        name = self._respelled(link.fragment.name, link.style, left_out)
        return link._replace(fragment=link.fragment._replace(name=name))

    def _respelled(self, fragment: str, style: str, left_out: re.Pattern[str]) -> str:
        """Returns the fragment that will lead where this one does now. A fragment that leads nowhere stays."""
        for names in self._heading_names:
            if was := names.before.find(fragment, style):
                break
        else:
            return fragment
        now = names.after.find(fragment, style)
        if self._is_slug(fragment, style, was, names):
            if now and (now.kind == "id" or now.headings == was.headings):
                return fragment
            new = names.after.slugs[was.headings[0]]
        elif self._renamed in was.headings:
            words = left_out.sub(" ", names.new_text).split()
            new = self._with_new_text(fragment, was, " ".join(words))
        else:
            new = fragment
        found = names.after.find(new, style)
        if not found or found.headings != was.headings:
            raise InvalidInput(f"its link to {'#' + fragment!r} could not keep its place. Choose another heading.")
        return new

    def _is_slug(self, fragment: str, style: str, anchor: Anchor, names: _HeadingNames) -> bool:
        if anchor.kind != "heading" or style == "wiki":
            return anchor.kind == "slug"
        return (self._prefers_slugs or style == "html") and fragment == names.before.slugs[anchor.headings[0]]

    def _with_new_text(self, fragment: str, anchor: Anchor, text: str) -> str:
        """Replaces the renamed heading's part of a fragment such as `Parent#Child` with `text`."""
        parts = fragment.split("#")
        places = [place for place, part in enumerate(parts) if part.strip()]
        if len(places) != len(anchor.headings):  # The `#` is in the heading's own text.
            return text
        place = places[anchor.headings.index(self._renamed)]
        parts[place] = parts[place].replace(parts[place].strip(), text)
        return "#".join(parts)


def _replacement(text: str, link: WrittenLink, changed: WrittenLink) -> Replacement:
    """Returns the replacement of a link's fragment. In `Parent#Child`, the unchanged part keeps its escapes."""
    assert link.fragment and changed.fragment
    name, start, end = link.fragment
    old_parts, spelled = name.split("#"), text[start:end].split("#")
    kept = dict(zip(old_parts, spelled, strict=True)) if len(old_parts) == len(spelled) else {}
    parts = [kept.get(part) or link.spell(part) for part in changed.fragment.name.split("#")]
    return Replacement(start, end, "#".join(parts))
