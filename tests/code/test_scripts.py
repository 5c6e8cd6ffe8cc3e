"""The sandbox, staged edits and sessions, through `execute_code`."""

import re
import time

import pytest
from clients import call, connect, fill, found, refusal

pytestmark = pytest.mark.anyio


async def run(client, code, **options):
    return await call(client, "execute_code", code=code, **options)


async def failure(client, code, **options):
    return await refusal(client, "execute_code", code=code, **options)


def files(vault):
    return {path.relative_to(vault).as_posix(): path.read_text() for path in vault.rglob("*") if path.is_file()}


async def test_the_result_is_the_return_value_or_the_last_expression(vault, era):
    async with connect(vault, era) as client:
        assert await run(client, "print('hi')\nreturn 1 + 1") == {"result": 2, "stdout": "hi\n", "changes": []}
        assert (await run(client, "x = 3\n{'a': (x, None), 2: {x}}"))["result"] == {"a": [3, None], "2": [3]}
        assert (await run(client, "x = 3"))["result"] is None
        odd = "import datetime\nclass P:\n  def __init__(self): self.x = 1\n"
        odd += "[datetime.date(2026, 3, 2), b'a', float('nan'), P()]"
        assert (await run(client, odd))["result"] == ["2026-03-02", "a", "nan", {"x": 1}]


async def test_the_description_is_short_and_true(vault):
    fill(vault, {"a.md": "#old\n"})
    async with connect(vault) as client:
        [tool] = [tool for tool in (await client.list_tools()).tools if tool.name == "execute_code"]
        assert len(tool.description) < 2048
        await run(client, re.search(r"Example: (.*)", tool.description)[1])
        await run(client, "import " + re.search(r"Import (.*?)\.", tool.description)[1])
    assert "done: true" in files(vault)["a.md"]


async def test_operations_give_what_their_tools_give(vault):
    fill(vault, {"a.md": "# Soup\nleek [[b]]\n", "b.md": "salt\n"})
    async with connect(vault) as client:
        await found(client, "leek")
        for name, arguments in {"fetch": {"id": "a"}, "search": {"query": "leek"}, "links": {"id": "b"}}.items():
            direct = await call(client, name, **arguments)
            assert (await run(client, f"await {name}(**{arguments})"))["result"] == direct
            assert (await run(client, f"await {name}(*{list(arguments.values())})"))["result"] == direct


async def test_matches_walks_past_any_page_and_fetch_gives_a_long_note_whole(vault):
    long = "# Long\n" + "a line of words\n" * 5000
    fill(vault, {f"n{number}.md": "#bulk\n" for number in range(120)} | {"long.md": long})
    async with connect(vault) as client:
        assert (await run(client, "len({n['id'] for n in await matches('tag:bulk')})"))["result"] == 120
        await run(client, "await write('long', (await fetch('long'))['text'].replace('Long', 'Tall'), overwrite=True)")
    assert files(vault)["long.md"] == long.replace("Long", "Tall")


async def test_failing_calls_are_caught_by_builtin_type(vault, era):
    fill(vault, {"a.md": "a", "AGENTS.md": "rules"})
    cases = {
        "fetch('missing')": "LookupError",
        "write('a', 'again')": "ValueError",
        "fetch('a', nonsense=1)": "ValueError",
        "fetch('a', id='a')": "ValueError",
        "matches(3)": "ValueError",
        "delete('AGENTS.md')": "PermissionError",
        "cli('git', 'log')": "PermissionError",
        "cli('git log')": "ValueError",
        "asyncio.gather(fetch('missing'), fetch('a'), fetch('a'))": "LookupError",
    }
    async with connect(vault, era) as client:
        for failing, kind in cases.items():
            code = f"import asyncio\nprint('before')\ntry:\n  await {failing}\nexcept {kind}:\n  return 'caught'"
            assert await run(client, code) == {"result": "caught", "stdout": "before\n", "changes": []}, failing


