"""Pages, pictures and originals: at the page's tools, and in both hosts."""

import base64
import io
import random
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from browsing import pkb_in, results, search, title
from clients import call, connect, fill, found, refusal
from drawn import encoded
from hosts import SHOWS_APPS
from outlook_samples import make_msg
from PIL import Image
from playwright.sync_api import expect
from samples import make_mbox, make_message, make_pdf

from pkb.formats.mail.outlook.mapi import Tag
from pkb.principal import Principal, current_principal

MANUAL = "Pumps & pipes/Manual #2 ü.pdf"
PAGE = "<!doctype html><title>Saved</title><script>window.ran = 1</script><p>A saved page"
ARCHIVE = b"PK\3\4" + random.Random(1).randbytes(700_000)
"""It takes three results."""
PARCEL = make_message(
    "Parcel", attachments={"Größe.zip": ARCHIVE, "red.png": encoded(Image.new("RGB", (30, 20), "red"))}
)


def plain_picture(width, height, format="png"):
    return encoded(Image.new("RGB", (width, height), "teal"), format)


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    files = {
        ".obsidian/app.json": "{}",
        MANUAL: make_pdf("Unpacking the pump", "", "Warranty terms"),
        "Cut off.pdf": b"%PDF-1.7\n1 0 obj",
        "Saved.html": PAGE,
        "Inbox.mbox": make_mbox(PARCEL, make_message("Other", message_id="<two@example.org>")),
        "Ledger.csv": "Entry,Sum\n" + "".join(f"entry{number},{number}\n" for number in range(900)),
        "scan.tiff": plain_picture(50, 40, "tiff"),
        "large.bmp": plain_picture(2000, 1000, "bmp"),
        "misnamed.jpg": plain_picture(50, 40, "tiff"),
        "Sketch.md": "![[sketch.png]]\n\nBelow the drawing.",
        "sketch.png": plain_picture(200, 300),
    }
    notes = fill(tmp_path_factory.mktemp("documents") / "Notes", files)
    fill(notes.parent / "home", {"config.toml": f"download_dir = '{notes.parent / 'Downloads'}'"})
    pkb_in(notes, "sync")
    return notes


def picture_of(chat, id, **arguments):
    address = chat.call("browser_picture", {"id": id, **arguments})["structuredContent"]["data_url"]
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


@pytest.mark.parametrize(
    ("id", "size"),
    [
        ("scan.tiff", (50, 40)),
        ("misnamed.jpg", (50, 40)),
        ("large.bmp", (1568, 784)),
        ("mail:one@example.org/red.png", (30, 20)),
    ],
)
def test_any_picture_comes_in_a_format_that_browsers_show(chat, id, size):
    picture = picture_of(chat, id)
    assert picture.format in ("PNG", "JPEG") and picture.size == size


