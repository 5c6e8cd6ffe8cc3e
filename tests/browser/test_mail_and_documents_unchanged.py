"""What people wrote comes out of the page's tools as they wrote it, whatever it was converted from."""

import csv
import email.policy
import html
import io
import random
import re
import shutil
from collections import Counter

import pytest
from bs4 import BeautifulSoup
from clients import call, connect, fill
from hosts import SHOWS_APPS
from samples import make_docx, make_message, make_pdf, make_xlsx

from pkb import KnowledgeBase
from pkb.browser.reader.originals import locate_original

pytestmark = pytest.mark.anyio

KNOWN = ["240*60*4 cm", "$400-$600", "- 250.00", "15. March", "snake_case and _this_", "# 1", "> 5", "[1]: x", "a #"]
PIECES = [
    *"*_$-#<>|\\`[]()~&!+=:.^%@;/",
    *("**", "```", "~~", "15. ", "1) ", "- ", "---", "===", "|---|", "&amp;", "&#35;", "<b>", "<hr>", "<!--", "[^1]"),
    *("[[", "]]", "](", "%%", "==", "[x] ", "http://a.example/", "<a@b.example>", " ", " ", " ", "a", "word", "7", "é"),
]


def phrases(seed, count=300):
    chance = random.Random(seed)
    made = (" ".join("".join(chance.choices(PIECES, k=chance.randint(1, 7))).split()) for _ in range(count))
    return KNOWN + [text for text in made if text.strip("\\")]  # anydoc drops a paragraph of one backslash.


def indexed(folder):
    KnowledgeBase.open(folder, watch=False).close()
    return connect(folder, extensions=[SHOWS_APPS])


async def shown(client, id, **arguments):
    """All parts of an item. Of a thread, only that message."""
    item = await call(client, "browser_item", id=id, **arguments)
    text = next((message for message in item.get("messages", ()) if message["id"] == item["id"]), item)
    later = [await call(client, "browser_part", id=id, part=n, **arguments) for n in range(1, text["parts"])]
    return BeautifulSoup(
        "".join(part["html"] for part in [text, *later]), "html.parser", preserve_whitespace_tags={"span"}
    )


def texts(soup, selector):
    return [" ".join(element.get_text().split()) for element in soup.select(selector)]


async def test_any_text_in_html_mail_comes_out_the_same(vault):
    written = phrases(seed=1)
    chance = random.Random(1)

    def in_two_runs(text):
        at = chance.choice([0, *(at for at, letter in enumerate(text) if not letter.isdecimal())])
        return f"<span>{html.escape(text[:at])}</span>{html.escape(text[at:])}"

    shapes = {
        "p": "<p>{}</p>",
        "h2": "<h2>{}</h2>",
        "li": "<ul><li>{}</li></ul>",
        "blockquote p": "<blockquote>{}</blockquote>",
        "a": "<p><a href='https://b.example/'>{}</a></p>",
        "th": "<table><tr><th>{0}<th>{0}<tr><td>a<td>b</table>",
        "p:not(:empty)": "<p><b>{}</b></p>",
        "pre": "<pre>{}</pre>",
    }
    bodies = ["".join(shape.format(in_two_runs(text)) for text in written) for shape in shapes.values()]
    bodies.append("<br>".join(map(in_two_runs, written)))
    fill(vault, {f"{n}.eml": make_message("", html=body, message_id=f"<{n}@x>") for n, body in enumerate(bodies)})
    async with indexed(vault) as client:
        for number, selector in enumerate(shapes):
            found = texts(await shown(client, f"mail:{number}@x"), selector)
            assert (found[::2] if selector == "th" else found) == written, selector
        lines = await shown(client, f"mail:{len(shapes)}@x")
        assert "".join(lines.get_text().split()) == "".join("".join(written).split())


async def test_any_text_in_a_document_comes_out_the_same(vault):
    written = phrases(seed=2)
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows([["Text", "Number"], *([text, 1] for text in written)])
    escaped = [re.sub(r"[\\;,]", r"\\\g<0>", text) for text in written]
    events = [f"BEGIN:VEVENT\nSUMMARY:{text}\nLOCATION:{text}\nDESCRIPTION:{text}\nEND:VEVENT\n" for text in escaped]
    cards = [f"BEGIN:VCARD\nVERSION:3.0\nFN:A\nTITLE:{text}\nNOTE:{text}\nEND:VCARD\n" for text in escaped]
    files = {
        "a.docx": make_docx(*written),
        "comments.docx": make_docx("Text", comments=written),
        "a.xlsx": make_xlsx([[text, 1] for text in written]),
        "a.csv": table.getvalue(),
        "a.ics": f"BEGIN:VCALENDAR\n{''.join(events)}END:VCALENDAR\n",
        "a.vcf": "".join(cards),
    }
    async with indexed(fill(vault, files)) as client:
        assert texts(await shown(client, "a.docx"), "p") == written
        assert texts(await shown(client, "comments.docx"), "li") == [f"Reviewer: {text}" for text in written]
        assert texts(await shown(client, "a.xlsx"), "td:first-child") == written
        assert texts(await shown(client, "a.csv"), "td:first-child") == written
        calendar, contacts = await shown(client, "a.ics"), await shown(client, "a.vcf")
    assert texts(calendar, "p") == texts(contacts, "p") == written
    assert texts(calendar, "li") == [f"Place: {text}" for text in written]
    assert texts(contacts, "li") == [f"Job title: {text}" for text in written]
    assert {re.sub(r" \(\d+\)$", "", text) for text in texts(calendar, "h2")} == {f"Undated {t}" for t in written}


