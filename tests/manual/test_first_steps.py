import json
import re

import pytest
from clients import connect
from manual_examples import ROOT, blocks_of, page, run_calls, run_session
from mcp import Client, StdioServerParameters

import pkb

pytestmark = pytest.mark.anyio


def calls_in(blocks):
    return [block for block in blocks if block.language in ("python", "json")]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_the_readmes_questions_get_the_results_that_it_shows(example, era):
    async with connect(example, era) as client:
        tools = await run_calls(client, calls_in(blocks_of(page("README.md"))))
    assert tools == ["search", "search", "sql", "move"]


async def test_the_tutorial_leads_to_an_answer_an_edit_and_its_undo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    blocks = blocks_of(page("docs/tutorial.md"))
    *before_the_assistant, after_it = [block for block in blocks if block.language == "console"]

    for block in before_the_assistant:
        run_session(block, ROOT)
    [settings] = tmp_path.rglob("claude_desktop_config.json")
    entry = json.loads(settings.read_text())["mcpServers"]["pkb"]
    entry["env"] |= {"PKB_SEMANTIC": "false"}
    async with Client(StdioServerParameters(**entry)) as assistant:
        assert await run_calls(assistant, calls_in(blocks)) == ["search", "edit", "undo"]
    run_session(after_it, ROOT)

    assert contents(tmp_path / "Example") == contents(ROOT / "examples/vault")


def test_the_changelog_begins_with_this_version():
    assert re.findall(r"(?m)^## (.+)", page("CHANGELOG.md"))[0] == pkb.__version__
