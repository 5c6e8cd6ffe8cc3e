import random
import re

import pytest

from pkb.errors import InvalidInput
from pkb.summaries.subject import SummaryInput
from pkb.summaries.summarize import prompts_for, summarize


def note(text, title="Note"):
    return SummaryInput("Note.md", title, text, "note", "markdown")


def lines(text):
    result = summarize(note(text), None)
    assert result.method == "extractive" and "This is an extract" in result.notice
    return [line.removeprefix("- ").strip() for line in result.summary.splitlines()]


def test_the_central_sentences_are_chosen_once_and_in_order():
    found = lines(
        "The board met to decide on the repair of the roof. It was raining. Somebody brought biscuits.\n\n"
        "The roofer quoted 4,000 euros for the repair of the roof. The roofer quoted 4,000 euros for the roof repair. "
        "A cat walked past. Parking was difficult.\n\n"
        "Coffee ran out. The board accepted the quote, and the repair begins in May. Everyone went home."
    )
    assert len(found) == 3
    assert found[0].startswith("The board met") and "4,000" in found[1] and found[2].endswith("in May.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask [[People/Ann|Ann]] for **the** [quote](https://example.org/q).![x](a.png)", "Ask Ann for the quote."),
        ("---\ntags: [a]\n---\n# Note\n\nThe roof leaks.\n\n```\nmend(roof)\n```", "The roof leaks."),
        ("Dr. Lee paid 3.5 euros, e.g. for\ntea with J. Doe.", "Dr. Lee paid 3.5 euros, e.g. for tea with J. Doe."),
        ("<div><p>The roof <b>leaks</b>.</p><script>a()</script></div>", "The roof leaks."),
        ("- [ ] Call the roofer", "☐ Call the roofer"),
        ("> The roof leaks.", "“The roof leaks.”"),
        ("---\ndirector: '[[Ridley Scott]]'\nyear: 1982\n---\n", "director: Ridley Scott; year: 1982"),
        ("```\nmend(roof)\n```", "mend(roof)"),
        ("![[roof.png]]", "![[roof.png]]"),
    ],
    ids=["links", "code", "stops", "html", "task", "quote", "only properties", "only code", "only a picture"],
)
def test_markup_gives_way_to_what_it_says(text, expected):
    assert lines(text) == [expected]


def test_a_summary_property_in_any_case_is_the_opening():
    assert lines("---\nSummary: The roof leaks.\n---\nWe met at noon.") == ["The roof leaks.", "We met at noon."]


def test_a_reply_is_summarized_by_its_own_words():
    mail = (
        "From: Bo <bo@example.org>\nSubject: Roof\n\nOn Monday, Ann <ann@example.org> wrote:\n"
        "> Shall we mend the roof before winter?\nWe mend the roof in May.\n AL> And who pays for the tiles?\n"
        "The board pays for the tiles.\n\nWork begins with the chimney.\n\n-- \nBo Smith, the best roofer in town.\n"
    )
    assert lines(mail) == ["We mend the roof in May.", "The board pays for the tiles.", "Work begins with the chimney."]


def test_a_sentence_keeps_its_section_and_its_speaker():
    text = "# Call\n\nWe spoke about the roof for an hour.\n\n## Costs\n\nAnn: Hm. The tiles cost more than planned."
    assert lines(text)[-1].endswith("Ann: The tiles cost more than planned.")
    assert "**Costs:** Ann:" in lines(text)[1]


def test_the_lines_of_a_pdf_are_joined_but_not_to_its_title():
    page = "Annual Report\nThe roof of the northern building was repaired in\nMay by a firm from the next town.\f"
    assert "The roof of the northern building was repaired in May by a firm from the next town." in lines(page)


@pytest.mark.parametrize(
    ("central", "aside", "gap"),
    [
        (
            ["图书馆明年扩建阅览室。", "市政府为图书馆扩建拨款。", "扩建期间图书馆照常开放。"],
            "下雨了。猫睡觉。茶凉了。",
            "",
        ),
        (
            ["図書館は来年閲覧室を拡張する。", "市は図書館の拡張に予算を出す。", "工事中も図書館は開館する。"],
            "雨だ。猫が寝る。",
            "",
        ),
        (
            ["पुस्तकालय अगले साल बड़ा होगा।", "सरकार पुस्तकालय को पैसा देगी।", "मरम्मत में पुस्तकालय खुला रहेगा।"],
            "चाय पी। घर गए।",
            " ",
        ),
        (
            ["Библиотеку расширят весной.", "Город даст библиотеке денег.", "Библиотека не закроется."],
            "Шёл дождь.",
            " ",
        ),
        (
            ["ستتوسع المكتبة في العام القادم.", "تمول المدينة المكتبة الجديدة.", "تبقى المكتبة مفتوحة للزوار."],
            "نام قط.",
            " ",
        ),
    ],
    ids=["zh", "ja", "hi", "ru", "ar"],
)
def test_any_script_is_summarized(central, aside, gap):
    assert lines(gap.join([central[0], aside, central[1], aside, central[2]])) == central