async def test_an_error_gives_its_line_the_output_and_what_had_happened(vault):
    async with connect(vault) as client:
        message = await failure(
            client, "await write('kept', 'x')\nawait commit()\nawait write('lost', 'x')\nprint('so far')\n1 / 0"
        )
        [change] = (await call(client, "history"))["changes"]
        for part in (
            "line 5: 1 / 0",
            "ZeroDivisionError",
            "so far",
            f"reverts: {change['change']}",
            "'lost.md' were disc",
        ):
            assert part in message
        assert "line 2" in await failure(client, "import asyncio\nawait asyncio.gather(fetch('kept'), fetch('no'))")
        assert re.search("line 2.*SyntaxError", await failure(client, "1\nx = ("), re.DOTALL)
        assert "search_capabilities" in await failure(client, "await fetchh('kept')")
    assert files(vault) == {"kept.md": "x"}


async def test_a_forgotten_await_is_an_error_and_changes_nothing(vault):
    fill(vault, {"a.md": "a"})
    async with connect(vault) as client:
        for code in (
            "write('b', 'x')\n1",
            "r = write('b', 'x')\nawait fetch('a')\nprint(r)",
            "await write('b', 'x')\nreturn fetch('a')",
            "calls = [write(t, 'x') for t in 'bc']\nawait commit()\nlen(calls)",
            "save = write\nsave('b', 'x')\n1",
            "if fetch('a'):\n  await write('b', 'x')",
            "fetch('a')['text']",
            "async def main():\n  await write('b', 'x')\nmain()\n1",
            "async def main():\n  await write('b', 'x')\nreturn [main()]",
            "import asyncio\nasync def f(t):\n  await write(t, 'x')\nasyncio.gather(f('b'), f('c'))\n1",
            "import asyncio\nasync def f():\n  await write('b', 'x')\nasyncio.create_task(f())\n1",
        ):
            assert re.search("never awaited|`await` missing", await failure(client, code)), code
        assert "line 2" in await failure(client, "1\nx = fetch('a')\nx")
    assert files(vault) == {"a.md": "a"}


async def test_a_call_may_be_awaited_later_and_a_name_may_be_reused(vault):
    fill(vault, {"a.md": "a"})
    async with connect(vault) as client:
        for code in (
            "later = fetch('a')\nawait echo('x')\n(await later)['text']",
            "import asyncio\nasync def main():\n  return (await fetch('a'))['text']\nasyncio.run(main())",
            "import asyncio\ntask = asyncio.create_task(fetch('a'))\nawait asyncio.sleep(0.01)\n(await task)['text']",
            "type = tuple = 'a'\n(await fetch(type))['text']",
            "def search(x):\n  return x\nsearch('a')",
            "links = await links('a')\nlinks['id'][0]",
            "import time\ntime.sleep(0.01)\n'a'",
        ):
            assert (await run(client, code))["result"] == "a", code


async def test_a_runaway_script_ends_clearly_and_the_server_goes_on(vault, configure):
    configure(code={"seconds": 0.5, "calls": 50, "memory_mb": 64})
    async with connect(vault) as client:
        for code, sign in {
            "try:\n  while True: pass\nexcept BaseException: pass": "code.seconds",
            "while True: print('x' * 1000)": "[cut:",
            "def f(): f()\nf()": "RecursionError",
            "1" + " + 1" * 50_000 + " +": "SyntaxError",
            "-" * 100_000 + "1": "Error",
            "[0] * 10**9": "code.memory_mb",
            "while True:\n  try: await echo('x')\n  except Exception: pass": "code.calls",
            "import asyncio\nawait asyncio.sleep(3600)": "would sleep",
            "import time\ntime.sleep(3600)": "would sleep",
            f"open({str(vault / 'a.md')!r}, 'w')": "PermissionError",
            "import os\nos.environ": "not supported",
            "import socket": "ModuleNotFoundError",
        }.items():
            message = await failure(client, code)
            assert sign in message and len(message) < 60_000, code
            assert (await run(client, "1"))["result"] == 1


async def test_an_oversized_result_or_output_is_cut_and_says_so(vault):
    async with connect(vault) as client:
        for code in (
            "'x' * 5_000_000",
            "list(range(200_000))",
            "print('x' * 5_000_000)",
            "a = []\nfor _ in range(40): a = [a, a]\na",
            "a = []\nfor _ in range(300): a = [a]\na",
            "10**9999",
        ):
            outcome = await run(client, code)
            assert "was cut" in outcome["notice"] and len(str(outcome)) < 120_000, code


