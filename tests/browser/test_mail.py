"""Threads of mail: at the page's tools, and in both hosts."""

import json
import re

import pytest
from browsing import go_back, pkb_in, results, search
from bs4 import BeautifulSoup
from clients import fill
from drawn import encoded
from PIL import Image
from playwright.sync_api import expect
from samples import make_mbox, make_message

OFFER = "The panel is 240*60*4 cm, for $400-$600.\n- 250.00\n15. March\n\nPanel     2   400.00\nGlue     10     4.50"
QUOTED = "\n".join(f"> {line}" for line in OFFER.split("\n"))
REPLY = f"Iris wrote:\n{QUOTED}\nAgreed, with pleasure.\n>> The supplier is elsewhere.\n> So I hear.\nGood.\n>100 kg"
LEVELS = 30_000
SIGNS = [
    (">100 units: 5% off", 0),
    (">= 200 units: 9% off", 0),
    ("Weights:", 0),
    ("> 5 kg", 0),
    ("> -3 °C", 0),
    ("You wrote:", 0),
    ("Which size?", 1),
    (">40 cm", 1),
    ("> 50 cm", 1),
    (">no space", 0),
]
DEAL = "<p>Bargain: was <s>$500 net</s>, now $400, ~~typed~~<ol type=a><li>One<li>Two</ol><img src='cid:p'>"


def mail(name, text="", **headers):
    return make_message(text, **{"message_id": f"<{name}@x>", "subject": name} | headers)


def numbered(number):
    minute = f"Mon, 02 Mar 2026 {number // 60:02}:{number % 60:02}:00 +0000"
    head = f"From: a@example.org\nSubject: Chain\nDate: {minute}\nMessage-ID: <chain{number}@x>\nReferences: <chain0@x>"
    return f"{head}\n\nLink{number} of the chain.\n".encode()


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    long = "\n".join("The quinces ripened." if number == 4000 else f"Day {number}" for number in range(1, 6001))
    forwarded = b"Content-Type: message/rfc822\n\n" + mail("inner", html="<p><b>Bold</b> 2*3*4</p>")
    files = {
        "offer.eml": mail("offer", OFFER, sender="Iris <i@example.org>", cc="Tom <tom@example.org>"),
        "reply.eml": mail("reply", REPLY, references="<offer@x>", date="Tue, 03 Mar 2026 10:00:00 +0000"),
        "sealed.eml": mail("sealed", "-----BEGIN PGP MESSAGE-----\n\nhQEM", references="<offer@x>", date=None),
        "long.eml": mail("long", f"{long}\nThe end."),
        "after.eml": mail("after", "Wordy.", references="<long@x>", date="Tue, 03 Mar 2026 10:00:00 +0000"),
        "chain.mbox": make_mbox(*map(numbered, range(500))),
        "deep.eml": mail("deep", f"{'>' * LEVELS} bottom\ntop", references="<deeper@x>"),
        "deeper.eml": mail("deeper", html=f"{'<blockquote>' * LEVELS}bottom{'</blockquote>' * LEVELS}top"),
        "mixed.eml": b"Message-ID: <mixed@x>\nContent-Type: multipart/mixed; boundary=b\n\n"
        + b"--b\n\n**See** below\n--b\n%b\n--b--\n" % forwarded,
        "signs.eml": mail("signs", "\n".join("> " * depth + text for text, depth in SIGNS)),
        "emacs.eml": mail("emacs", "Lars writes:\n LK> Which size?\n LK>\nSQL> select size"),
        "flowed.eml": b"Message-ID: <flowed@x>\nContent-Type: text/plain; format=flowed\n\n"
        + b" >not a quote\n>real \n>quote\n > nor this",
        "deal.eml": mail(
            "deal",
            html=f"{DEAL}<img src='https://a.example/b.png'>",
            cc='"Doe, Carl" <carl@x.org>, dora@x.org',
            bcc="Bea <bea@x.org>",
            attachments={"p.png": encoded(Image.new("RGB", (900, 600), "teal")), "a.txt": b"x"},
        ),
        "scripts.eml": mail("scripts", "Dear all,\n- 250.00\nمرحبا بكم في Berlin\n400\nBest wishes"),
        **{
            f"bulky{n}.eml": mail(f"bulky{n}", f"<{n}> & ünïcödé\n" * 900, references="<bulky0@x>", to=crowd())
            for n in range(10)
        },
    }
    notes = fill(tmp_path_factory.mktemp("mail") / "Notes", files)
    pkb_in(notes, "sync")
    return notes


