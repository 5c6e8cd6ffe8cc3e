"""What a page of the manual points to exists."""

import re

import pytest
from manual_examples import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE = [
    path.as_posix()
    for folder in ("src", "tests", "bench", "examples", "packaging", "docs")
    for path in (ROOT / folder).rglob("*.py")
]


def prose(path):
    return re.sub(r"(?ms)^```.*?^```$", "", path.read_text("utf-8"))


def anchors(path):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(path))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_to_a_file_and_a_heading(path):
    without_code = re.sub(r"(`+).+?\1", "", prose(path))
    broken = []
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", without_code):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md", "mcp-features.md"])
def test_every_module_that_a_page_about_the_code_names_exists(name):
    named = re.findall(r"`([\w/]+\.py)`", prose(ROOT / "docs" / name))
    assert named
    assert [module for module in named if not any(path.endswith(f"/{module}") for path in CODE)] == []
