"""Expressions whose results were recorded in Obsidian, in a vault that is rebuilt from the record."""

import json
import os
import re
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import yaml
from clients import fill

from pkb import InvalidInput, KnowledgeBase

DIFFERING = {
    # The help pages show these, and the recorded version of Obsidian could not parse them.
    "1.isTruthy()",
    "123.toString()",
    '{"a": 1, "b": 2}.values()',
    '{"a": 1}.isEmpty()',
    # The record has a link's target, and a cell has the text that the link shows.
    "frontWiki",
}


def test_expressions_agree_with_obsidian(data, vault, monkeypatch):
    record = json.loads((data / "obsidian" / "bases-recorded.json").read_text())
    context, cases = record["context"], record["cases"]
    monkeypatch.setenv("TZ", context["timezone"])  # for the worker
    formulas = {f"case {number}": case["expression"] for number, case in enumerate(cases)}
    views = [{"name": name, "order": [f"formula.{name}"]} for name in formulas]
    row = context["file"]["path"]
    base = {"filters": f'file.path == "{row}"', "formulas": context["formulas"] | formulas, "views": views}
    # The recorded note is also `this`, but an embed would be one more of its links.
    base["formulas"] = {name: text.replace("this.file", f'file("{row}")') for name, text in base["formulas"].items()}
    fill(vault, {"Cases.base": yaml.safe_dump(base)})
    for file in context["files"]:
        fill(vault, {file["path"]: _note(file) if file["ext"] == "md" else "data"})
        modified = datetime.fromisoformat(file["mtime"]).timestamp()
        os.utime(vault / file["path"], (modified, modified))

    with KnowledgeBase.open(vault, watch=False) as kb:
        differing = {
            case["expression"]
            for name, case in zip(formulas, cases, strict=True)
            if not _agrees(kb, name, case, context)
        }

    assert len(cases) == 187
    assert differing == DIFFERING


def _agrees(kb, view, case, context):
    expected = case["expected"]
    try:
        [[cell]] = kb.read_base("Cases.base", view).rows
    except InvalidInput as error:
        is_refused_there = "rejects" in case.get("knownDivergence", "")
        return is_refused_there or (isinstance(expected, dict) and expected["error"] in str(error))
    if case.get("assertion") == "range01":
        return 0 <= cell < 1
    if "today()" in case["expression"]:
        return cell == datetime.now(ZoneInfo(context["timezone"])).date().isoformat()
    return json.dumps(cell) == json.dumps(expected)


def _note(file):
    properties = {key: _property(value) for key, value in file["properties"].items()}
    frontmatter = yaml.safe_dump(properties, sort_keys=False, allow_unicode=True) if properties else ""
    in_frontmatter = len(re.findall(r"\]\]|\]\(", frontmatter))
    in_body = file["links"][in_frontmatter : len(file["links"]) - len(file["embeds"])]
    lines = [f"#{tag}" for tag in file["tags"] if tag not in properties.get("tags", [])]
    lines += [f"!{_link(link)}" for link in file["embeds"]] + [_link(link) for link in in_body]
    text = "\n".join([f"---\n{frontmatter}---", *lines]).encode()
    return text.ljust(file["size"], b"\n")


def _property(value):
    if isinstance(value, list):
        return [_property(item) for item in value]
    if isinstance(value, dict):
        link = value["value"]
        return f"[[{link['path']}|{link['display']['value']}]]" if "display" in link else f"[[{link['path']}]]"
    return value


def _link(link):
    path, display = link["path"], link["display"]
    if "[" in path:
        return f"[[{path}]]]"
    if display == path.replace("#", " > "):
        return f"[[{path}]]"
    return f"[{display}]({quote(path, safe='/%()')})" if path.endswith((".md", ".png")) else f"[[{path}|{display}]]"
