"""Asking the user, counted in real side effects."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import anyio
import pytest
from clients import PKB, call, connect, fill, http_server, refusal, stdio_server, wait_until
from mcp import Client, MCPError, StdioServerParameters
from mcp_types import ElicitResult, ErrorData, InputRequiredResult
from replicas import TOKENS, Replica
from team_servers import PASSWORD_VARIABLE, postgres  # noqa: F401

pytestmark = pytest.mark.anyio
SCRIPT = """
await cli('tally', 'before')
print('waiting')
answer = await cli('tally', 'asked', '--for', 'it')
await write('done', answer['stdout'], overwrite=True)
"""


@pytest.fixture(autouse=True)
def rules(configure, ledger):
    configure(code={"allow": ["tally before"]})


@pytest.fixture(params=["2026-07-28", "2025-11-25", "2025-06-18"])
def version(request, monkeypatch):
    if request.param == "2025-06-18":
        monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", request.param)
    return request.param


@pytest.fixture(params=["stdio", "http"])
def transport(request):
    return request.param


async def cannot_ask(context, question):
    raise AssertionError("the test answers by hand")


@asynccontextmanager
async def killable(transport, vault, home):
    """A client of a new server process, and a function that sends that process SIGKILL."""
    with ExitStack() as stack:
        if transport == "http":
            settings = {"code": {"allow": ["tally before"]}}
            replica = stack.enter_context(Replica(home, settings, str(vault))).ready()
            server, kill = f"{replica.address}/mcp", replica.kill
        else:
            pid = home / f"pid-{time.monotonic_ns()}"
            arguments = ["-c", f'echo $$ > {pid}; exec "$@"', "-", *PKB, "serve", str(vault)]
            server = StdioServerParameters(command="sh", args=arguments, env=dict(os.environ))

            def kill():
                os.kill(int(pid.read_text()), 9)

        async with Client(
            server, elicitation_callback=cannot_ask, keep_open_on_network_error=transport == "http"
        ) as client:
            yield client, kill


async def ask(client, code=SCRIPT, **arguments):
    question = await client.session.call_tool("execute_code", {"code": code, **arguments}, allow_input_required=True)
    assert isinstance(question, InputRequiredResult), question
    return question


async def answer(client, question, *values, code=SCRIPT, state=None, **arguments):
    forms = [ElicitResult(action="accept", content={"value": value}) for value in values]
    return await client.session.call_tool(
        "execute_code",
        {"code": code, **arguments},
        input_responses=dict(zip(question.input_requests, forms, strict=False)),
        request_state=state or question.request_state,
        allow_input_required=True,
    )


async def test_allow_deny_and_no_capability_everywhere(vault, ledger, user, version, transport):
    refusals = [
        "deny",
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
        ElicitResult(action="accept"),
        "ALLOW",
        ElicitResult(action="accept", content={"value": True}),
    ]
    person, mode = user(*refusals, "allow"), "auto" if version == "2026-07-28" else "legacy"
    with ExitStack() as stack:
        server = stack.enter_context(http_server(vault)) if transport == "http" else stdio_server(vault)
        async with Client(server, mode=mode) as client:
            message = await refusal(client, "execute_code", code=SCRIPT)
            assert "PermissionError" in message and "pkb allow tally asked --for" in message
            assert "pkb allow" in str((await call(client, "status"))["client_lacks"])
        async with Client(server, mode=mode, elicitation_callback=person) as client:
            assert client.protocol_version == version
            for _ in refusals:
                message = await refusal(client, "execute_code", code=SCRIPT)
                assert "line 4" in message and "PermissionError" in message and "- tally before" in message
            assert ledger.lines == ["before"] * 7 and not (vault / "done.md").exists()
            assert (await call(client, "execute_code", code=SCRIPT))["stdout"] == "waiting\n"
    assert ledger.lines == ["before"] * 8 + ["asked --for it"]
    assert (vault / "done.md").read_text() == "tallied asked --for it\n"
    question = person.questions[0]
    assert "\ntally asked --for it\n" in question.message and "`tally asked --for`" in question.message
    assert question.requested_schema["properties"]["value"]["enum"] == ["allow", "allow_session", "deny"]
    assert question.requested_schema.keys() == {"type", "properties", "required"}


async def test_an_answer_survives_kill_9_and_counts_once_in_a_race_and_a_replay(vault, home, ledger, transport):
    async with killable(transport, vault, home) as (client, kill):
        question = await ask(client)
        kill()
    outcomes = []

    async def race(client):
        outcomes.append((await answer(client, question, "allow")).structured_content)

    async with killable(transport, vault, home) as (one, _), killable(transport, vault, home) as (other, _):
        async with anyio.create_task_group() as tasks:
            for client in (one, other, one, other):
                tasks.start_soon(race, client)
        outcomes.append((await answer(other, question, "deny")).structured_content)
    assert ledger.lines == ["before", "asked --for it"]
    assert outcomes == [{"result": outcomes[0]["result"], "stdout": "waiting\n", "changes": ["1"]}] * 5


async def test_a_crash_after_the_answer_is_an_unknown_outcome_and_never_a_second_run(vault, home, ledger, monkeypatch):
    monkeypatch.setattr("pkb.code.suspended.SILENT_SECONDS", 0.3)
    code, hold = "await cli('tally', 'wait')", Path(f"{ledger.path}.hold")
    hold.touch()

    async def answer_in_vain():
        with pytest.raises(MCPError):
            await answer(client, question, "allow", code=code)

    async with killable("stdio", vault, home) as (client, kill), anyio.create_task_group() as tasks:
        question = await ask(client, code)
        tasks.start_soon(answer_in_vain)
        await anyio.to_thread.run_sync(wait_until, lambda: ledger.lines)
        kill()
        hold.unlink()
    async with connect(vault, elicitation_callback=cannot_ask) as client:
        assert "Outcome unknown" in (await answer(client, question, "allow", code=code)).content[0].text
    assert ledger.lines == ["wait"]


async def test_a_replayed_denial_stays_a_denial(vault, ledger):
    async with connect(vault, elicitation_callback=cannot_ask) as client:
        question = await ask(client)
        first, second = await answer(client, question, "deny"), await answer(client, question, "allow")
        assert first.is_error and second.content == first.content
        assert "PermissionError" in (await answer(client, await ask(client))).content[0].text
    assert ledger.lines == ["before"] * 2


async def test_a_forged_expired_or_misdirected_answer_is_refused(vault, tmp_path, ledger, monkeypatch):
    now = time.time
    async with connect(vault, elicitation_callback=cannot_ask) as client:
        question = await ask(client)
        with pytest.raises(MCPError):
            await answer(client, question, "allow", state=question.request_state[:-6] + "AAAAAA")
        with pytest.raises(MCPError):
            await answer(client, question, "allow", code="await cli('tally', 'other')")
        async with connect(fill(tmp_path / "other", {"a.md": ""}), elicitation_callback=cannot_ask) as elsewhere:
            assert "No script of yours" in (await answer(elsewhere, question, "allow")).content[0].text
        monkeypatch.setattr(time, "time", lambda: now() + 3700)
        with pytest.raises(MCPError):
            await answer(client, question, "allow")
        assert ledger.lines == ["before"]
        monkeypatch.setattr(time, "time", lambda: now() + 3400)
        assert not (await answer(client, question, "allow")).is_error


async def test_calls_held_together_are_asked_in_one_round_and_answered_each(vault, ledger):
    code = """
