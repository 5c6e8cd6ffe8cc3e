"""`pkb run`, the library, and the examples of docs/code-mode.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from clients import PKB, call, fill, pkb
from mcp import Client, StdioServerParameters
from servers import require_program

from pkb import KnowledgeBase
from pkb.code import ScriptError, Scripts

ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "examples" / "scripts"
BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "code-mode.md").read_text(), re.DOTALL)


def test_the_docs_show_each_example_as_it_is():
    assert sorted(BLOCKS[:3]) == sorted(script.read_text() for script in SCRIPTS.glob("*.py"))


def test_retag_shows_its_diff_then_lands_and_is_undone_as_one(vault):
    notes = {"a.md": "---\ntags: [todo, x]\n---\n", "b.md": "---\ntags: todo, inbox\n---\n", "c.md": "#todo\n"}
    fill(vault, notes)
    assert "+tags: [inbox, x]" in pkb("run", SCRIPTS / "retag.py", "--dry-run", "--folder", vault).stdout
    done = pkb("run", SCRIPTS / "retag.py", "--folder", vault)
    assert done.stdout == "Retagged 2 notes.\n" and "[inbox]" in (vault / "b.md").read_text()
    pkb("undo", done.stderr.split()[-1], "--folder", vault)
    assert {path.name: path.read_text() for path in vault.iterdir()} == notes


def test_open_tasks_gathers_them(vault):
    fill(vault, {"House/Roof.md": "- [ ] call\n- [x] look\n", "Done.md": "- [x] all\n"})
    assert json.loads(pkb("run", SCRIPTS / "open_tasks.py", "--json", "--folder", vault).stdout)["result"] == {
        "notes": 1
    }
    assert (vault / "Open tasks.md").read_text() == "## [[House/Roof]]\n- call\n"


def test_file_invoices_commits_those_of_march(vault, tmp_path, configure):
    def git(*arguments):
        return subprocess.check_output([require_program("git"), *arguments], cwd=vault, text=True)

    mail = "From: gas@example.com\nSubject: Invoice {0}\nDate: 9 {0} 2026 12:00 +0000\nMessage-ID: <{0}@x>\n\n40 EUR\n"
    inbox = fill(tmp_path / "inbox", {f"{month}.eml": mail.format(month) for month in ("Feb", "Mar")})
    git("init", "-q"), git("config", "user.name", "Ada"), git("config", "user.email", "ada@example.com")
    configure(code={"allow": ["git add", "git commit -m"]})
    with KnowledgeBase.open(vault, inbox, watch=False) as kb, Scripts(kb) as scripts:
        assert scripts.run((SCRIPTS / "file_invoices.py").read_text()).result == ["Invoices/2026-03-09 Invoice Mar.md"]
        assert scripts.run((SCRIPTS / "file_invoices.py").read_text()).result == []
    assert "40 EUR" in git("show", "HEAD") and git("status", "--short") == ""


def test_pkb_run_fails_closed_without_a_terminal_and_asks_on_one(vault, tmp_path, ledger):
    (script := tmp_path / "script.py").write_text("await cli('tally', 'once')")
    piped = pkb("run", "-", "--folder", vault, input=script.read_text(), check=False)
    assert piped.returncode == 1 and "pkb allow tally once" in piped.stderr and "Traceback" not in piped.stderr
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    asked = subprocess.run([*PKB, "run", script, "--folder", vault], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard), os.close(terminal)
    assert "tally once" in asked.stderr and ledger.lines == ["once"]
    assert "Cannot read the script" in pkb("run", tmp_path / "none.py", check=False).stderr


@pytest.mark.anyio
async def test_the_library_examples_run_and_serve(vault):
    fill(vault, {"Plan.md": "three small words"})
    running, serving = (block.replace("~/Notes", vault.as_posix()) for block in BLOCKS[3:])
    assert subprocess.check_output([sys.executable, "-c", running], text=True) == "3\n"
    program = StdioServerParameters(command=sys.executable, args=["-c", serving], env=dict(os.environ))
    async with Client(program) as client:
        [found] = (await call(client, "search_capabilities", query="shout"))["functions"]
        assert found["signature"] == "await shout(text: str) -> str"
        assert (await call(client, "execute_code", code="await shout('hi')"))["result"] == "HI"


def test_registered_functions_are_validated_and_kept_out_of_a_dry_run(vault):
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        sent = []

        @kb.register
        async def post(times: int):
            sent.append(times)
            return {"times": times}

        @kb.register
        def look_up(key):
            return {}[key]

        assert scripts.run("await post('2')").result == {"times": 2}
        assert scripts.run("try:\n  await look_up('a')\nexcept KeyError:\n  return 'caught'").result == "caught"
        with pytest.raises(ScriptError, match="ValueError: post"):
            scripts.run("await post('many')")
        with pytest.raises(ScriptError, match="dry run"):
            scripts.run("await post(3)", dry_run=True)
        assert sent == [2]
