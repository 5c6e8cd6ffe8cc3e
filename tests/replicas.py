"""`pkb serve` over HTTP as a real process, nginx as docs/team.md sets it up, and clients for both."""

import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import httpx2
import tomlkit
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from servers import certificates, free_port, require_program, running

GUIDE = Path(__file__).parent.parent / "docs" / "team.md"
TOKENS = {
    "ada": {"token": "ada-4f1c", "scopes": ["read", "write", "code"]},
    "bob": {"token": "bob-9e2d", "scopes": ["read", "write", "code"]},
    "reader": {"token": "reader-77aa", "scopes": ["read"]},
}


def bearer(name):
    """`name` is one of TOKENS, or a token."""
    return {"Authorization": f"Bearer {TOKENS[name]['token'] if name in TOKENS else name}"} if name else {}


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return value


class Endpoint:
    def __init__(self, address, tls=None):
        self.address = address
        self.http = httpx2.Client(base_url=address, verify=tls or False, trust_env=False, timeout=90)
        self.tls = tls

    @asynccontextmanager
    async def client(self, token=None, mode="auto", auth=None, **options):
        http = httpx2.AsyncClient(
            headers=bearer(token), auth=auth, verify=self.tls or False, trust_env=False, timeout=90
        )
        transport = streamable_http_client(f"{self.address}/mcp", http_client=http)
        async with http, Client(transport, mode=mode, **options) as client:
            yield client

    def post(self, token, tool, arguments, headers=None, **params):
        """One tool call of the stateless era, as the bare HTTP response."""
        body, routing = tool_call(tool, arguments, **params)
        return self.http.post("/mcp", json=body, headers=routing | bearer(token) | (headers or {}))

    def result(self, token, tool, **arguments):
        return self.post(token, tool, arguments).raise_for_status().json()["result"]

    def call(self, token, tool, **arguments):
        result = self.result(token, tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def error(self, token, tool, **arguments):
        result = self.result(token, tool, **arguments)
        assert result.get("isError"), result
        return result["content"][0]["text"]

    def found(self, token, query):
        return [hit["id"] for hit in self.call(token, "search", query=query)["results"]]

    def answers(self, path):
        with suppress(httpx2.TransportError):
            return self.http.get(path).is_success
        return False


def tool_call(tool, arguments, **params):
    """The body and the headers."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }
    params |= {"name": tool, "arguments": arguments, "_meta": meta}
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": tool}
    headers["Accept"] = "application/json, text/event-stream"
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers


class Replica(Endpoint):
    """Entering starts it; `ready` waits for it, so that several can start together."""

    def __init__(self, home, settings, *arguments, launcher=(), environment=None):
        self.home, self.port = home, free_port()
        super().__init__(f"http://127.0.0.1:{self.port}")
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.toml").write_text(tomlkit.dumps({"semantic": False} | settings))
        self._command = [*launcher, sys.executable, "-m", "pkb", "serve", "--transport", "streamable-http"]
        self._command += ["--port", str(self.port), *arguments]
        self._environment = os.environ | {"PKB_HOME": str(home)} | (environment or {})

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.http.close()
        self.stop()

    def start(self):
        with (self.home / "log").open("ab") as log, (self.home / "stdout").open("ab") as output:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        return self

    def ready(self, path="/readyz", seconds=120):
        eventually(lambda: self.process.poll() is not None or self.answers(path), seconds)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait(60)

    @property
    def log(self):
        return (self.home / "log").read_text()

    def logged(self, **fields):
        """The lines of a JSON log that have these fields."""
        return [line for line in map(json.loads, self.log.splitlines()) if fields.items() <= line.items()]


_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    {site}
}}
"""


@contextmanager
def nginx(first, second):
    program, port = require_program("nginx"), free_port()
    with tempfile.TemporaryDirectory(prefix="nginx") as folder:
        home = Path(folder)
        authority, certificate = certificates(home)
        site = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
        for example, real in {
            "10.0.0.11:8000": f"127.0.0.1:{first.port}",
            "10.0.0.12:8000": f"127.0.0.1:{second.port}",
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/ssl/kb.pem": certificate,
        }.items():
            assert example in site
            site = site.replace(example, real)
        (home / "nginx.conf").write_text(_NGINX.format(site=site))
        with running([program, "-p", home, "-e", "stderr", "-c", home / "nginx.conf"], port, home / "log"):
            front = Endpoint(f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=authority))
            with front.http:
                yield front