def crowd():
    return ", ".join(f"p{number}@example.org" for number in range(60))


def thread(chat, name, **arguments):
    return chat.call("browser_item", {"id": f"mail:{name}@x", **arguments})["structuredContent"]


def text_of(chat, name, **arguments):
    [message] = [each for each in thread(chat, name, **arguments)["messages"] if each["id"] == f"mail:{name}@x"]
    return BeautifulSoup(message["html"], "html.parser")


def scroll_until(app, text, top):
    scroll = "([text, top]) => { view.scrollTop = top; return view.textContent.includes(text) }"
    app.wait_for_function(scroll, arg=[text, top], polling=100)


def test_a_quote_that_names_its_writer_has_a_bar_and_keeps_the_name(chat):
    assert [quote.get_text() for quote in text_of(chat, "emacs")("blockquote")] == [" LK> Which size?\n LK>\n"]


def test_each_line_is_quoted_by_its_own_depth(chat):
    lines = text_of(chat, "reply").select(":not(details *)[data-line]")
    depths = [(line.get_text().strip(), len(line.find_parents("blockquote"))) for line in lines]
    assert depths == [
        ("Iris wrote:", 0),
        ("Agreed, with pleasure.", 0),
        ("The supplier is elsewhere.", 2),
        ("So I hear.", 1),
        ("Good.", 0),
        (">100 kg", 0),
    ]
    assert [int(line["data-line"]) for line in lines] == [1, 8, 9, 10, 11, 12]


@pytest.mark.parametrize(
    ("name", "wanted"), [("signs", SIGNS), ("flowed", [(">not a quote", 0), ("real quote", 1), ("> nor this", 0)])]
)
def test_a_sign_that_may_be_the_writers_own_is_no_quote(chat, name, wanted):
    lines = text_of(chat, name).select("[data-line]")
    assert [(line.get_text().strip(), len(line.find_parents("blockquote"))) for line in lines] == wanted


