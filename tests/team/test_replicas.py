"""Two real replicas on one PostgreSQL database, each with a home of its own, and nginx in front."""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import anyio
import mcp_types
import pytest
import servers
import team_servers
import tomlkit
from replicas import GUIDE, TOKENS, Endpoint, Replica, eventually, nginx

SCRIPT = """
text = "before"
ran = await cli("mktemp", "-p", FOLDER)
await write(TITLE, text + " after")
ran["exit_code"]
"""
pytestmark = pytest.mark.anyio


class Team(NamedTuple):
    one: Replica
    two: Replica
    front: Endpoint
    postgres: team_servers.PostgresServer
    url: str


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    postgres = team_servers.shared(team_servers.postgres_server)
    settings = tomlkit.parse(re.search(r"```toml\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]).unwrap()
    settings["sources"]["notes"]["url"] = url = postgres.new_database()
    settings |= {"tokens": TOKENS, "code": {"remote_approvals": True}}
    del settings["state"]  # One replica names it, and the other finds it beside the notes.
    login = {"PGPASSWORD": servers.PASSWORD}
    with ExitStack() as stack:
        one = stack.enter_context(Replica(tmp_path_factory.mktemp("one"), settings | {"state": url}, environment=login))
        two = stack.enter_context(Replica(tmp_path_factory.mktemp("two"), settings, environment=login))
        yield Team(one.ready(), two.ready(), stack.enter_context(nginx(one, two)), postgres, url)


def text_of(replica, id):
    return replica.call("reader", "fetch", id=id)["text"]


def test_a_write_on_one_replica_is_found_by_the_next_search_on_the_other(team):
    for number in range(10):
        writer, reader = (team.one, team.two) if number % 2 else (team.two, team.one)
        writer.call("ada", "write", title="Latest", body=f"edition{number}x", overwrite=True)
        assert reader.found("bob", f'"edition{number}x"') == ["Latest.md"]
        assert reader.found("bob", f'"edition{number - 1}x"') == []


def test_a_move_on_one_replica_mends_the_others_links_and_is_undone_there(team):
    team.one.call("ada", "write", title="Soup", body="Leeks.")
    team.one.call("ada", "write", title="Menu", body="See [[Soup]].")
    moved = team.two.call("bob", "move", id="Soup.md", to="Broth.md")
    assert [link["id"] for link in team.one.call("ada", "links", id="Broth.md")["backlinks"]] == ["Menu.md"]
    team.one.call("ada", "undo", change=moved["change"])
    assert team.two.found("bob", '"leeks"') == ["Soup.md"]
    assert text_of(team.two, "Menu.md") == "See [[Soup]]."
    changes = team.two.call("bob", "history", id="Menu.md")["changes"]
    assert [(change["operation"], change["by"]) for change in changes] == [
        ("undo", "ada"),
        ("move", "bob"),
        ("write", "ada"),
    ]


def test_appends_from_both_replicas_at_once_are_all_there_once(team):
    team.one.call("ada", "write", title="Tally", body="")

    def append(number):
        (team.one, team.two)[number % 2].call("ada", "edit", id="Tally.md", action="append", text=str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(40)))
    assert sorted(map(int, text_of(team.two, "Tally.md").split())) == list(range(40))


def test_an_approval_asked_on_one_replica_is_answered_once_and_by_its_principal_on_the_other(team, tmp_path):
    (runs := tmp_path / "runs").mkdir()
    arguments = {"code": SCRIPT.replace("TITLE", "'Approved'").replace("FOLDER", repr(str(runs)))}
    question = team.one.result("ada", "execute_code", **arguments)
    assert "inputRequests" in question, question["content"][0]["text"]
    answer = {
        "requestState": question["requestState"],
        "inputResponses": {
            key: {"action": "accept", "content": {"value": "allow"}} for key in question["inputRequests"]
        },
    }
    assert "error" in team.two.post("bob", "execute_code", arguments, **answer).json()
    assert not list(runs.iterdir())
    first, replay = (
        replica.post("ada", "execute_code", arguments, **answer).json()["result"] for replica in (team.two, team.one)
    )
    assert first["structuredContent"]["result"] == replay["structuredContent"]["result"] == 0
    assert len(list(runs.iterdir())) == 1
    assert text_of(team.one, "Approved.md").split() == ["before", "after"]


def test_a_scripts_session_follows_its_principal_to_the_other_replica(team):
    session = team.one.call("ada", "execute_code", code="kept = 42", session="new")["session"]
    assert team.two.call("ada", "execute_code", code="kept", session=session)["result"] == 42
    team.two.error("bob", "execute_code", code="kept", session=session)


async def test_a_client_of_either_era_is_served_and_asked_through_nginx(team, era, tmp_path):
    async def allow(context, question):
        return mcp_types.ElicitResult(action="accept", content={"value": "allow"})

    code = SCRIPT.replace("TITLE", f"'Proxied {era}'").replace("FOLDER", repr(str(tmp_path)))
    async with team.front.client("ada", era, elicitation_callback=allow) as client:
        assert (await client.call_tool("execute_code", {"code": code})).structured_content["result"] == 0
        for _ in range(8):
            fetched = await client.call_tool("fetch", {"id": f"Proxied {era}"})
            assert fetched.structured_content["text"].split() == ["before", "after"]


async def test_a_listener_on_one_replica_hears_of_a_write_on_the_other(team):
    team.one.call("ada", "write", title="Watched", body="old")
    uri = "pkb://notes/Watched"
    async with team.two.client("reader") as client:
        assert (await client.read_resource(uri)).contents[0].text == "old"
        async with client.listen(resource_subscriptions=[uri]) as events:
            team.one.call("ada", "edit", id="Watched.md", action="replace", find="old", text="new")
            with anyio.fail_after(30):
                assert (await anext(aiter(events))).uri == uri
        assert (await client.read_resource(uri)).contents[0].text == "new"


def test_nginx_uses_both_replicas_and_outlasts_the_death_of_one(team):
    for _ in range(40):
        team.front.call("reader", "echo", text="a")
    assert team.one.logged(tool="echo") and team.two.logged(tool="echo")
    team.two.kill()
    for number in range(6):
        team.front.call("ada", "write", title=f"Meanwhile {number}", body="numbat")
    assert len(team.two.start().ready().found("reader", '"numbat"')) == 6


def test_while_postgres_is_away_writes_fail_reads_warn_and_all_recovers(team):
    team.one.call("ada", "write", title="Outage", body="wombat")
    assert team.two.found("bob", "wombat") == ["Outage.md"]
    with team.postgres.away(crash=True):
        assert "Cannot reach postgresql://" in team.one.error(
            "ada", "edit", id="Outage.md", action="append", text="lost"
        )
        for tool, arguments in {"search": {"query": "wombat"}, "fetch": {"id": "Outage.md"}, "browse": {}}.items():
            answer = team.two.call("bob", tool, **arguments)
            assert "stale" in answer["notice"] and "Outage.md" in str(answer)
        assert not team.two.call("bob", "status")["sources"][0]["available"]
        eventually(lambda: team.two.http.get("/readyz").json() == {"status": "unavailable"})
        assert team.two.answers("/healthz")
    team.one.call("ada", "edit", id="Outage.md", action="append", text="bilby")
    team.two.ready()
    assert team.two.found("bob", "bilby") == ["Outage.md"]
    assert "notice" not in team.two.call("bob", "search", query="bilby")
    assert text_of(team.two, "Outage.md").split() == ["wombat", "bilby"]


def test_a_replica_that_starts_while_postgres_is_away_joins_by_itself(team):
    team.one.call("ada", "write", title="Early", body="dunnart")
    team.two.stop()
    with team.postgres.away():
        team.two.start().ready("/healthz")
        assert "stale" in team.two.call("bob", "search", query="dunnart")["notice"]
    assert team.two.ready().found("bob", "dunnart") == ["Early.md"]
    assert team.two.call("ada", "execute_code", code="1")["result"] == 1


def test_running_replicas_follow_a_restore_from_backup(team, tmp_path):
    def run_from_guide(program):
        line = re.search(rf"^{program} (.*)", GUIDE.read_text(), re.MULTILINE)[1]
        command = [
            team_servers.postgres_program(program),
            *(team.url if word == "team" else word for word in shlex.split(line)),
        ]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PGPASSWORD": servers.PASSWORD}, check=True)

    kept = team.one.call("ada", "write", title="Backed up", body="potoroo")
    run_from_guide("pg_dump")
    team.one.call("ada", "write", title="Backed up", body="bettong", overwrite=True)
    assert team.two.found("bob", '"bettong"') == ["Backed up.md"]
    run_from_guide("pg_restore")
    for replica in (team.one, team.two):
        assert (replica.found("bob", '"potoroo"'), replica.found("bob", '"bettong"')) == (["Backed up.md"], [])
    assert team.two.call("bob", "undo", change=kept["change"])["ids"] == ["Backed up.md"]


def test_replicas_on_s3_share_history_index_documents_and_outlast_an_outage(s3, postgres, enter, tmp_path):
    proxy = enter(servers.Proxy(s3.port))
    source = s3.new_prefix(proxy.port)
    state = postgres.new_database().replace("pkb@", f"pkb:{servers.PASSWORD}@")
    one, two = (
        enter(Replica(tmp_path / name, {"state": state, "sources": {"notes": source | pace}, "tokens": TOKENS}))
        for name, pace in {"one": {"refresh_seconds": 3600}, "two": {"refresh_seconds": 0.2}}.items()
    )
    s3.client().put(source["url"].removeprefix("s3://team/") + "/Report.html", b"<p>echidna</p>")
    written = one.ready().call("ada", "write", title="Shared", body="platypus")
    assert one.found("ada", "platypus") == ["Shared.md"]
    assert text_of(two.ready(), "Shared.md") == "platypus"
    eventually(lambda: sorted(two.found("bob", "platypus echidna")) == ["Report.html", "Shared.md"])

    proxy.drop()
    assert "Cannot reach the bucket" in one.error("ada", "edit", id="Shared.md", action="append", text="lost")
    eventually(lambda: "stale" in one.call("ada", "search", query="platypus").get("notice", ""))
    assert "stale" in one.call("ada", "fetch", id="Shared.md")["notice"]
    proxy.heal()
    eventually(lambda: "notice" not in one.call("ada", "search", query="platypus"))
    assert two.call("bob", "undo", change=written["change"])["ids"] == ["Shared.md"]
