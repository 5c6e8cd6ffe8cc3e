"""The App as an MCP client sees it."""

import re
from html.parser import HTMLParser

import pytest
from clients import call, connect, fill, found, refusal
from hosts import SHOWS_APPS
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from pkb.browser.markdown.links import Origin
from pkb.browser.markdown.text import MarkdownText

pytestmark = pytest.mark.anyio


async def shown(vault, files, id):
    async with connect(fill(vault, files), extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        return await call(client, "browser_item", id=id)


async def test_open_browser_names_one_small_page_that_needs_no_network(vault, era):
    async with connect(vault, era, extensions=[SHOWS_APPS]) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        [page] = (await client.read_resource(tools["open_browser"].meta["ui"]["resourceUri"])).contents
        assert EXTENSION_ID in client.server_capabilities.extensions
    assert (page.uri, page.mime_type) == ("ui://pkb/browser.html", APP_MIME_TYPE)
    assert len(page.text.encode()) < 150_000
    assert set(re.findall(r"https?://[\w./]+", page.text)) == {"http://www.w3.org/2000/svg"}


async def test_the_pages_own_tools_are_hidden_from_the_model(vault, era):
    async with connect(vault, era, extensions=[SHOWS_APPS]) as with_apps, connect(vault, era) as without:
        offered = {tool.name: tool.meta for tool in (await with_apps.list_tools()).tools}
        only_for_apps = offered.keys() - {tool.name for tool in (await without.list_tools()).tools}
    assert only_for_apps == {name for name in offered if name.startswith("browser_")} >= {"browser_item"}
    assert all(offered[name] == {"ui": {"visibility": ["app"]}} for name in only_for_apps)


async def test_a_client_without_apps_gets_an_overview(example, era):
    async with connect(example, era) as client:
        await found(client, "")
        overview = await call(client, "open_browser")
        mail = await call(client, "open_browser", view="messages", query="scaffolding")
    assert overview["counts"] == {"note": 15, "document": 2, "message": 3}
    assert {"path": "House", "count": 3} in overview["folders"] and overview["tags"][0]["name"] == "board"
    assert "pkb ui" in overview["notice"]
    assert mail["items"][0]["id"] == "mail:roof-quote-3@example.com"


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("[[plan]]", "#id=a%2FPlan.md"),
        ("[[b/Plan#Next steps|it]]", "#id=b%2FPlan.md&amp;section=Next+steps"),
        ("[x](../b/Plan.md)", "#id=b%2FPlan.md"),
        ("[x](Caf%C3%A9%20list.md)", "#id=Caf%C3%A9+list.md"),
        ("|a|\n|-|\n|[[Café list\\|it]]|", "#id=Caf%C3%A9+list.md"),
        ("[[Trip: May]]", "#missing=Trip%3A+May"),
        ("[[#Below]]", "#section=Below"),
        ("See https://example.com/a?b=1&c=2.", "https://example.com/a?b=1&amp;c=2"),
    ],
)
async def test_a_link_leads_where_obsidian_would_take_it(vault, written, address):
    files = {"a/From.md": written, "a/Plan.md": "", "b/Plan.md": "", "Café list.md": ""}
    assert re.findall(r'href="([^"]*)"', (await shown(vault, files, "a/From.md"))["html"]) == [address]


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("a.md", "---\nx: [1,\n---\nbody", "x: [1,"),
        ("a.md", "Use List<String> here", "List&lt;String&gt;"),
        ("a.txt", "# not <b>markup</b>", "# not &lt;b&gt;markup"),
    ],
)
async def test_what_is_not_markdown_stays_visible(vault, name, text, kept):
    assert kept in (await shown(vault, {name: text}, name))["html"]


async def test_an_excluded_or_huge_picture_is_not_served(vault, home):
    fill(vault, {"Private/scan.png": b"x", "huge.svg": bytes(5_000_001), "a.md": "![[scan.png]]"})
    (home / "config.toml").write_text(f"[sources.notes]\nurl = '{vault}'\nexclude = ['Private/']")
    async with connect(vault, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        assert "#missing=scan.png" in (await call(client, "browser_item", id="a.md"))["html"]
        assert "exclude" in await refusal(client, "browser_picture", id="Private/scan.png")
        assert "over 5 MB" in await refusal(client, "browser_picture", id="huge.svg")
        assert "not a picture" in await refusal(client, "browser_picture", id="a.md")


PIECES = [
    *("<", ">", '"', "'", "\n", "\n\n", " ", "`", "[", "](", ")", "![", "[[", "]]", "|", "&#x6a;", "<!--", "-->", "="),
    *("<a href=", "<img src=", " alt=", "<svg>", "<script>", "<input ", "<td style=", " onclick=", "<table>", "</a>"),
    *("javascript:x", "data:x", "//127.0.0.1", "http://127.0.0.1/", "#", "x"),
]
FOR_THE_PAGE = ("title", "data-line", "data-file", "data-tag")


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("img", "svg", "script", "style", "iframe", "form")
        for name, value in attributes:
            assert name in ("href", "rel", "class", "type", "disabled", "checked", "start", "style", *FOR_THE_PAGE)
            assert name != "href" or value.startswith(("#", "http://"))
            assert name != "style" or "127.0.0.1" not in value


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_mix_of_markup_survives_as_anything_active(text):
    Inert().feed(MarkdownText(text, Origin(resolve=lambda target, style: target), keeps_breaks=False).whole_html())