import asyncio
async def attempt(word):
    try:
        return (await cli('tally', word))['exit_code']
    except PermissionError:
        return 'refused'
await asyncio.gather(*[attempt(word) for word in ('a', 'before', 'b', 'c')])
"""
    async with connect(vault, elicitation_callback=cannot_ask) as client:
        question = await ask(client, code)
        assert len(question.input_requests) == 3 and ledger.lines == ["before"]
        outcome = await answer(client, question, "allow", "deny", "allow", code=code)
    assert outcome.structured_content["result"] == [0, 0, "refused", 0]
    assert sorted(ledger.lines) == ["a", "before", "c"]


async def test_allow_session_lasts_for_the_script_and_its_session_only(vault, era, home, ledger, user):
    person, written = user("allow_session", "deny", "deny", "allow_session", "deny"), (home / "config.toml").read_text()
    async with connect(vault, era, elicitation_callback=person) as client:
        code = "for name in 'ab':\n  await cli('tally', 'add', '-v', name)"
        session = (await call(client, "execute_code", code=code, session="new"))["session"]
        await call(client, "execute_code", code="await cli('tally', 'add', '-v', 'c')", session=session)
        await refusal(client, "execute_code", code="await cli('tally', 'add', '-v', '-f')", session=session)
        await refusal(client, "execute_code", code=code)
        await refusal(client, "execute_code", code="await cli('tally', 'lost')\n1 / 0", session=session)
        await refusal(client, "execute_code", code="await cli('tally', 'lost')", session=session)
    assert ledger.lines == ["add -v a", "add -v b", "add -v c", "lost"] and not person.answers
    assert (home / "config.toml").read_text() == written


async def test_the_handshake_era_does_not_ask_what_an_earlier_answer_settles(vault, ledger, user):
    code = "import asyncio\nawait asyncio.gather(*[cli('tally', 'add', name) for name in 'abc'])"
    person = user(ElicitResult(action="cancel"), ErrorData(code=-32603, message="no window"), "allow_session")
    async with connect(vault, "legacy", elicitation_callback=person) as client:
        assert "dismissed" in await refusal(client, "execute_code", code=code)
        assert "pkb allow tally add" in await refusal(client, "execute_code", code=code)
        await call(client, "execute_code", code=code)
    assert sorted(ledger.lines) == ["add a", "add b", "add c"]


async def test_a_question_shows_hidden_characters(vault):
    async with connect(vault, elicitation_callback=cannot_ask) as client:
        [form] = (await ask(client, r"await cli('tally', 'a\nb\u202ec')")).input_requests.values()
    assert r"tally 'a\nb\u202ec'" in form.params.message


async def test_others_run_meanwhile_and_their_newer_variables_stay(vault, era):
    async def meanwhile(context, question):
        await call(client, "execute_code", code="x = 'newer'", session=session)
        return ElicitResult(action="accept", content={"value": "allow"})

    async with connect(vault, era, elicitation_callback=meanwhile) as client:
        session = (await call(client, "execute_code", code="x = 'first'", session="new"))["session"]
        outcome = await call(client, "execute_code", code="await cli('tally')\nx = 'older'", session=session)
        assert "not kept" in outcome["notice"]
        assert (await call(client, "execute_code", code="x", session=session))["result"] == "newer"


async def test_a_note_that_changes_during_the_wait_fails_the_commit_whole(vault, era, configure, upstream):
    async def edit_meanwhile(context, question):
        (vault / "a.md").write_text((vault / "a.md").read_text() + "!")
        return ElicitResult(action="accept", content={"value": "allow"})

    configure(upstream={"up": upstream})
    fill(vault, {"a.md": "a"})
    staged = "await write('b', 'x')\nawait edit('a', 'append', 'mine')\nawait up_send('hi')"
    only_read = (
        "a = await fetch('a')\nawait cli('tally')\nawait write('b', 'x')\n{}await write('a', a['text'] + '?', True)"
    )
    async with connect(vault, era, elicitation_callback=edit_meanwhile) as client:
        for code in (staged, only_read.format("")):
            assert "changed 'a.md'" in await refusal(client, "execute_code", code=code)
            assert not (vault / "b.md").exists()
        await call(client, "execute_code", code=only_read.format("a = await fetch('a')\n"))
    assert (vault / "a.md").read_text() == "a!!!?"


async def test_a_team_keeps_scopes_sessions_and_answers_apart(vault, tmp_path, ledger, monkeypatch, postgres):  # noqa: F811
    tokens = TOKENS | {"coder": {"token": "coder-31b0", "scopes": ["read", "code"]}}
    secrets = {f"TOKEN_{name}": each["token"] for name, each in tokens.items()}
    named = {name: each | {"token": f"env://TOKEN_{name}"} for name, each in tokens.items()}

    state = postgres.new_database()
    monkeypatch.setenv("PGPASSWORD", os.environ[PASSWORD_VARIABLE])

    def replica(name, **code):
        settings = {"state": state, "tokens": named, "code": {"allow": ["tally before"], **code}}
        return Replica(tmp_path / name, settings, str(vault), environment=secrets)

    with replica("one", remote_approvals=True) as one, replica("two", remote_approvals=True) as two:
        one.ready(), two.ready()
        assert "PermissionError" in one.error("coder-31b0", "execute_code", code="await write('a', 'x')")
        assert "scope" in one.post("reader", "execute_code", {"code": "await cli('tally', 'before')"}).text
        session = one.call("ada", "execute_code", code="x = 1", session="new")["session"]
        assert two.call("ada", "execute_code", code="x", session=session)["result"] == 1
        assert "no session" in two.error("bob", "execute_code", code="x", session=session)

        async with one.client("ada", elicitation_callback=cannot_ask) as ada:
            question = await ask(ada)
        async with two.client("bob", elicitation_callback=cannot_ask) as bob:
            with pytest.raises(MCPError):
                await answer(bob, question, "allow")
        assert ledger.lines == ["before"]
        async with two.client("ada", elicitation_callback=cannot_ask) as ada:
            assert not (await answer(ada, question, "allow")).is_error

        settings = one.home / "config.toml"
        settings.write_text(settings.read_text().replace("remote_approvals = true", ""))
        assert "code.remote_approvals" in one.error("ada", "execute_code", code=SCRIPT)
    assert ledger.lines == ["before", "asked --for it", "before"]
    audit = subprocess.check_output([*PKB, "audit", "--json"], env=os.environ | {"PKB_HOME": str(one.home)})
    events = [entry["event"] for entry in json.loads(audit) if entry["principal"] == "ada"]
    assert events == ["run", "ended", "asked", "allow", "run", "ended", "run", "ended", "refused"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_fastmcp_client_can_allow_and_deny(vault, ledger, mode):
    if not (python := os.environ.get("PKB_TEST_FASTMCP_PYTHON")):
        assert os.environ.get("CI") != "true", "PKB_TEST_FASTMCP_PYTHON is not set"
        pytest.skip("PKB_TEST_FASTMCP_PYTHON does not name a Python that has fastmcp 4")
    command = [python, Path(__file__).with_name("fastmcp_client.py"), mode, SCRIPT, *PKB, "serve", vault]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    version, denied, allowed = json.loads(subprocess.check_output(command, env=os.environ | quiet, timeout=120))
    assert (version == "2026-07-28") == (mode == "auto")
    assert "PermissionError" in denied and "waiting" in allowed
    assert ledger.lines == ["before", "before", "asked --for it"]
