import random
import re

import pytest

from pkb.formats.note.note import Note


def targets(text):
    return [link.target for link in Note("n.md", text).links]


def retargeted(text, target):
    for link in reversed(Note("n.md", text).links):
        text = text[: link.start] + link.spell(target) + text[link.end :]
    return text


SOUP = [
    "[[Soup]]",
    "![[Soup|200]]",
    "[[ Soup #Stock|it [1]]]",
    "[[Soup#^block]]",
    "| a |\n|---|\n| [[Soup\\|it]] |",
    "| a |\n|---|\n| [[Soup#Stock\\|it]] |",
    "🌵 `code` [x](Soup)",
    '![a [b]](Soup#Stock "title")',
    "[x](<Soup>)",
    "[x][ref]\n\n[ref]: Soup 'title'",
    "a[^1]\n\n[^1]: [x](Soup)",
    "[source]: [[Soup]]",
    "- a\n\t- [[Soup]]",
    "> [!note] [[Soup]]",
    '---\nup: "[[Soup]]"\n---\n',
    "---\n🌵: ['[[Soup|it]]']\n---\n",
    "---\nup: [[Soup]]\n---\n",
    '---\nup:\n  - "[x](Soup)"\n---\n',
    '🌵 <a href="Soup#Stock">it</a>',
    "<img src='Soup?raw=true'>",
    "<img src=Soup>",
    '<img srcset="Soup 2x">',
]


@pytest.mark.parametrize("text", SOUP)
def test_a_link_is_found_with_the_place_of_its_target(text):
    [link] = Note("n.md", text).links
    assert link.target == text[link.start : link.end] == "Soup"


@pytest.mark.parametrize(
    "text",
    [
        "`[[a]]` `[x](a)`",
        "```\n[[a]] [x](a)\n[r]: a\n```",
        "\\[[a]] [[]] [[#Heading]] [[a\nb]]",
        "[x](https://example.org/a.md) [x](mailto:a@example.org) [x](#top) [x]()",
        "[^1]: footnote",
    ],
)
def test_code_and_outside_addresses_are_no_links(text):
    assert targets(text) == []


def test_a_markdown_target_is_decoded_once():
    assert targets("[x](/d/50%25%20%232.md) [x](a(b).md) [x](a\\_b.md)") == ["/d/50% #2.md", "a(b).md", "a_b.md"]


def test_an_image_in_a_link_gives_both():
    assert targets("[![x](a.png)](b.md)") == ["a.png", "b.md"]


def test_definitions_in_another_script_are_told_apart():
    assert targets("🌵\n\n[чай]: Чай.md\n[суп]: Суп.md\n") == ["Чай.md", "Суп.md"]


def test_a_new_target_is_spelled_in_the_style_of_the_link():
    text = "---\na: '[[Soup]]'\n---\n[[Soup#Stock|it]] [x](Soup.md) [x](<Soup.md>) `[[Soup]]`"
    expected = "---\na: '[[Zoë''s tea]]'\n---\n[[Zoë's tea#Stock|it]] [x](Zoë's%20tea) [x](<Zoë's tea>) `[[Soup]]`"
    assert retargeted(text, "Zoë's tea") == expected


def test_any_new_target_is_read_back():
    rng, pieces = random.Random(2), [*" '%()&,;:!+=~*_$`/.é🌵\"", "%20"]
    for _ in range(3000):
        text = rng.choice(SOUP)
        target = "a" + "".join(rng.choices(pieces, k=rng.randrange(5))) + "z"
        assert targets(retargeted(text, target)) == [target], text