@pytest.mark.anyio
async def test_originals_are_given_by_exact_id_and_within_the_callers_rights(vault, home, era):
    key = f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n"
    fill(vault, {"Private/a.pdf": b"x", "A/b.pdf": make_pdf("b"), "c.zip": b"PK\3\4", "key.pem": key})
    fill(vault, {"Inbox.mbox": make_mbox(PARCEL, PARCEL), "film.mp4": bytes(25_000_001)})
    (home / "config.toml").write_text(f"[sources.notes]\nurl = '{vault}'\nexclude = ['Private/']")
    async with connect(vault, era, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        for tool in ("browser_original", "browser_picture"):
            for id in ("Private/a.pdf", "b.pdf"):
                assert "is not there" in await refusal(client, tool, id=id)
        assert "over 25 MB" in await refusal(client, "browser_original", id="film.mp4")
        assert (await call(client, "browser_original", id="c.zip"))["data_url"].endswith(",UEsDBA==")
    token = current_principal.set(Principal("ann", frozenset({"read"}), remote=True))
    try:
        async with connect(vault, era, extensions=[SHOWS_APPS]) as client:
            assert (await call(client, "browser_original", id="A/b.pdf"))["name"] == "b.pdf"
            assert (await call(client, "browser_original", id="mail:one@example.org"))["name"] == "Roof.eml"
            for id in ("c.zip", "key.pem", "Inbox.mbox"):
                assert "owner" in await refusal(client, "browser_original", id=id)
    finally:
        current_principal.reset(token)


@pytest.mark.anyio
async def test_a_message_that_is_a_file_of_its_own_is_saved_as_that_file(vault):
    kept, filed = make_message(attachments={"a.txt": b"x"}), make_message(subject="Filed", message_id="<filed@x>")
    own = {"Dragged.msg": make_msg({Tag.SUBJECT: "Gutter", Tag.BODY: "Hello"}), "Kept.eml": kept}
    fill(vault, own | {"A.mbox": make_mbox(kept), "Mail/cur/1.host": filed})
    async with connect(vault, extensions=[SHOWS_APPS]) as client:
        await found(client, "")

        async def saved(id):
            original = await call(client, "browser_original", id=id)
            return original["name"], base64.b64decode(original["data_url"].partition(",")[2])

        [gutter] = await found(client, "subject:gutter")
        assert await saved(gutter) == ("Dragged.msg", own["Dragged.msg"])
        assert await saved("mail:one@example.org") == ("Kept.eml", kept)
        assert await saved("mail:one@example.org/a.txt") == ("a.txt", b"x")
        assert await saved("mail:filed@x") == ("Filed.eml", filed)


@pytest.mark.anyio
async def test_a_document_says_that_its_pictures_are_not_shown(vault):
    picture = rb"{\pict\pngblip 00}"
    files = {"Short.rtf": rb"{\rtf1 Few %b}" % picture, "Long.rtf": rb"{\rtf1 %b%b}" % (b"Many " * 99, picture)}
    fill(vault, files | {"Bare.rtf": rb"{\rtf1 None}"})
    async with connect(vault, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        assert "not shown here" in (await call(client, "browser_item", id="Long.rtf"))["notice"]
        assert "mostly pictures" in (await call(client, "browser_item", id="Short.rtf"))["notice"]
        assert "notice" not in await call(client, "browser_item", id="Bare.rtf")


def test_no_tool_is_named_to_a_person_and_a_mailbox_leads_to_its_items(tab, page):
    app = tab.show(page, view="item", id="Inbox.mbox")
    expect(app.locator("article .notice")).to_contain_text("an export. The folder tree lists its items")
    app.get_by_role("link", name="Open the first item").click()
    expect(app.locator(".mail.opened")).to_be_visible()

    tools = ["browse", "download_document", "edit", "fetch", "history", "search", "status", "undo", "view_image"]
    text = " ".join(f"Use `{name}`." for name in [*tools, "pkb sync"])
    page.route(
        "**/browser_item",
        lambda route: route.fulfill(json={"isError": True, "content": [{"type": "text", "text": text}]}),
    )
    page.reload()
    expect(app.get_by_role("alert").locator("code")).to_have_text(["pkb sync"])


def test_the_head_of_a_long_table_stays_in_sight(host, page):
    page.emulate_media(reduced_motion="reduce")
    app = host.show(page, query="entry800")
    expect(app.locator("article mark")).to_be_in_viewport()
    expect(app.get_by_role("columnheader", name="Sum")).to_be_in_viewport(ratio=0.9)


def saved_by(app, page, button):
    """The name and the bytes that the host gets."""
    if app.parent_frame:
        button.click()
        page.wait_for_function("heard.downloads.length")
        [content] = page.evaluate("heard.downloads.pop().contents")
        return unquote(content["resource"]["uri"].removeprefix("file:///")), base64.b64decode(
            content["resource"]["blob"]
        )
    with page.expect_download() as started:
        button.click()
    return started.value.suggested_filename, Path(started.value.path()).read_bytes()


def test_an_attachment_a_message_and_an_unreadable_file_can_be_saved(host, page, notes):
    app = host.show(page, query="parcel")
    assert saved_by(app, page, app.get_by_label("Save Größe.zip")) == ("Größe.zip", ARCHIVE)
    name, data = saved_by(app, page, app.get_by_label("Save the original"))
    assert (name, data.strip()) == ("Roof.eml", PARCEL.strip())
    app.get_by_role("link", name="red.png", exact=True).click()
    expect(app.get_by_role("img", name="red.png")).to_have_js_property("naturalWidth", 30)
    search(app, "cut off")
    results(app).first.click()
    expect(app.locator("article .notice")).to_contain_text("damaged")
    saved = saved_by(app, page, app.get_by_role("button", name="Save a copy"))
    assert saved == ("Cut off.pdf", (notes / "Cut off.pdf").read_bytes())


def test_a_chat_without_downloads_saves_into_the_download_folder_or_says_where_the_file_is(chat, page, notes):
    page.evaluate("window.lacksDownloads = true")
    app = chat.show(page, query="saved page")
    app.get_by_label("Save the original").click()
    copy = notes.parent / "Downloads" / "Saved.html"
    expect(app.locator("#toast")).to_have_text(f"Saved as {copy}")
    assert copy.read_text() == PAGE
    copy.unlink()
    copy.parent.rmdir()
    copy.parent.write_text("in the way")
    app.get_by_label("Save the original").click()
    expect(app.locator("#toast")).to_contain_text((notes / "Saved.html").as_uri())


def test_a_download_needs_the_token_works_once_and_is_never_a_page(tab, page):
    base, token = tab.address.split("#token=")
    assert page.request.post(f"{base}originals?id=Saved.html").status == 401
    with_token = {"Authorization": f"Bearer {token}"}
    assert page.request.post(f"{base}originals?id=Gone.html", headers=with_token).status == 400
    address = page.request.post(f"{base}originals?id=Saved.html", headers=with_token).json()["address"]
    assert token not in address
    response = page.request.get(base + address)
    assert response.text() == PAGE
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''Saved.html"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert page.request.get(base + address).status == 404


def test_a_pdf_is_read_as_text_or_as_pictures_and_opens_in_obsidian(host, page, notes):
    app = host.show(page, query="unpacking")
    expect(app.locator("article mark")).to_have_text("Unpacking")
    app.get_by_label("Next page").click()
    expect(app.get_by_role("img", name="Page 2 of")).to_have_js_property("naturalHeight", 1568)
    page.keyboard.press("Enter")
    expect(app.locator("article")).to_contain_text("Warranty terms")
    app.get_by_role("button", name="Picture", exact=True).click()
    expect(app.get_by_role("img", name="Page 3 of")).to_be_visible()
    app.get_by_label("Page", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(app.get_by_role("img", name="Page 1 of")).to_be_visible()
    app.get_by_title("Full size").click()
    expect(app.get_by_role("img", name="Page 1 of")).to_have_js_property("offsetHeight", 1568)

    # Nothing here answers to `obsidian:`, so the tab's own way to other programs is replaced.
    app.evaluate("() => { window.open = (url) => (window.heard = { links: [{ url }] }) }")
    app.get_by_label("Open the original").click()
    address = urlsplit(page.wait_for_function("window.heard?.links[0]?.url").json_value())
    assert (address.scheme, address.netloc, address.fragment) == ("obsidian", "open", "")
    assert parse_qs(address.query) == {"path": [str(notes / MANUAL)]} and not set("/ +") & set(address.query)


def test_a_picture_is_loaded_again_only_when_its_file_changes(tab, page, notes):
    answers = []
    page.on("response", lambda response: response.url.endswith("browser_picture") and answers.append(response))
    app = tab.show(page, query="drawing")
    expect(title(app)).to_have_text("Sketch")
    picture = app.locator("article img")
    expect(picture).to_have_js_property("naturalWidth", 200)
    height_at_repaint = """() => new Promise((resolve) => new MutationObserver(() =>
        resolve(document.querySelector("article img")?.offsetHeight)).observe(view, { childList: true }))"""
    app.evaluate(f"() => {{ window.heightAtRepaint = ({height_at_repaint})() }}")
    with page.expect_response("**/browser_picture"):
        (notes / "Sketch.md").write_text("![[sketch.png]]\n\nBelow the new drawing.")
    assert app.evaluate("heightAtRepaint") == 300
    assert sum(bool(answer.json()["structuredContent"]["data_url"]) for answer in answers) == 1
    (notes / "sketch.png").write_bytes(plain_picture(120, 300))
    expect(picture).to_have_js_property("naturalWidth", 120)