async def test_edits_are_staged_and_land_as_one_change(vault, era):
    before = {"a.md": "see [[b]]\n", "b.md": "old\n"}
    fill(vault, before)
    code = """
await edit('b', 'append', 'zebra')
await write('c', 'also [[b]]')
await move('b', 'd')
return [(await fetch('d'))['text'], sorted(l['id'] for l in (await links('d'))['backlinks']), await matches('zebra')]
"""
    async with connect(vault, era) as client:
        outcome = await run(client, code)
        assert "zebra" in outcome["result"][0] and outcome["result"][1:] == [["a.md", "c.md"], []]
        assert files(vault).keys() == {"a.md", "c.md", "d.md"} and files(vault)["c.md"] == "also [[d]]"
        [change] = outcome["changes"]
        await call(client, "undo", change=change)
    assert files(vault) == before


async def test_a_dry_run_gives_the_diff_and_changes_nothing(vault, ledger, configure):
    configure(code={"allow": ["tally"]})
    fill(vault, {"a.md": "one\n"})
    code = "await edit('a', 'replace', 'two', 'one')\nawait commit()\nawait write('b', 'new')\n"
    async with connect(vault) as client:
        outcome = await run(client, code, dry_run=True)
        assert "-one\n+two" in outcome["diff"] and "+new" in outcome["diff"] and outcome["changes"] == []
        message = await failure(client, code + "await cli('tally')", dry_run=True)
        assert "runs no program" in message and "+two" in message
        assert (await call(client, "history"))["changes"] == []
    assert files(vault) == {"a.md": "one\n"} and ledger.lines == []


async def test_read_only_and_the_guards_hold_inside_scripts(vault, configure):
    fill(vault, {"Journal/a.md": "a", "Private/b.md": "secret"})
    configure(sources={"notes": {"url": str(vault), "protect": ["Journal/"], "exclude": ["Private/"]}})
    async with connect(vault) as client:
        assert "PermissionError" in await failure(client, "await edit('Journal/a', 'append', 'x')")
        assert "secret" not in await failure(client, "print(await fetch('Private/b.md'))")
    async with connect(vault, read_only=True) as client:
        assert "PermissionError" in await failure(client, "await write('c', 'x')")
        assert "write" not in [each["name"] for each in (await call(client, "search_capabilities"))["functions"]]
        assert (await run(client, "(await fetch('Journal/a'))['text']"))["result"] == "a"
    assert len(files(vault)) == 2


async def test_a_session_keeps_variables_across_servers_and_a_failure_leaves_it(vault, era):
    async with connect(vault, era) as client:
        first = await run(client, "seen = [1]\nasync def say(x):\n  return (await echo(x))['text']", session="new")
        session = first["session"]
        await failure(client, "seen.append(2)\n1 / 0", session=session)
        await run(client, "seen.append(3)", session=session, dry_run=True)
        await run(client, "links = 'mine'", session=session)
        assert "NameError" in await failure(client, "seen")
        assert 'session="new"' in await failure(client, "1", session="mine")
    async with connect(vault, era) as client:
        assert (await run(client, "[seen, await say('hi'), links]", session=session))["result"] == [[1], "hi", "mine"]


async def test_a_session_expires(vault, monkeypatch):
    async with connect(vault) as client:
        session = (await run(client, "x = 1", session="new"))["session"]
        assert (await run(client, "x", session=session))["result"] == 1
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 61 * 60)
        assert "expired" in await failure(client, "x", session=session)


async def test_capabilities_are_found_by_words_and_described(vault, era):
    async with connect(vault, era) as client:
        everything = {each["name"]: each for each in (await call(client, "search_capabilities"))["functions"]}
        assert {"search", "fetch", "write", "matches", "commit", "cli"} <= everything.keys()
        assert everything["fetch"]["signature"].startswith("await fetch(id: str, section: str = None")
        assert everything["fetch"]["description"].endswith("an item's whole text comes at once.")
        assert "results: list[{id, title" in everything["search"]["signature"]
        best = (await call(client, "search_capabilities", query="rename"))["functions"][:2]
        assert [function["name"] for function in best] == ["rename", "move"]
        [edit] = (await call(client, "get_capability_schemas", names=["edit"]))["functions"]
        assert edit["input_schema"]["required"] == ["id", "action"] and "version" in edit["output_schema"]["properties"]
        assert "Did you mean edit" in await refusal(client, "get_capability_schemas", names=["edits"])
        assert everything["cli"]["signature"] in (await client.read_resource("pkb://namespace")).contents[0].text
