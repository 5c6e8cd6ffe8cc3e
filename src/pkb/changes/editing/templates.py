"""Makes a new note from one of the vault's own templates."""

import posixpath
import re
from datetime import date
from functools import partial

from pkb.changes import daily, names
from pkb.changes.draft import Draft
from pkb.changes.editing.actions import apply_edit
from pkb.changes.editing.lines import splice_lines
from pkb.changes.editing.placeholders import TemplateFiller, unfilled_notice
from pkb.changes.notices import listed
from pkb.errors import InvalidInput, NotFound
from pkb.formats.names import fold_name
from pkb.formats.note.frontmatter import Frontmatter, read_frontmatter, scalar_text
from pkb.formats.note.moment import format_moment
from pkb.formats.note.note import is_markdown
from pkb.formats.table import check_is_text
from pkb.formats.text import Decoded, decode, with_line_ends
from pkb.sources.obsidian import template_settings

_USUAL_FOLDER = "Templates"
_LARGEST_MB = 1
_MOST_LISTED = 100
_TEMPLATERS_TITLE = re.compile(r"<%\s*tp\.file\.title\s*%>")


def from_template(draft: Draft, template: str, path: str, body: str) -> tuple[bytes, str | None]:
    """Returns the content of the new note at `path`, and a notice about what could not be filled in."""
    settings = template_settings(draft.store)
    source = _read(draft, _find(draft, template, settings.folders or [_USUAL_FOLDER]))
    filler = TemplateFiller(
        title=posixpath.splitext(posixpath.basename(path))[0],
        day=daily.day_of_note(draft.store, path) or date.today(),
        format_date=partial(format_moment, pattern=settings.date_format),
        time_format=settings.time_format,
    )
    unfilled = _TEMPLATERS_TITLE.sub("{{title}}", source.text)
    text = _with_body(filler.fill(unfilled), body, source.line_end)
    return text.encode(errors="replace"), unfilled_notice(unfilled)


def _find(draft: Draft, name: str, folders: list[str]) -> str:
    """Returns the path of a template. It looks in the template folders first, and then takes `name` as a path."""
    names.check_name(name)
    name = name.strip().removeprefix(f"{draft.store.name}:").removeprefix("/")
    templates = _templates_in(draft, folders)
    if paths := _paths_named(templates, name) or _paths_named(templates, f"{name} Template"):
        if len(paths) > 1:
            raise InvalidInput(f"{len(paths)} templates are called {name!r}. Give the path of one: {listed(paths)}.")
        return paths[0]
    for path in map(draft.spelling, (name, f"{name}.md")):
        if is_markdown(path) and draft.exists(path):
            return path
    raise NotFound(f"No template is called {name!r}. {_list_choices(templates, folders)}")


def _templates_in(draft: Draft, folders: list[str]) -> dict[str, str]:
    """Maps the path of each template to its name within its template folder."""
    templates: dict[str, str] = {}
    for folder in folders:
        if not draft.store.guards.why_hidden(f"{folder}/"):
            spelled = draft.spelling(folder)
            paths = filter(is_markdown, sorted(draft.under(spelled)))
            templates |= {path: posixpath.splitext(path.removeprefix(f"{spelled}/"))[0] for path in paths}
    return templates


def _paths_named(templates: dict[str, str], name: str) -> list[str]:
    """Returns the templates of this name. One directly in a template folder wins over those in subfolders."""
    wanted = fold_name(name).removesuffix(".md")
    direct = [path for path, own in templates.items() if fold_name(own) == wanted]
    return direct[:1] or [path for path, own in templates.items() if fold_name(own).endswith(f"/{wanted}")]


def _list_choices(templates: dict[str, str], folders: list[str]) -> str:
    if not templates:
        return f"There are none in {listed(folders)}. Give the path of any note to use that."
    others = len(templates) - _MOST_LISTED
    shown = "; ".join(list(templates.values())[:_MOST_LISTED])
    return f"The templates are: {shown}" + (f", and {others:,} more" if others > 0 else "")


def _read(draft: Draft, path: str) -> Decoded:
    if (file := draft.store.stat(path)) and file.size > _LARGEST_MB * 2**20:
        raise InvalidInput(f"{path!r} is over {_LARGEST_MB} MB, which is too large for a template.")
    data = draft.read(path) or b""
    check_is_text(path, data)
    return decode(data, draft.store.settings.encoding)


def _with_body(text: str, body: str, line_end: str) -> str:
    """Appends `body` to the filled template, and merges the frontmatter of the two."""
    body = with_line_ends(body.removeprefix("\ufeff"), line_end)
    own, given = read_frontmatter(text), read_frontmatter(body)
    if own.body_start and given.body_start:
        text = text[: own.start] + _merged_frontmatter(own, given) + text[own.end :]
    else:
        text = splice_lines(text, 0, 0, body[: given.body_start], line_end)
    lines = body[given.body_start :]
    return apply_edit(text.encode(errors="replace"), "append", lines, encoding="utf-8").decode() if lines else text


def _merged_frontmatter(own: Frontmatter, given: Frontmatter) -> str:
    """Lays the `given` properties over the template's. Each keeps its lines, and its place in the template."""
    for frontmatter, whose in ((own, "the template"), (given, "`body`")):
        if frontmatter.problem:
            raise InvalidInput(f"The properties cannot be merged. In {whose}: {frontmatter.problem}.")
    source = "".join((_lines_by_key(own) | _lines_by_key(given)).values())
    merged = read_frontmatter(f"---\n{source}---")
    if repr(_values_by_key(merged)) != repr(_values_by_key(own) | _values_by_key(given)):
        raise InvalidInput(
            "The properties of `body` cannot be merged with the template's: one of them uses anchors, braces or "
            "indented keys. Leave them out, and use `edit` with set_property."
        )
    return source


def _lines_by_key(frontmatter: Frontmatter) -> dict[str | None, str]:
    """Maps each key, in lower case, to its lines. Any text above the first key is under None."""
    keys = [key for key, _ in frontmatter.root.value] if frontmatter.root else []
    starts = [frontmatter.offset(key.start_mark) - frontmatter.start - key.start_mark.column for key in keys]
    lower_keys = [None, *(scalar_text(key).lower() for key in keys)]
    parts = zip(lower_keys, [0, *starts], [*starts, len(frontmatter.source)], strict=True)
    return {name: frontmatter.source[start:end] for name, start, end in parts if start < end}


def _values_by_key(frontmatter: Frontmatter) -> dict[str, object]:
    return {key.lower(): value for key, value in frontmatter.properties.items()}
