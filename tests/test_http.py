"""The HTTP transport, through a real `pkb serve` process on loopback."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import anyio
import httpx2
import pytest
from replicas import TOKENS, Replica, bearer, eventually, tool_call
from servers import scripted_http
from systems import needs_posix

from pkb.config import Config
from pkb.errors import ConfigError
from pkb.server.http.access import protect

OWNER = "owner-51b0"
HELLO = {"text": "hello"}
pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tokens = TOKENS | {"scripter": {"token": "scripter-1", "scopes": ["read", "code"]}}
    tokens["blind"] = {"token": "blind-1", "scopes": ["write"]}
    settings = {"tokens": tokens, "hosts": ["https://KB.example.com"], "log_format": "json"}
    home, notes = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("notes")
    (notes / "Plan.txt").write_text("The plan.")
    settings["download_dir"] = str(home / "downloads")
    with Replica(home, settings, notes, environment={"PKB_TOKEN": OWNER}) as replica:
        yield replica.ready()


@pytest.fixture
def start(tmp_path, vault):
    return lambda settings, *arguments, **options: Replica(tmp_path / "replica", settings, vault, *arguments, **options)


class TestWhoGetsIn:
    def test_a_challenge_names_its_cause(self, server):
        missing, wrong, blind = (server.post(token, "echo", HELLO) for token in (None, "wrong", "blind-1"))
        assert missing.headers["www-authenticate"] == 'Bearer realm="pkb"'
        assert wrong.headers["www-authenticate"].startswith('Bearer realm="pkb", error="invalid_token"')
        for response, cause in ((missing, "Send a token"), (wrong, "not one of"), (blind, "the scope `read`")):
            assert cause in response.json()["error"]["message"]
        assert server.logged(message="refused", status=403, client="127.0.0.1")

    def test_a_final_slash_needs_a_token_too_and_is_not_redirected(self, server):
        request, headers = tool_call("echo", HELLO)
        assert server.http.post("/mcp/", json=request, headers=headers).status_code == 401
        assert server.http.post("/mcp/", json=request, headers=headers | bearer("ada")).status_code == 200

    @pytest.mark.parametrize("token", [None, "wrong", OWNER[:-1], OWNER + "0"])
    def test_a_missing_or_wrong_token_is_challenged(self, server, token):
        response = server.post(token, "echo", HELLO)
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Bearer ")

    @pytest.mark.parametrize(
        ("headers", "status"),
        [
            ({"Host": "kb.example.com"}, 200),
            ({"Host": "localhost:1", "Origin": "http://[::1]:6274"}, 200),
            ({"Origin": "https://kb.example.com"}, 200),
            ({"Host": "other.example.com"}, 421),
            ({"Host": "127.0.0.1.example.com"}, 421),
            ({"Host": "[broken"}, 421),
            ({"Origin": "https://other.example.com"}, 403),
            ({"Origin": "http://localhost.example.com"}, 403),
            ({"Origin": "null"}, 403),
        ],
    )
    def test_host_and_origin_must_be_names_of_the_server(self, server, headers, status):
        assert server.post(OWNER, "echo", HELLO, headers).status_code == status

    def test_health_checks_need_no_token_and_tell_nothing(self, server):
        assert server.http.get("/healthz", headers={"Host": "probe"}).json() == {"status": "alive"}
        assert {server.http.request(method, "/healthz").status_code for method in ("HEAD", "POST", "PUT")} == {200}
        assert server.http.get("/readyz").json() == {"status": "ready"}
        assert "/mcp" in server.http.get("/").text

    def test_loopback_needs_no_token_but_checks_the_host(self, start):
        with start({}) as replica:
            assert replica.ready().call(None, "echo", **HELLO) == HELLO
            assert replica.post(None, "echo", HELLO, {"Host": "other.example.com"}).status_code == 421

    def test_another_address_is_refused_without_a_token(self, start):
        with start({}, "--host", "0.0.0.0") as replica:
            assert replica.process.wait(60) == 1
        assert "Set `token`" in replica.log

    def test_a_port_in_use_is_named(self, start):
        replica = start({})
        with socket.create_server(("127.0.0.1", replica.port)), replica:
            assert replica.process.wait(60) == 1
        assert "Choose another --host or --port" in replica.log

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"hosts": ["kb.example.com"]}, "Set `token`"),
            ({"token": "env://NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE"),
            ({"token": " "}, "printable ASCII"),
            ({"token": "same", "tokens": {"ada": {"token": "same"}}}, "also the token of owner"),
            ({"tokens": {"owner": {"token": "a"}}}, "cannot be called"),
            ({"oauth": {"issuer": "http://login.invalid", "audience": "https://kb.invalid"}}, "oauth.issuer"),
            ({"oauth": {"issuer": "https://login .invalid", "audience": "https://kb.invalid"}}, "oauth.issuer"),
        ],
    )
    def test_unsafe_settings_are_refused(self, settings, message):
        with pytest.raises(ConfigError, match=message):
            protect(None, Config.model_validate(settings), "127.0.0.1")

    def test_bad_settings_never_leave_the_notes_open(self, start):
        with start({"token": OWNER, "sematic": False}) as replica:
            assert "sematic" in replica.ready("/healthz").error(None, "search", query="plan")
            assert replica.http.get("/readyz").status_code == 503
            (replica.home / "config.toml").write_text(f'token = "{OWNER}"\nsemantic = false')
            response = replica.post(None, "search", {"query": "plan"})
            assert response.status_code == 401 or response.json()["result"]["isError"]


class TestWhoMayDoWhat:
    async def test_history_names_each_of_the_clients_who_wrote_at_once(self, server, era):
        async def write(token, name):
            async with server.client(token, era) as client:
                for number in range(3):
                    title = f"{name} {era} {number}"
                    await client.call_tool("write", {"title": title, "body": "a"})
                    history = await client.call_tool("history", {"id": title})
                    assert [change["by"] for change in history.structured_content["changes"]] == [name]

        async with anyio.create_task_group() as group:
            for token, name in (("ada", "ada"), ("bob", "bob"), (OWNER, "owner")):
                group.start_soon(write, token, name)

    async def test_a_reader_can_neither_write_nor_run_code(self, server, era):
        async with server.client("reader", era) as client:
            assert not (await client.call_tool("search", {"query": "plan"})).is_error
            write = await client.call_tool("write", {"title": "By reader", "body": "a"})
            code = await client.call_tool("execute_code", {"code": "1"})
        assert write.is_error and "scope" in write.content[0].text
        assert code.is_error and "scope" in code.content[0].text
        assert "By reader" in server.error("reader", "fetch", id="By reader.md")

    def test_a_script_cannot_write_for_a_principal_who_may_not(self, server):
        assert server.call("scripter-1", "execute_code", code="1 + 1")["result"] == 2
        assert "write" in server.error("scripter-1", "execute_code", code="await write('By script', 'a')")
        server.error("reader", "fetch", id="By script.md")

    def test_a_token_without_read_gets_nothing(self, server):
        response = server.post("blind-1", "echo", HELLO)
        assert response.status_code == 403
        assert "insufficient_scope" in response.headers["www-authenticate"]

    def test_a_handshake_session_belongs_to_its_principal(self, server):
        def send(token, method, params, **headers):
            headers |= bearer(token) | {"Accept": "application/json, text/event-stream"}
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return server.http.post("/mcp", json=body, headers=headers)

        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
        session = {"Mcp-Session-Id": send("ada", "initialize", hello).headers["mcp-session-id"]}
        assert send("bob", "ping", {}, **session).status_code == 404
        assert server.http.delete("/mcp", headers=session | bearer("bob")).status_code == 404
        assert send("ada", "ping", {}, **session).status_code == 200

    def test_only_an_owner_on_this_machine_saves_to_its_disk(self, server):
        arguments = {"document": "Plan.txt"}
        server.post("ada", "download_document", arguments)
        server.post(OWNER, "download_document", arguments, {"X-Forwarded-For": "192.0.2.1"})
        server.post(OWNER, "download_document", arguments, {"Host": "kb.example.com"})
        assert not list(server.home.glob("downloads/*"))
        assert Path(server.call(OWNER, "download_document", **arguments)["path"]).read_text() == "The plan."

    def test_a_remote_principal_cannot_approve_a_program(self, server):
        code = "await cli('git', '--version')"
        assert "remote_approvals" in server.error("ada", "execute_code", code=code)
        assert server.result(OWNER, "execute_code", code=code)["inputRequests"]

    def test_each_principal_has_a_rate_limit_of_their_own(self, start):
        with start({"tokens": TOKENS, "requests_per_minute": 2}) as replica:
            replica.ready()
            responses = [replica.post(token, "echo", HELLO) for token in ("ada", "ada", "ada", "bob")]
        assert [response.status_code for response in responses] == [200, 200, 429, 200]
        assert 0 < int(responses[2].headers["retry-after"]) <= 30
        assert "requests_per_minute" in responses[2].json()["error"]["message"]

    def test_the_longest_body_fits_in_a_request_however_it_is_escaped(self, server):
        request, headers = tool_call("write", {"title": "Long", "body": "🌵" * 1_000_000})
        headers |= bearer("ada") | {"Content-Type": "application/json"}
        assert (
            not server.http.post("/mcp", content=json.dumps(request), headers=headers).json()["result"].get("isError")
        )


class TestOperations:
    async def test_the_log_names_the_call_and_holds_no_content(self, server, era):
        async with server.client("bob", era) as client:
            await client.call_tool("write", {"title": f"Quokka {era}", "body": "quokka"})
            await client.call_tool("edit", {"id": f"Quokka {era}", "action": "replace", "find": "quokkas", "text": ""})
            await client.call_tool("search", {"query": "quokka", "quokka": 1})
        assert server.logged(principal="bob", tool="write", outcome="ok")
        assert server.logged(principal="bob", tool="edit", outcome="tool_error")
        assert "quokka" not in server.log.lower()
        assert TOKENS["bob"]["token"] not in server.log
        assert (server.home / "stdout").read_text() == ""

    def test_a_traceback_is_logged_without_its_message(self, monkeypatch):
        monkeypatch.delenv("PKB_DEBUG")
        script = """if True:
            import logging, sys
            from pkb.server.logs import configure_logging
            configure_logging(None)
            try:
                int(sys.argv[1])
            except ValueError:
                logging.exception("It failed")
        """
        log = subprocess.run([sys.executable, "-c", script, "quokka"], capture_output=True, text=True).stderr
        assert "It failed" in log and "ValueError" in log and "quokka" not in log

    def test_spans_reach_the_operators_exporter_and_name_the_log_line(self, start):
        launcher = [Path(sys.executable).with_name("opentelemetry-instrument")]
        exporters = {"OTEL_TRACES_EXPORTER": "console", "OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}
        with start({"log_format": "json"}, launcher=launcher, environment=exporters) as replica:
            replica.ready().call(None, "search", query="quokka")
        spans = (replica.home / "stdout").read_text()
        assert "tools/call search" in spans and "quokka" not in spans
        assert replica.logged(tool="search")[0]["trace_id"] in spans

    @pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
    async def test_a_stop_finishes_the_call_in_flight(self, start, vault, era):
        asked, may_answer = threading.Event(), threading.Event()

        def slow_model(request):
            asked.set()
            may_answer.wait(60)
            return 200, {}, json.dumps({"choices": [{"message": {"content": "In short."}}]}).encode()

        def stop_in_the_call():
            assert asked.wait(60)
            replica.process.terminate()
            eventually(lambda: not replica.answers("/healthz"))
            may_answer.set()

        (vault / "Plan.md").write_text("A long plan. " * 100)
        with scripted_http(slow_model) as model, start({"summarizer": {"url": model, "model": "m"}}) as replica:
            async with replica.ready().client(None, era, validate_tool_results=False) as client:
                threading.Thread(target=stop_in_the_call).start()
                result = await client.call_tool("summarize", {"id": "Plan.md"})
            assert result.structured_content["summary"] == "In short."
            assert replica.process.wait(60) == 0
        assert "ERROR" not in replica.log

    @pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
    def test_a_stop_ends_a_stream_of_notifications(self, start):
        request, headers = tool_call("", {})
        request["method"] = headers["Mcp-Method"] = "subscriptions/listen"
        request["params"] = {"_meta": request["params"]["_meta"], "notifications": {"resourcesListChanged": True}}
        del headers["Mcp-Name"]
        with start({}) as replica, replica.ready().http.stream("POST", "/mcp", json=request, headers=headers) as stream:
            lines = stream.iter_lines()
            assert any("acknowledged" in line for line in lines)
            assert replica.stop() == 0
            list(lines)
        assert "ERROR" not in replica.log


IDLERS = [b"", b"GET /healthz HT", b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"]


@needs_posix("`ulimit`")
def test_idle_sockets_time_out_and_never_use_up_the_descriptors(start, enter):
    with start({}, launcher=["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]) as replica:
        replica.ready()
        idlers = [enter(socket.create_connection(("127.0.0.1", replica.port), 60)) for _ in range(280)]
        for number, idler in enumerate(idlers):
            with suppress(ConnectionError):
                idler.sendall(IDLERS[number % len(IDLERS)])
        assert httpx2.get(f"{replica.address}/healthz", trust_env=False, timeout=60).is_success
        assert replica.call(None, "write", title="a", body="apple")["change"]
        for idler in idlers:
            with suppress(ConnectionError):
                while idler.recv(1000):  # It ends when the server hangs up.
                    pass
        assert replica.found(None, "apple") == ["a.md"]
    assert "Too many open files" not in replica.log and "Traceback" not in replica.log
