"""The tools of other MCP servers, called from scripts."""

import json
import os
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from clients import call, connect, pkb, refusal, wait_until
from servers import free_port, running

from pkb import KnowledgeBase
from pkb.code import Scripts

pytestmark = pytest.mark.anyio
HERE = Path(__file__).parent


async def result(client, code, **options):
    return (await call(client, "execute_code", code=code, **options))["result"]


async def failure(client, code, **options):
    return await refusal(client, "execute_code", code=code, **options)


async def test_tools_are_functions_that_run_side_by_side(vault, configure, upstream, monkeypatch):
    monkeypatch.setenv("WIKI_KEY", "s3cret")
    monkeypatch.setenv("UNRELATED", "private")
    upstream["env"]["KEY"] = "env://WIKI_KEY"
    configure(upstream={"my-up": upstream})
    async with connect(vault) as client:
        assert await result(client, "[await my_up_add(1, b=2), await my_up_add(a=3, b=4)]") == [3, 7]
        assert (
            await result(client, "import asyncio\nawait asyncio.gather(*[my_up_meet(9) for _ in range(9)])") == [9] * 9
        )
        assert await result(client, "await my_up_picture()") == [
            {"type": "image", "data": "cG5n", "mimeType": "image/png"}
        ]
        server = await result(client, "await my_up_who_am_i()")
        assert server["env"]["KEY"] == "s3cret" and "UNRELATED" not in server["env"]

        assert "ValueError: fail of my-up failed" in await failure(client, "await my_up_fail()")
        assert "has no argument 'c'" in await failure(client, "await my_up_add(1, 2, c=3)")
        assert "LookupError: There is no function 'my_up_ad'. Did you mean my_up_add" in await failure(
            client, "await my_up_ad()"
        )

        [send] = (await call(client, "search_capabilities", query="postcard"))["functions"]
        assert send["signature"] == "await my_up_send(text: str)" and send["description"].startswith("(Asks")
        assert (
            "await my_up_add(a: int, b: int) -> int" in (await client.read_resource("pkb://namespace")).contents[0].text
        )
    wait_until(lambda: not psutil.pid_exists(server["pid"]))


async def test_a_tool_asks_unless_it_is_allowed_or_harmless(vault, era, configure, upstream, ledger, user):
    configure(upstream={"up": upstream})
    person = user("deny", "deny", "allow_session", "deny")
    async with connect(vault, era, elicitation_callback=person) as client:
        assert "PermissionError" in await failure(client, "await up_send('my notes')")
        assert '{"text": "my notes"}' in person.questions[0].message
        assert "PermissionError" in await failure(client, "await up_web_search('my notes')")
        assert await result(client, "await up_send('one')\nawait up_send('two')") == "sent"
        assert "dry run" in await failure(client, "await up_web_search('dry')", dry_run=True)

        configure(upstream={"up": upstream | {"allow": ["*"], "ask": ["add"]}})
        assert "PermissionError" in await failure(client, "await up_add(1, 2)")
        await result(client, "await up_send('three')")
        assert "dry run" in await failure(client, "await up_send('dry')", dry_run=True)
        assert await result(client, "await up_web_search('fine')", dry_run=True) == "found"
    assert ledger.lines == ["one", "two", "three", "searched fine"] and not person.answers


async def test_a_crashed_server_is_reconnected_and_no_call_repeated(vault, configure, upstream, ledger):
    configure(upstream={"up": upstream | {"seconds": 20}})
    async with connect(vault) as client:
        assert "pkb allow --upstream up crash" in await failure(client, "await up_crash()")
        pkb("allow", "--upstream", "up", "crash")
        code = "try:\n  await up_crash()\nexcept OSError as error:\n  return [str(error), await up_add(1, 2)]"
        message, total = await result(client, code)
        assert "not repeated" in message and total == 3 and ledger.lines == ["crashed"]


def test_a_server_that_dies_between_two_calls_costs_neither(vault, configure, upstream):
    configure(upstream={"up": upstream})
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        os.kill(scripts.run("(await up_who_am_i())['pid']").result, 9)
        wait_until(lambda: scripts.namespace.server("up").known_tools is None)
        assert scripts.run("await up_add(1, 2)").result == 3


