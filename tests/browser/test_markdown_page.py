"""What only a browser shows of a note."""

import io

import pytest
from browsing import pkb_in, title
from clients import fill
from PIL import Image
from playwright.sync_api import expect

SHOWCASE = """Typesetting $\\frac{a}{b}$ and a tag: #garden

مرحبا `body {` بالعالم

- عنصر

```css
body { color: red } /* مرحبا */
```

> [!warning]- Mind **the** step
> It is loose.

![[Plan#July]]

![[dot.png|120x40]]
"""
LAYOUT = f"""Loquats ${"a_1 x^2 + " * 30}0$

سطر عربي.
English!

<div align="center"><b>Middle</b></div>

Before <center><b>Centre</b></center>

<table><tr>{"<td>column" * 30}</table>

![[Essay#^pears]]
"""
FILLER = "Nothing happened on this day, and it rained.\n\n"


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    Image.new("RGB", (300, 100)).save(picture := io.BytesIO(), "PNG")
    files = {
        "Showcase.md": SHOWCASE,
        "Plan.md": "## January\n\nKeep.\n\n## July\n\nSell the [[Essay]].",
        "Essay.md": f"Quinces[^far] and pears^[Near.] ^pears\n\n{FILLER * 4000}[^far]: Far.",
        ".obsidian/app.json": "{}",
        "Layout.md": LAYOUT,
        "Talk.md": "> [!tip] Medlars\n" + "> Nothing happened on this day, and it rained.\n" * 1500,
        "dot.png": picture.getvalue(),
    }
    notes = fill(tmp_path_factory.mktemp("markdown") / "Notes", files)
    pkb_in(notes, "sync")
    return notes


def left_of(locator):
    return locator.bounding_box()["x"]


def middle_of(locator):
    return left_of(locator) + locator.bounding_box()["width"] / 2


def test_a_note_is_typeset_coloured_folded_and_turned(host, page):
    app = host.show(page, query="typesetting")
    prose = app.locator("article .prose")
    above, below = (prose.locator("mfrac > *").nth(index).bounding_box() for index in (0, 1))
    assert above["y"] + above["height"] <= below["y"]

    assert left_of(prose.locator("p code")) > middle_of(prose) > left_of(prose.locator("pre .f").first)
    expect(prose.locator("li")).to_have_css("direction", "rtl")
    for code in ("p code", "pre"):
        expect(prose.locator(code)).to_have_css("direction", "ltr")
    colours = prose.locator("pre, pre .k").evaluate_all("all => all.map(one => getComputedStyle(one).color)")
    assert len(set(colours)) == 2
    expect(prose.locator("pre code")).to_have_css("background-color", "rgba(0, 0, 0, 0)")

    expect(prose.get_by_text("It is loose.")).to_be_hidden()
    prose.locator("summary", has_text="Mind the step").press("Enter")
    expect(prose.get_by_text("It is loose.")).to_be_visible()

    expect(prose.locator("img")).to_have_js_property("naturalWidth", 300)
    assert prose.locator("img").bounding_box()["width"] == 120
    expect(prose.get_by_role("button", name="#garden")).to_be_visible()
    expect(prose.locator(".embedded")).not_to_contain_text("Keep.")
    prose.locator(".embedded").get_by_role("link", name="Essay").click()
    expect(title(app)).to_have_text("Essay")


def test_footnotes_lead_to_their_text_and_back(host, page):
    app = host.show(page, query="quinces")
    for number, text in (("2", "Near."), ("1", "Far.")):
        app.locator("sup").get_by_role("link", name=number).click()
        footnote = app.locator(".footnote-text", has_text=text)
        expect(footnote).to_be_in_viewport()
        footnote.get_by_role("link").click()
        expect(app.locator("sup").first).to_be_in_viewport()


def test_a_note_keeps_its_width_its_lines_directions_and_an_embeds_footnotes(host, page):
    app = host.show(page, query="loquats")
    prose = app.locator("article .prose")
    expect(prose.locator("math")).to_be_visible()
    assert app.locator("#view").evaluate("view => view.scrollWidth - view.clientWidth") == 0
    expect(prose.get_by_text("English!")).to_have_css("direction", "ltr")
    for word in ("Middle", "Centre"):
        assert abs(middle_of(prose.get_by_text(word)) - middle_of(prose)) < 2
    prose.locator("sup").get_by_role("link", name="1").click()
    expect(prose.locator(".footnote-text", has_text="Far.").get_by_role("link")).to_be_focused()
    expect(title(app)).to_have_text("Layout")


def test_a_callout_is_one_box_across_parts(tab, page):
    app = tab.show(page, query="medlars")
    boxes = app.locator("[data-callout]")
    boxes.first.locator("span").last.scroll_into_view_if_needed()
    expect(boxes.nth(1)).to_be_visible()
    first, second = boxes.evaluate_all("all => all.map(box => box.getBoundingClientRect().toJSON())")[:2]
    assert first["bottom"] == pytest.approx(second["top"])
    expect(app.locator(".callout-title")).to_have_text(["Medlars"])