async def test_the_model_and_grep_get_converted_text_without_backslashes(vault):
    body = "<p>- 250.00 for 240*60*4 cm of snake_case_ at $400-$600</p>"
    async with indexed(fill(vault, {"a.eml": make_message("", html=body), "a.html": body})) as client:
        for id in ("mail:one@example.org", "a.html"):
            assert (await call(client, "fetch", id=id))["text"] == BeautifulSoup(body, "html.parser").get_text()
        assert len((await call(client, "grep", pattern=r"\d\*60\*4 .* snake_case_", regex=True))["matches"]) == 2


async def test_plain_text_keeps_every_character_and_line(vault):
    text = "\n".join([*KNOWN[:-3], "", "", "    indented  <b>&amp;", "`code` \\* https://a.example/x_(y)?a=1&b=2."])
    files = {"a.txt": text, "a.log": text, "a.eml": make_message(text), "a.pdf": make_pdf("\n".join(KNOWN))}
    async with indexed(fill(vault, files)) as client:
        for id in ("a.txt", "a.log", "mail:one@example.org"):
            soup = await shown(client, id)
            lines = {int(line["data-line"]): line.get_text() for line in soup.select("[data-line]")}
            assert lines == dict(enumerate(f"{text}\n".splitlines(keepends=True), 1))
            assert [link["href"] for link in soup("a")] == ["https://a.example/x_(y)?a=1&b=2"]
        assert (await shown(client, "a.pdf")).get_text().splitlines() == KNOWN


def signs(text):
    """Without the marks of quotes, which become a bar."""
    return re.sub(r"[^!-/0-9:-=?@\[-`{-~€£¥−]", "", text)


def bodies_of(data):
    """Each version of its text, as Python's own parser reads it."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    for part in filter(None, [message.get_body(["plain"]), message.get_body(["html"])]):
        is_known = part.get_content_charset() != "x-unknown"
        text = part.get_content() if is_known else part.get_payload(decode=True).decode("latin-1")
        if part.get_content_subtype() == "html":
            yield "rich", BeautifulSoup(text, "html.parser").get_text()
        elif part.get_param("x-pkb-converted"):  # Python cannot read Outlook's RTF, so only its digits are known.
            yield "rich", re.sub(r"\]\(\S*\)|\D", "", text)
        else:
            yield "plain", text


def holds_in_order(whole, wanted):
    rest = iter(whole)
    return all(sign in rest for sign in wanted)


async def test_the_digits_and_signs_of_every_sample_mail_and_pdf_are_unchanged(vault, data):
    for folder in ("mail", "documents", "formats"):
        shutil.copytree(data / folder, vault / folder)
    with KnowledgeBase.open(vault, watch=False) as kb:
        messages, pdfs = kb.matches("kind:message"), kb.matches("format:pdf")
        emls = {message.id: b"".join(locate_original(kb, message.id).copies[0]) for message in messages}
    compared = Counter()
    async with connect(vault, extensions=[SHOWS_APPS]) as client:
        for message in messages:
            on_screen = signs((await shown(client, message.id)).get_text())
            bodies = dict(bodies_of(emls[message.id]))
            if "plain" in bodies and signs(bodies["plain"]) in on_screen:
                compared["plain"] += 1
            elif bodies:
                assert "rich" in bodies and holds_in_order(on_screen, signs(bodies["rich"])), message.id
                compared["rich"] += 1
        for pdf in pdfs:
            for page in range(1, (await call(client, "browser_item", id=pdf.id, exact=True)).get("pages", 0) + 1):
                fetched = await client.call_tool("fetch", {"id": pdf.id, "page": page})
                if not fetched.is_error:
                    on_screen = (await shown(client, pdf.id, page=page)).get_text()
                    assert on_screen.strip() == fetched.structured_content["text"].strip(), (pdf.id, page)
                    compared["page"] += 1
    assert compared["plain"] > 100 and compared["rich"] and compared["page"] > 100, compared
