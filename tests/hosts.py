"""The two places where the browser's page is shown, each in front of a real pkb process, and the tools they need."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from playwright.sync_api import Browser, Frame, Page, sync_playwright
from servers import require_program

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "vault"
PKB = [sys.executable, "-m", "pkb"]
SHOWS_APPS = advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})


def node_tool(name: str) -> str:
    require_program("node")
    return require_program(
        str(Path(os.environ.get("PKB_TEST_NODE_TOOLS", "$PKB_TEST_NODE_TOOLS"), "node_modules/.bin", name))
    )


def settings_in(home: Path) -> dict[str, str]:
    return {**os.environ, "PKB_HOME": str(home), "PKB_SEMANTIC": "false"}


@contextmanager
def chromium() -> Iterator[Browser]:
    program = require_program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@dataclass
class Tab:
    address: str

    def show(self, page: Page, theme: str = "light", **arguments: str) -> Frame:
        page.emulate_media(color_scheme=theme)
        page.goto(f"{self.address}&{urlencode(arguments)}")
        return page.main_frame


@contextmanager
def tab(vault: Path, home: Path, *options: str) -> Iterator[Tab]:
    command = [*PKB, "ui", "--folder", str(vault), "--no-open", *options]
    with subprocess.Popen(command, env=settings_in(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Tab(process.stdout.readline().split()[1])
        finally:
            process.terminate()


@dataclass
class Chat:
    portal: BlockingPortal
    client: Client
    script: str

    def call(self, name: str, arguments: dict) -> dict:
        result = self.portal.call(partial(self.client.call_tool, name, arguments))
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    def show(self, page: Page, theme: str = "light", **arguments: str) -> Frame:
        html = self.portal.call(self.client.read_resource, "ui://pkb/browser.html").contents[0].text
        page.expose_function("callTool", self.call)
        page.add_script_tag(content=self.script)
        page.evaluate("(app) => showApp(app)", {"html": html, "input": arguments, "theme": theme})
        return page.query_selector("iframe").content_frame()


@contextmanager
def chat(vault: Path, home: Path, *further: Path) -> Iterator[Chat]:
    bundling = [node_tool("esbuild"), str(ROOT / "tests/browser/chat.js"), "--bundle", "--minify"]
    modules = {**os.environ, "NODE_PATH": str(Path(os.environ["PKB_TEST_NODE_TOOLS"], "node_modules"))}
    script = subprocess.run(bundling, env=modules, capture_output=True, encoding="utf-8", check=True).stdout
    arguments = [*PKB[1:], "serve", str(vault), *map(str, further)]
    server = StdioServerParameters(command=PKB[0], args=arguments, env=settings_in(home))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, extensions=[SHOWS_APPS])) as client,
    ):
        yield Chat(portal, client, script)