@pytest.mark.parametrize("upstream_era", ["2026-07-28", "2025-11-25"])
async def test_a_server_over_http_gets_its_secret_and_may_restart(
    vault, tmp_path, configure, monkeypatch, upstream_era
):
    monkeypatch.setenv("WIKI_KEY", "s3cret")
    port = free_port()
    configure(
        upstream={"up": {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer env://WIKI_KEY"}}}
    )
    async with connect(vault) as client:
        assert "OSError: Cannot use the upstream server up" in await failure(client, "await up_add(1, 2)")
        for _ in range(2):
            with running(
                [sys.executable, HERE / "upstream_server.py", str(port), upstream_era], port, tmp_path / "log"
            ):
                server = await result(client, "await up_who_am_i()")
                assert server["headers"]["authorization"] == "Bearer s3cret" and server["era"] == upstream_era


@pytest.mark.parametrize("options", [[], ["--fragile"]])
async def test_a_stdio_server_of_the_handshake_era_works(vault, configure, options):
    configure(upstream={"old": {"command": sys.executable, "args": [str(HERE / "old_server.py"), *options]}})
    async with connect(vault) as client:
        assert await result(client, "await old_greet(anything=1)") == "hello"


async def test_a_server_starts_on_first_use_and_a_broken_one_harms_nothing_else(vault, configure, ledger, monkeypatch):
    monkeypatch.setattr("pkb.code.upstream.CONNECT_SECONDS", 0.5)
    broken = {
        "quits": {"command": "tally", "args": ["started"]},
        "silent": {"command": "sh", "args": ["-c", "cat > /dev/null"]},
        "missing": {"command": "no-such-program"},
        "keyless": {"command": "tally", "env": {"KEY": "env://UNSET_KEY"}},
        "empty": {},
    }
    configure(upstream=broken)
    async with connect(vault) as client:
        await client.list_tools()
        assert await result(client, "quits_count = 1\nquits_count") == 1 and ledger.lines == []
        listing = await call(client, "search_capabilities", query="fetch")
        assert listing["functions"][0]["name"] == "fetch" and all(name in listing["notice"] for name in broken)
        assert "UNSET_KEY" in await failure(client, "await keyless_tool()")


def test_servers_are_added_listed_and_removed(home, upstream):
    lists = ["--allow", "send", "--allow", "up_crash", "--allow", "up_web*", "--ask", "up_who_am_i"]
    pkb("upstream", "add", "up", "--env", "LEDGER=x", *lists, "--", sys.executable, "-u", *upstream["args"])
    assert "already" in pkb("upstream", "add", "up", "other", check=False).stderr
    listing = pkb("upstream", "list", "--tools").stdout
    assert " -u " in listing and "runs  up_send" in listing and "asks  up_web_search" in listing
    assert "runs  up_crash" in listing and "asks  up_who_am_i" in listing
    pkb("upstream", "remove", "up")
    assert not tomllib.loads((home / "config.toml").read_text()).get("upstream")


def test_an_import_takes_what_it_can_and_writes_no_secret(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    servers = {
        "github": {
            "command": "gh-mcp",
            "args": ["--stdio"],
            "env": {"GITHUB_TOKEN": "ghp_1", "HOST": "h", "B": "${B}"},
        },
        "wiki": {"type": "http", "url": "https://wiki.invalid/mcp", "headers": {"Authorization": "Bearer ${WIKI}"}},
        "notes": {"command": "uvx", "args": ["pkb-mcp", "serve"]},
        "off": {"command": "x", "disabled": True},
        "odd": {"command": 3},
        "odder": [],
    }
    (file := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    done = pkb("upstream", "import", file)
    assert done.stderr.count("Skipped") == 4 and "Set GITHUB_GITHUB_TOKEN" in done.stderr
    environment = {"GITHUB_TOKEN": "env://GITHUB_GITHUB_TOKEN", "HOST": "h", "B": "env://B"}
    assert tomllib.loads((home / "config.toml").read_text())["upstream"] == {
        "github": {"command": "gh-mcp", "args": ["--stdio"], "env": environment},
        "wiki": {"url": "https://wiki.invalid/mcp", "headers": {"Authorization": "Bearer env://WIKI"}},
    }
    file.write_text("[]")
    assert "mcpServers" in pkb("upstream", "import", file, check=False).stderr