def test_links_in_any_text_are_in_order_and_never_overlap():
    pieces = [*"[]()<>!|#`\\\"' \n\r:$aé🌵", "[[", "]]", "](", "]: ", "\n\n", "[^1]", "> ", "- ", "```", "a.md"]
    rng, found = random.Random(3), 0
    for _ in range(20_000):
        noise = "".join(rng.choices([*pieces, "[[a]]", "[a](b)"], k=rng.randrange(14)))
        text = rng.choice([noise, f"---\nk: {noise}\n---\n"])
        end = 0
        for link in Note("n.md", text).links:
            assert link.target and end <= link.start < link.end <= len(text), text
            end, found = link.end, found + 1
    assert found > 2000


def test_plain_destinations_are_read_like_any_other(monkeypatch):
    pieces = [*"aaé##//.-_ :%&\\()<>", "](", ".md"]
    rng = random.Random(4)
    texts = [f"[a]({''.join(rng.choices(pieces, k=rng.randrange(5)))})" for _ in range(5000)]
    with_shortcut = [Note("n.md", text).links for text in texts]
    monkeypatch.setattr("pkb.formats.note.links._PLAIN_TAIL", re.compile("(?!)"))
    assert [Note("n.md", text).links for text in texts] == with_shortcut


@pytest.mark.parametrize(
    ("text", "target", "name", "spelled"),
    [
        ("[[Soup# Hot stock |it]]", "Soup", "Hot stock", "Hot stock"),
        ("![[Soup#Parent#Child]]", "Soup", "Parent#Child", "Parent#Child"),
        ("| a |\n|---|\n| [[Soup#^b1\\|it]] |", "Soup", "^b1", "^b1"),
        ("[x](Soup.md#hot-stock)", "Soup.md", "hot-stock", "hot-stock"),
        ('[x](Soup.md#Hot%20stock "title")', "Soup.md", "Hot stock", "Hot%20stock"),
        ("[x](<Soup.md#Salt &amp; fat>)", "Soup.md", "Salt & fat", "Salt &amp; fat"),
        ("[x][r]\n\n[r]: Soup.md#Stock", "Soup.md", "Stock", "Stock"),
        ("---\nup: '[[Soup#Zoë''s]]'\n---\n", "Soup", "Zoë's", "Zoë''s"),
        ("[[#Stock]]", "", "Stock", "Stock"),
        ("[x](#Hot%20stock)", "", "Hot stock", "Hot%20stock"),
    ],
)
def test_a_link_tells_its_fragment_and_where_that_is_spelled(text, target, name, spelled):
    [link] = Note("n.md", text).all_links
    assert (link.target, link.fragment.name) == (target, name)
    assert text[link.fragment.start : link.fragment.end] == spelled


def test_an_empty_fragment_is_none():
    links = Note("n.md", "[[a#]] [[a# |b]] [x](a#) [x](a%20b#) [[#]] [x](#)").all_links
    assert [link.fragment for link in links] == [None] * 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<img src="a b.png"> <A HREF=\'c.md#top\'>c</A> <img src=d/e.png alt="x">', ["a b.png", "c.md", "d/e.png"]),
        ('<img alt="a > b, src=no.png" src = " R&amp;D%20x.png?raw=1 ">', ["R&D x.png"]),
        ('<source srcset="https://example.org/a.png 1x, b,c.png 2x,d.png, e.png">', ["b,c.png", "d.png", "e.png"]),
        ('> <video\n> poster="a.png"\n> src="b.mp4">', ["a.png", "b.mp4"]),
        ('<div>\r\n<img\r\n  src="a.png">\r\n</div>', ["a.png"]),
        ('`<img src="a.png">`\n\n```\n<img src="a.png">\n```\n\n    <img src="a.png">', []),
        ('<!-- <img src="a.png"> -->\n\n%% <img src="a.png"> %% \\<img src="a.png">', []),
        ("<script src='a.js'>\nx = \"<img src='b.png'>\"\n</script>", ["a.js"]),
        ('<img data-src="a.png" src="{{cover}}"> <a href="mailto:a@example.org"> <a href="#top"> <a href>', []),
    ],
)
def test_html_holds_links_except_in_code_and_comments(text, expected):
    assert targets(text) == expected