def test_30_mb_are_summarized_from_start_to_end():
    rng = random.Random(1)
    chapters = []
    for number in range(30):
        words = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(200)]
        paragraphs = [f"Chapter{number} {' '.join(rng.choices(words, k=14))}.\n\n" for _ in range(100)]
        chapters.append("".join(rng.choices(paragraphs, k=8000)))
    numbers = [int(line.split()[0].removeprefix("Chapter")) for line in lines("".join(chapters))]
    assert len(numbers) == 10 and numbers == sorted(numbers)
    assert {number // 6 for number in numbers} == set(range(5))


@pytest.mark.parametrize("unit", ["a", "a ", "a. ", "图", "[[", "[a](", "> ", "|", "@:", "%%\n", "-- \n", "<b>", "\n"])
def test_one_endless_run_gives_a_short_summary(unit):
    """In quadratic time this would not end."""
    assert 0 < len("".join(lines("Start " + unit * (400_000 // len(unit))))) < 5000


@pytest.mark.parametrize("text", ["", " \n\f\n", "---\n---\n"])
def test_an_empty_item_is_refused_by_name(text):
    for attempt in (lambda: summarize(note(text, "Plan"), None), lambda: prompts_for(note(text, "Plan"))):
        with pytest.raises(InvalidInput, match="'Plan' has no text"):
            attempt()


def test_any_text_has_a_summary():
    pieces = [
        *"#>-|*[]()`:.。!•é图ก🌵\n\n\r\f\0\ud800 ",
        "---\n",
        "```",
        "<p>",
        "<div>",
        "a b",
        "    ",
        "|--|",
        "[[",
        "]]",
    ]
    rng = random.Random(2)
    for _ in range(1500):
        before, after = ("".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2))
        assert "".join(lines(f"{before}{rng.choice('x|.')}{after}")).encode().strip(), (before, after)


def test_references_are_left_out_and_a_later_chapter_of_a_pdf_is_not():
    cited = "".join(f"Author{number} wrote on tiles in the Journal of Roofs, 1999.\n\n" for number in range(90))
    first = "The roof was mended with new tiles. The work took a week."
    later = "The cellar was drained after the flood.\n\n" * 40
    text = f"## Page 1\n\n{first}\nReferences\n{cited}## Page 2\n\n{cited}## Page 3\n\n{later}"
    assert lines(text)[1:] == ["The work took a week.", "**Page 3:** The cellar was drained after the flood."]
    assert len(lines(f"{first}\n\n# References\n\n{cited}")) == 2


@pytest.mark.parametrize(
    ("abstract", "method", "conclusion"),
    [
        ("Abstract\n", "1 Method\n", "5 Conclusions and Future Work\n"),
        ("ABSTRACT—", "I. METHOD\n", "IV. CONCLUSION\n"),
        ("\n**Abstract.** ", "1. Introduction\n", "2. Concluding Remarks\n"),
        ("\n# Abstract\n\n", "\n# Method\n\n", "\n# Discussion and conclusions\n\n"),
        ("\n# Resumen\n\n", "\n# Método\n\n", "\n# Conclusiones\n\n"),
    ],
)
def test_a_paper_is_summarized_by_its_abstract_and_conclusions(abstract, method, conclusion):
    body = "".join(f"Roof {number} was covered with slate and watched for leaks.\n" for number in range(200))
    found = lines(
        f"On Slate\nAnn Lee\n{abstract}We compare slate with tiles. Slate lasts longer.\nKeywords: slate, roof\n"
        f"{method}{body}{conclusion}Builders should prefer\nslate.\nReferences\nBo Smith. 1999. Slate on roofs."
    )
    expected = ["We compare slate with tiles.", "Slate lasts longer.", "Builders should prefer slate."]
    assert [line.rpartition("** ")[2] for line in found] == expected


def test_a_text_without_full_stops_is_read_to_its_end():
    transcript = "".join(f"and then we came to the house number{number} in the street\n" for number in range(2000))
    assert int(re.search(r"\d+", lines(transcript)[-1])[0]) > 1500


def test_a_very_wide_table_is_described_by_its_first_columns():
    found = lines("| a " * 20_000 + "|\n| --- |\n" + "| 1 |\n" * 20_000)
    assert (found[0], len(found), found[-1]) == ("A table of 20,000 rows and 20,000 columns.", 42, "…")


def test_a_table_among_prose_is_not_described():
    prose = "The roof was mended in May. The work took a week. It cost less than was planned."
    assert " ".join(lines(f"{prose}\n\n| Item | Price |\n|---|---|\n| Roof | 12 |")) == prose
