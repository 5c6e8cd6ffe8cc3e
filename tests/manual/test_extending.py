"""Makes the changes of docs/extending.md to a copy of the source, and tries them as the page does."""

import re
import shutil

import pytest
from clients import stdio_server
from manual_examples import ROOT, blocks_of, page, run_calls, run_session
from mcp import Client

GUIDE = page("docs/extending.md")
SECTIONS = dict(re.findall(r"(?ms)^## (A \w+)\n(.*?)(?=^## [A-Z])", GUIDE))
FILES_TO_CHANGE = {name: int(count) for name, count in re.findall(r"(?m)^\| \[(A \w+)\].*?\| (\d+) \|", GUIDE)}


def file_of(block):
    named = re.match(r"# (src/\S+)\n", block.text)
    return named[1] if named else None


def apply(block, project):
    path = project / file_of(block)
    lines = block.text.splitlines(keepends=True)[1:]
    if block.language == "python":
        path.write_text("".join(lines), "utf-8")
        return
    before = "".join(line[1:] for line in lines if line[0] in " -")
    after = "".join(line[1:] for line in lines if line[0] in " +")
    text = path.read_text("utf-8")
    assert text.count(before) == 1, block.text
    path.write_text(text.replace(before, after), "utf-8")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The environment in which `pkb` is the changed copy."""
    project = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "src", project / "src")
    for block in filter(file_of, blocks_of(GUIDE)):
        apply(block, project)
    return {"PYTHONPATH": str(project / "src")}


@pytest.mark.parametrize("addition", ["A tool", "A format", "A filter", "A source"])
def test_each_addition_works_and_takes_as_many_files_as_the_page_says(extended, example, addition):
    blocks = blocks_of(SECTIONS[addition])
    [session] = [block for block in blocks if block.language == "console"]
    run_session(session, example, **extended)
    assert len(set(filter(None, map(file_of, blocks)))) == FILES_TO_CHANGE[addition]


@pytest.mark.anyio
async def test_a_client_calls_the_new_tool(extended, example, era):
    blocks = blocks_of(SECTIONS["A tool"])
    calls = [block for block in blocks if block.language in ("python", "json")]
    async with Client(stdio_server(example, env=extended), mode=era) as client:
        assert await run_calls(client, calls) == ["count"]