def test_html_mail_shows_its_labels_its_struck_price_and_its_own_pictures(host, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    app = host.show(page, query="bargain")
    expect(results(app).locator("p")).to_contain_text("was $500 net, now $400, ~~typed~~")
    expect(results(app).locator("p s")).to_have_text(["$500 net"])
    expect(app.locator(".mail li")).to_have_text(["a. One", "b. Two"])
    expect(app.locator(".mail li").first).to_have_css("list-style-type", "none")
    expect(app.locator(".recipients summary")).to_contain_text("cc Doe, Carl; dora@x.org · bcc Bea")
    expect(app.locator(".mail img")).to_have_js_property("naturalWidth", 900)
    assert app.locator(".mail img").bounding_box()["width"] < 200
    app.get_by_label("Enlarge p.png").click()
    expect(app.get_by_title("Full size")).to_be_visible()
    assert not [address for address in requests if "a.example" in address]


def test_columns_and_directions_are_set_for_each_paragraph(chat):
    assert [block.get_text() for block in text_of(chat, "offer").select(".columns")] == [OFFER.split("\n\n")[1] + "\n"]
    runs = [(run["dir"], run.get_text().split()[-1]) for run in text_of(chat, "scripts").select("[dir]")]
    assert runs == [("ltr", "250.00"), ("rtl", "400"), ("ltr", "wishes")]


def test_the_plain_and_the_converted_part_of_one_message_each_keep_their_way(chat):
    text = text_of(chat, "mixed")
    assert [bold.get_text() for bold in text("strong")] == ["Bold"]
    assert "**See** below" in text.get_text() and "Bold 2*3*4" in text.get_text()
    lines = chat.call("fetch", {"id": "mail:mixed@x"})["structuredContent"]["text"].split("\n")
    assert lines[int(text.strong.parent["data-line"]) - 1] == "**Bold** 2*3*4"


@pytest.mark.parametrize("name", ["deep", "deeper"])
def test_thirty_thousand_levels_of_quotes_become_few_and_lose_no_text(chat, name):
    text = text_of(chat, name)
    assert len(text("blockquote")) <= 100
    assert "bottom" in text.blockquote.get_text()
    assert not text.find(string=re.compile("^top")).find_parent("blockquote")


def test_a_bulky_thread_fits_its_result_and_says_what_it_leaves_for_later(chat):
    shown = thread(chat, "bulky7")
    assert "notice" not in shown and len(json.dumps(shown["messages"], ensure_ascii=False).encode()) < 300_000
    lacking = {message["id"] for message in shown["messages"] if message["lacks_html"]}
    assert lacking and "mail:bulky7@x" not in lacking
    assert {len(message["to"]) + message["more_recipients"] for message in shown["messages"]} == {60}


def test_the_file_of_a_message_opens_its_thread(chat):
    shown = chat.call("browser_item", {"id": "reply.eml", "exact": True})["structuredContent"]
    assert (shown["id"], shown.get("count")) == ("mail:reply@x", 3)


def test_a_mail_without_a_date_is_marked_for_the_model_too(chat):
    hits = chat.call("search", {"query": "subject:sealed OR subject:offer"})["structuredContent"]["results"]
    assert {hit["title"]: hit.get("undated") for hit in hits} == {"sealed": True, "offer": None}


def test_a_thread_shows_its_messages_as_written_with_all_that_is_known_of_each(host, page):
    app = host.show(page, query="subject:offer")
    offer, reply, sealed = (app.locator(f'.mail[data-id="mail:{name}@x"]') for name in ("offer", "reply", "sealed"))
    expect(app.locator(".facts")).to_contain_text("3 messages")
    copy = "text => (getSelection().selectAllChildren(text), getSelection().toString())"
    assert offer.locator(".prose").evaluate(copy).strip() == OFFER
    offer.get_by_text("cc Tom").click()
    expect(offer.get_by_text("tom@example.org")).to_be_visible()
    expect(sealed.locator("time")).to_have_text("No date")
    expect(app.locator("article .notice")).to_have_count(1)
    expect(sealed.locator(".notice")).to_contain_text("encrypted with PGP")

    quoted = reply.get_by_text("240*60*4 cm")
    expect(quoted).to_be_hidden()
    reply.get_by_label("Quoted text").press("Enter")
    expect(quoted).to_be_visible()
    app.get_by_role("navigation").get_by_text("Overview").click()
    go_back(app)
    expect(quoted).to_be_visible()


def test_a_thread_of_500_opens_at_its_message_and_goes_on_both_ways(host, page):
    app = host.show(page, query="link250")
    expect(app.locator(".mail.opened mark")).to_be_in_viewport()
    expect(app.locator(".mail.opened")).to_contain_text("Link250")
    expect(app.locator(".facts")).to_contain_text("500 messages")
    scroll_until(app, "Link215 ", top=0)
    scroll_until(app, "Link295 ", top=1e9)
    numbers = [int(number) for number in re.findall(r"Link(\d+) ", app.locator("article").text_content())]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))


def test_a_long_mail_opens_at_its_hit_and_can_be_read_to_its_end(tab, page):
    app = tab.show(page, query="wordy")
    app.get_by_role("link", name="Read all of this message").click()
    expect(app.locator(".mail.opened")).to_contain_text("Day 1")
    search(app, "quinces")
    results(app).first.click()
    expect(app.locator('[data-line="4000"] mark.match')).to_be_in_viewport()
    scroll_until(app, "The end.", top=1e9)


def test_bulky_and_deep_mail_is_all_on_the_page(tab, page):
    app = tab.show(page, view="item", id="mail:bulky0@x")
    expect(app.locator(".mail [data-line='900']")).to_have_text([f"<{number}> & ünïcödé" for number in range(10)])
    search(app, "subject:deeper")
    results(app).first.click()
    expect(app.locator(".mail.opened").get_by_text("bottom")).to_be_in_viewport()
