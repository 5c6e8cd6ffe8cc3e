"""What is marked as a match, for a query as the search understood it."""

import pytest
from clients import fill
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb import KnowledgeBase
from pkb.browser.marks.marking import marked_html, marked_text, marker

FAMILY = "\U0001f468\U0001f3fd\u200d\U0001f469\u200d\U0001f467"
TEXTS = {
    "run": "She runs along the runway, and he was running to the corner with the corn.",
    "boiler": "The boiler is a state of the art machine, and its service is an art that the state pays for.",
    "de": "Die Wartung der Heizung ist in den Häusern nicht teuer, und das Haus ist auch warm.",
    "ru": "Мы читали книги о войне, и эта книга была новой.",
    "accents": "A cafe\u0301 or a CAFÉ, and the ﬁnal Straße with a soft\u00adware.",
    "codes": "Pay INV-204 and not INV-205 for the C++ book, v1.2.3, in 2 parts. It is about C and max_size.",
    "zh": "请打开同步设置。我的猫在家，設計很好。",
    "ja": "ｶﾞｲﾄﾞを読む",
    "th": "ฉันดื่มน้ำที่บ้านกับแมว ด้านหน้ามีร้าน",
    "wide": f"𝒳 😀 𠮷野家 the quince {FAMILY} and the cook's pear",
}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = fill(tmp_path_factory.mktemp("marks"), {f"{at}.md": text for at, text in enumerate(TEXTS.values())})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PKB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PKB_SEMANTIC", "false")
        with KnowledgeBase.open(folder, watch=False) as kb:
            yield kb


@pytest.mark.parametrize(
    ("query", "text", "matches"),
    [
        ("running", "run", ["runs", "running"]),
        ('"running"', "run", ["running"]),
        ("run*", "run", ["runs", "runway", "running"]),
        ("corn", "run", ["corn"]),
        ("boilr", "boiler", ["boiler"]),
        ("when is the service", "boiler", ["service"]),
        ('"state of the art"', "boiler", ["state of the art"]),
        ('"state of the art" state', "boiler", ["state of the art", "state"]),
        ('"machine boiler" pays', "boiler", ["boiler", "machine", "pays"]),
        ('boiler -service -"the art" tag:machine subject:state', "boiler", ["boiler"]),
        ("after:soon boiler", "boiler", []),
        ("kind:note", "boiler", []),
        ("Haus", "de", ["Häusern", "Haus"]),
        ("Heizungswartung", "de", ["Wartung", "Heizung"]),
        ("книгами", "ru", ["книги", "книга"]),
        ("cafe final strasse software", "accents", ["cafe\u0301", "CAFÉ", "ﬁnal", "Straße", "soft\u00adware"]),
        ("inv-204", "codes", ["INV-204"]),
        ("c++ v1.2.3 max_size", "codes", ["C++", "v1.2.3", "max_size"]),
        ("INV-999", "codes", ["INV", "INV"]),
        ("同步设置", "zh", ["同步设置"]),
        ("猫", "zh", ["猫"]),
        ("ガイド", "ja", ["ｶﾞｲﾄﾞ"]),
        ("น้ำ บ้าน", "th", ["น้ำ", "บ้าน"]),
        ("quinces 𠮷野 cook", "wide", ["𠮷野", "quince", "cook"]),
        ("\U0001f469", "wide", [FAMILY]),
    ],
)
def test_marks_are_on_what_the_search_matched(kb, query, text, matches):
    pieces = marked_text(TEXTS[text], marker(kb, query))
    assert pieces[1::2] == matches
    assert "".join(pieces) == TEXTS[text]


@pytest.mark.parametrize(
    ("query", "html", "marked"),
    [
        ("boiler", '<a title="a > boiler">boiler</a> &amp;', '<a title="a > boiler">[boiler]</a> &amp;'),
        ("am* lt*", "&amp; &lt;b&gt; amber", "&amp; &lt;b&gt; [amber]"),
        (
            "boiler",
            "<math><mi>boiler</mi></math>boiler<sup>1</sup>",
            "<math><mi>boiler</mi></math>[boiler]<sup>1</sup>",
        ),
        ('"state of the art"', "state <em>of the</em> art", "[state ]<em>[of the]</em>[ art]"),
        ('"the art"', "<td>the</td>\n<td>art</td>", "<td>[the]</td>\n<td>[art]</td>"),
    ],
)
def test_marks_leave_tags_entities_and_formulas_whole(kb, query, html, marked):
    assert marked_html(html, marker(kb, query)) == marked.replace("[", '<mark class="match">').replace("]", "</mark>")


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["boiler", " ", "&lt;", "&amp;", "<b>", "</b>", "猫", "😀", "\u0301", "\u200d", "ﬁ"])))
def test_marks_change_no_text_and_add_no_other_markup(kb, pieces):
    html = "".join(pieces)
    marked = marked_html(html, marker(kb, "boiler 猫 😀 f*"))
    assert marked.replace('<mark class="match">', "").replace("</mark>", "") == html
