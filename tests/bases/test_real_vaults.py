"""Every view of the bases in two real vaults, against the same questions asked of the files in plain Python."""

import re
import shutil
from datetime import date, timedelta
from pathlib import PurePosixPath

import pytest
import yaml

from pkb import KnowledgeBase

# This note also gets an embed of every base, since the vault itself leaves many views unused.
HOSTS = ["References/Kyoto.md"]


class File:
    def __init__(self, root, path):
        self.path = path.relative_to(root).as_posix()
        self.name = path.name.removesuffix(".md")
        self.ext = path.suffix[1:]
        self.text = path.read_text() if self.ext == "md" else ""
        frontmatter = re.match(r"---\n(.*?)\n---", re.sub(r"\{\{.*?\}\}", "placeholder", self.text), re.DOTALL)
        try:
            properties = yaml.safe_load(frontmatter[1]) if frontmatter else None
        except yaml.YAMLError:
            properties = None
        self.properties = {key.lower(): value for key, value in (properties or {}).items()}
        self.links = _targets(self.text)

    def get(self, key):
        return self.properties.get(key.removeprefix("note.").lower())

    def values(self, key):
        value = self.get(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    def targets(self, key):
        return _targets(str(self.values(key)))


def _targets(text):
    return {PurePosixPath(target).name for target in re.findall(r"\[\[([^\[\]|#]+)", text)}


def _words(arguments):
    return re.findall(r'"(.*?)"', arguments)


def _shared_links(file, this):
    """Each spelling counts."""
    return sum(bool(_targets(link) & file.links) for link in set(re.findall(r"\[\[.*?\]\]", this.text)))


def _is_recent(day):
    return isinstance(day, date) and day > date.today() - timedelta(60)


STATEMENTS = {
    r"(?:list\()?([\w.]+)\)?\.contains\(link\(\"(.*)\"\)\)": lambda file, this, key, name: name in file.targets(key),
    r"list\((\w+)\)\.contains\(this\)": lambda file, this, key: this.name in file.targets(key),
    r"list\((\w+)\)\.containsAny\(this\.(\w+)\)": lambda file, this, key, own: file.targets(key) & this.targets(own),
    r"file\.(name|path|ext)\.contains(?:Any)?\((\".*)\)": lambda file, this, field, parts: any(
        part.lower() in getattr(file, field).lower() for part in _words(parts)
    ),
    r"(?:file\.)?tags\.contains(?:Any)?\((.*)\)": lambda file, this, tags: {*_words(tags)} & {*file.values("tags")},
    r"file\.name\.contains\(this\.file\.name\)": lambda file, this: this.name in file.name,
    r"(\w+)\.toString\(\)\.contains\(this\.file\.name\)": lambda file, this, key: this.name in str(file.get(key)),
    r"file\.(name|path) != this\.file\.\1": lambda file, this, field: getattr(file, field) != getattr(this, field),
    r"file\.hasLink\(this\)|file\.links\.contains\(this\.file\)": lambda file, this: this.name in file.links,
    r"this\.file\.hasLink\(file\)": lambda file, this: file.name in this.links,
    r"(\w+)\.isEmpty\(\)": lambda file, this, key: not file.values(key),
    r"not\(empty\((.*)\)\)": lambda file, this, key: file.values(key),
    r"((?:note\.)?\w+) > (\d+)": lambda file, this, key, least: (file.get(key) or 0) > int(least),
    r"last > now\(\) - \"60d\"": lambda file, this: _is_recent(file.get("last")),
    r"formula\.links\.isEmpty\(\)": lambda file, this: not file.is_linked,
    r"formula\.Embeds\.isEmpty\(\)": lambda file, this: not re.search(r"!\[\[[^\]]*\.jpg", file.text),
    r"formula\.LinksOverlap > 2": lambda file, this: _shared_links(file, this) > 2,
}


def holds(filter, file, this):
    if isinstance(filter, dict):
        [(kind, parts)] = filter.items()
        return {"and": all, "or": any}[kind](holds(part, file, this) for part in parts)
    if filter.startswith("!"):
        return not holds(filter[1:], file, this)
    for pattern, question in STATEMENTS.items():
        if found := re.fullmatch(pattern, filter):
            return bool(question(file, this, *found.groups()))
    raise AssertionError(filter)


def shown(value):
    if isinstance(value, list):
        return [shown(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    return re.sub(r"^\[\[(?:.*\|)?(.*)\]\]$", r"\1", value) if isinstance(value, str) else value


def check(table, base, view, files, this):
    filters = {"and": [part["filters"] for part in (base, view) if "filters" in part]}
    expected = {file.path for file in files.values() if holds(filters, file, this)}
    assert set(table.ids) <= expected
    assert len(table.ids) == min(len(expected), view.get("limit", len(expected)))
    rows = [files[id] for id in table.ids]
    for position, column in enumerate(table.properties):
        cells = [row[position] for row in table.rows]
        if column == "file.name":
            assert cells == [file.name for file in rows]
        elif "." not in column and column != "tags":
            for cell, file in zip(cells, rows, strict=True):
                assert cell == shown(file.get(column)) or "{{" in str(cell)
    for order in view.get("sort", [])[:1]:
        values = [file.get(order.get("property") or order["column"]) for file in rows]
        texts = [str(shown(value)).lower() for value in values if value not in (None, "placeholder")]
        assert texts == sorted(texts, reverse=order["direction"] == "DESC")
        assert values[: len(values) - values.count(None)].count(None) == 0


def read_files(root):
    paths = [path for path in root.rglob("*") if path.is_file() and "/." not in path.as_posix()[len(str(root)) :]]
    files = {file.path: file for file in (File(root, path) for path in paths)}
    linked = set().union(*(file.links for file in files.values()))
    for file in files.values():
        file.is_linked = file.name in linked
    return files


@pytest.mark.parametrize(("name", "count", "hosts"), [("kepano", 30, HOSTS), ("tasks-demo", 3, [])])
def test_every_view_gives_the_rows_that_the_notes_call_for(data, tmp_path, name, count, hosts):
    root = shutil.copytree(data / "obsidian" / name, tmp_path / name, ignore=shutil.ignore_patterns("plugins", "*.png"))
    bases = {path.name: yaml.safe_load(path.read_text()) for path in root.rglob("*.base")}
    for host in hosts:
        with (root / host).open("a") as note:
            note.writelines(f"\n![[{base}]]" for base in bases)
    files = read_files(root)
    assert len(bases) == count

    with KnowledgeBase.open(root, watch=False) as kb:
        for this in files.values():
            if this.ext == "base":
                asked = {(this.name, view["name"]): view["name"] for view in bases[this.name]["views"]}
            else:
                asked = {(base, view): f"{base}#{view}" for base, view in embedded_views(this, bases, hosts)}
            for (base, view_name), wanted in asked.items():
                [view] = [view for view in bases[base]["views"] if view["name"] == view_name]
                check(kb.read_base(this.path, wanted, page_chars=10**6), bases[base], view, files, this)


def embedded_views(note, bases, hosts):
    for base, view in re.findall(r"!\[\[([^\]#]+\.base)#?([^\]]*)", note.text):
        filters, views = bases[base].get("filters"), bases[base]["views"]
        if note.path in hosts:
            yield from ((base, view["name"]) for view in views if "this" in f"{filters} {view}")
        else:
            yield base, view or views[0]["name"]
