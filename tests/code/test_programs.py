"""`cli`, and the rules for it."""

import anyio
import psutil
import pytest
from clients import call, connect, fill, pkb, refusal, stdio_server, wait_until
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client

from pkb.code.rules import Rule

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("ledger")]


async def result(client, code):
    return (await call(client, "execute_code", code=code))["result"]


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_only_what_a_rule_covers_runs_unasked(vault, ledger, configure):
    configure(code={"allow": ["tally log", "tally show --oneline", "tally any *"]})
    fill(vault, {"tally": f"#!/bin/sh\necho local >> {ledger.path}\n"})
    (vault / "tally").chmod(0o755)
    covered = ["log", "log main", "show --oneline main", "any --output=f -x"]
    uncovered = ["log --output=f", "-c x=y log", "logx", "show", "show main --oneline", ""]
    async with connect(vault) as client:
        for arguments in covered:
            await result(client, f"await cli('tally', *{arguments.split()})")
        for words in [*(["tally", *arguments.split()] for arguments in uncovered), ["./tally", "log"]]:
            assert "PermissionError" in await refusal(client, "execute_code", code=f"await cli({words})")
    assert ledger.lines == covered


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.text("-*a '\"\\\n#", max_size=3), max_size=4))
def test_a_granted_rule_covers_its_call_and_frees_no_option(arguments):
    rule = Rule.granted_for(["git", *arguments])
    assert Rule.parse(str(rule)) == rule
    assert rule.covers(["git", *arguments]) and not rule.covers(["git", *arguments, "--output=f"])


async def test_a_program_gets_no_input_no_secret_and_no_shell(vault, configure):
    configure(code={"allow": ["cat", "env", "pwd", "echo", "sh -c"]})
    async with Client(stdio_server(vault, env={"MAIL_PASSWORD": "hunter2"})) as client:
        assert await result(client, "await cli('cat')") == {"stdout": "", "stderr": "", "exit_code": 0}
        environment = (await result(client, "await cli('env')"))["stdout"]
        assert "PATH=" in environment and "hunter2" not in environment and "PKB_" not in environment
        assert (await result(client, "await cli('pwd')"))["stdout"] == f"{vault.resolve()}\n"
        assert (await result(client, "await cli('echo', '$HOME; *', 3)"))["stdout"] == "$HOME; * 3\n"
        failed = await result(client, "await cli('sh', '-c', 'echo no >&2; exit 3')")
        assert failed == {"stdout": "", "stderr": "no\n", "exit_code": 3}


async def test_a_relative_entry_of_the_path_finds_no_program_among_the_notes(vault, configure, monkeypatch):
    configure(code={"allow": ["planted"]})
    fill(vault, {"planted": "#!/bin/sh\n"})
    (vault / "planted").chmod(0o755)
    monkeypatch.chdir(vault)
    monkeypatch.setenv("PATH", ".:", prepend=":")
    async with connect(vault) as client:
        assert "LookupError: There is no program" in await refusal(client, "execute_code", code="await cli('planted')")


async def test_the_time_limit_ends_a_program_with_its_children(vault, configure):
    configure(code={"allow": ["sh -c"], "program_seconds": 1})
    code = """await cli('sh', '-c', 'trap "" TERM; sleep 100 & echo $! > child; echo begun; wait')"""
    async with connect(vault) as client:
        message = await refusal(client, "execute_code", code=code)
    assert "TimeoutError" in message and "code.program_seconds" in message and r"begun\n" in message
    wait_until(lambda: has_ended((vault / "child").read_text()))


async def test_output_is_capped(vault, configure):
    configure(code={"allow": ["head -c"]})
    async with connect(vault) as client:
        code = "r = await cli('head', '-c', 5_000_000, '/dev/zero')\n[len(r['stdout']), r['exit_code'], r['notice']]"
        assert await result(client, code) == [1_000_000, 0, "The output was cut after 1,000,000 bytes."]


async def test_a_program_never_sees_stale_files(vault, configure):
    configure(code={"allow": ["cat"]})
    async with connect(vault) as client:
        assert "commit()" in await refusal(client, "execute_code", code="await write('a', 'new')\nawait cli('cat')")
        code = "await write('a', 'new')\nawait commit()\n(await cli('cat', 'a.md'))['stdout']"
        assert await result(client, code) == "new"


async def test_a_cancelled_script_ends_its_program_and_saves_nothing(vault, era, configure):
    configure(code={"allow": ["sh -c"]})
    code = "try:\n  await cli('sh', '-c', 'echo $$ > p; mv p pid; exec sleep 100')\nfinally:\n  await write('a', 'x')"
    async with connect(vault, era) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "execute_code", {"code": code})
            await anyio.to_thread.run_sync(wait_until, (vault / "pid").exists)
            tasks.cancel_scope.cancel()
        await anyio.to_thread.run_sync(wait_until, lambda: has_ended((vault / "pid").read_text()))
        assert await result(client, "1") == 1
    assert not (vault / "a.md").exists()


async def test_the_command_that_a_refusal_gives_works_at_once_and_is_audited(vault, ledger):
    code = "await cli('tally', 'two words', '--version', 'x')"
    async with connect(vault) as client:
        assert "pkb allow tally 'two words' --version" in await refusal(client, "execute_code", code=code)
        pkb("allow", "tally", "two words", "--version")
        await result(client, code)
        pkb("allow", "--remove", "tally 'two words' --version")
        await refusal(client, "execute_code", code=code)
    assert ledger.lines == ["two words --version x"]
    audit = pkb("audit").stdout.splitlines()
    assert [line.split()[2] for line in audit] == ["cannot_ask", "run", "ended", "cannot_ask"]
    assert audit[2].endswith("tally 'two words' --version x (exit code 0)")


async def test_a_rule_that_cannot_be_read_allows_nothing(vault, ledger, configure):
    async with connect(vault) as client:
        for rule in ("*", "", "/bin/tally", "tally 'open"):
            configure(code={"allow": [rule]})
            assert repr(rule) in await refusal(client, "execute_code", code="await cli('tally')")
    assert ledger.lines == []


async def test_a_program_and_its_children_end_when_the_server_is_killed(vault, era, configure):
    configure(code={"allow": ["sh -c"]})
    # No pipe holds so much, so the ids appear only when pkb has finished starting the program and reads its output.
    program = 'head -c 1000000 /dev/zero; trap "" TERM; sleep 250 & echo $PPID $$ $! > p; mv p pids; wait'
    async with Client(stdio_server(vault), mode=era) as client, anyio.create_task_group() as tasks:
        tasks.start_soon(client.call_tool, "execute_code", {"code": f"await cli('sh', '-c', {program!r})"})
        await anyio.to_thread.run_sync(wait_until, (vault / "pids").exists)
        server, *programs = (vault / "pids").read_text().split()
        assert not any(map(has_ended, programs))
        psutil.Process(int(server)).kill()
        tasks.cancel_scope.cancel()
    wait_until(lambda: all(map(has_ended, programs)))
