import random

import pytest
from clients import call, connect, fill, found
from samples import make_message

from pkb.formats.documents import delimited, web_page
from pkb.formats.format import RawFile


def page(html):
    return web_page.read(RawFile("a.html", html.encode()))


def table(text):
    return delimited.read(RawFile("a.csv", text.encode()))


def rows_of(markdown):
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in markdown.splitlines() if "---" not in line]


INLINE = [
    ("$12<sup>99</sup> $12<sup>.99</sup>", "$12^99 $12.99"),
    ("10<sup>-6</sup> 2<sup>n+1</sup> 10<sup>1</sup><sup>2</sup>5", "10^-6 2^(n+1) 10^12 5"),
    (
        "5 m<sup>2</sup> 1<sup>st</sup> Acme<sup>®</sup> gutter<sup>2</sup> a<sup>[1]</sup>",
        "5 m² 1st Acme® gutter^2 a[1]",
    ),
    ("H<sub>2</sub>O x<sub>max</sub> 101<sub>2</sub>", "H₂O x_max 101₂"),
    ("2<sup>1</sup>&frasl;<sub>2</sub> cups", "2 1/2 cups"),
    ("<s>80</s>60 60<del>80</del> <s>$12<sup>99</sup></s>9", "~~80~~ 60 60 ~~80~~ ~~$12^99~~ 9"),
    ('<span style="text-decoration: line-through"><span>8</span>0</span>60', "~~80~~ 60"),
    ("<style>.c, p > b { vertical-align:super }</style>12<span class='a c'>99</span>", "12^99"),
    ("<style>.price .c{vertical-align:super}</style><p class=price>1<i class=c>2</i><p><u class=c>a</u>", "1^2\n\na"),
    ("<style>#o > td{text-decoration:red line-through}</style><table><tr id=o><td>8<tr><td>6</table>", "~~8~~\n\n6"),
    ('$5<small style="vertical-align:super">25</small> 1<u style="vertical-align:top;font-size:50%">9', "$5^25 1^9"),
    (
        '<b style="text-decoration:line-through">7</b>5 <font style="TEXT-DECORATION:line-through">3</font>2',
        "~~7~~ 5 ~~3~~ 2",
    ),
    ('<div style="text-decoration:line-through"><div>80</div><s>70</s></div>60', "~~80~~\n~~70~~\n60"),
    ('<table><tbody style="text-decoration:line-through"><tr><td>8<tbody><tr><td>6</table>', "~~8~~\n\n6"),
    ('<p style="text-decoration:line-through">80<p>60', "~~80~~\n\n60"),
    ('<div><span style="text-decoration:line-through">80</div>60', "~~80~~\n60"),
    ("<del><h2>Old</h2><ol><li>80</ol></del>60", "## ~~Old~~\n\n1. ~~80~~\n\n60"),
    ('<style>@charset "utf-8"; S.a, SPAN.b{text-decoration:line-through}</style><span class=b>8</span>', "~~8~~"),
    ("<style>@media screen{*.a{text-decoration:rgb(1,2,3) line-through}}</style><u class=a>8</u>", "~~8~~"),
    ("<style>u{text-decoration:line-through} .a{text-decoration:none}</style><u>8</u><u class=a>6</u>", "~~8~~ 6"),
    ("<style>u{text-decoration:line-through}</style><u>8</u><u style='text-decoration:none'>6</u>", "~~8~~ 6"),
    ("<style>u{text-decoration:line-through} @media print{u{text-decoration:none}}</style><u>8</u>", "~~8~~"),
    ("<style>@media screen{u{text-decoration:line-through}} .a{text-decoration:none}</style><u class=a>6</u>", "6"),
    ("<style>u{text-decoration:line-through !important}</style><u style='text-decoration:none'>8</u>", "~~8~~"),
    ("<style>u{text-decoration:line-through; &:hover{color:red}}</style><u>8</u>", "~~8~~"),
    (f"<style>u{{text-decoration:line-through}}{'nav u{text-decoration:none}' * 30}</style><u>8</u>", "~~8~~"),
    ("<style>u{vertical-align:super}</style>10<u style='text-decoration:none'>6</u>", "10^6"),
    ("5<span hidden>7</span> 5<span style='visibility:hidden'>7</span>", "5 7 5 7"),
    ("<s>80 <span> €</span></s>", "~~80 €~~"),
    ("$12<span class=cents>99</span> 1<small>2</small> <a href=1>1</a><a href=2>2</a>", "$12 99 1 2 1 2"),
    ('<span style="display:block">12</span><span style="display:block">34</span>', "12 34"),
    ('<span style="font-size:24px">12</span><span style="font-size:12px">99</span>', "12 99"),
    ('<span style="font-size:9pt">20</span><span style="color:red;font-size:9pt">24</span>', "2024"),
    ("<span class=a>Chim</span><span class=b>ney</span> 10<sup><span class=b>6</span></sup>", "Chimney 10^6"),
    ("<span>20</span><span>24</span>", "2024"),
    ("<b>10<sup>6</sup></b> <pre>10<sup>6</sup></pre>", "**10^6**\n\n```\n10^6\n```"),
    ("<sup>All prices include the tax.</sup>", "All prices include the tax."),
    ("<math><mn>2</mn><mfrac><mn>1</mn><msup><mn>10</mn><mn>6</mn></msup></mfrac></math>", "2 1/(10^6)"),
    ("<ruby>東<rp>(<rt>とう<rp>)</rp>京<rt>きょう</ruby>へ", "東京へ(とう きょう)"),
    ("<b>Chim</b><i>ney</i> <b>po</b><b>t</b>", "Chimney pot"),
    ('<input value="12"><input type=hidden value=a><input type=checkbox checked> paid', "12 [x] paid"),
    ("<select><option>Cash<option selected>Card</select>", "Cash\n[x] Card"),
    ("<ol start=4><li>a<li><li>b<li value=9>c<li>d</ol>", "4. a\n6. b\n9. c\n10. d"),
    ("<ol reversed><li>a<ol><li>b</ol><li>c</ol>", "2. a\n   1. b\n1. c"),
    ("<ol type=a start=26><li>x<li>y<li value=2>z</ol>", "- z. x\n- aa. y\n- b. z"),
    ("<ol type=I reversed start=1994><li>x<li type=i>y<li value=0>z</ol>", "- MCMXCIV. x\n- mcmxciii. y\n0. z"),
    ("<ol type=i start=8><li>x<br>y<ol><li>z</ol></ol>", "- viii. x\n  y\n  1. z"),
    ("<ol type=a style='list-style: inside UPPER-ROMAN'><li>x</ol>", "- I. x"),
    ("<ul style='list-style-type:lower-greek'><li>x<ul><li>y</ul></ul>", "- α. x\n  - y"),
    ("<style>.n{list-style:upper-latin} ol{list-style:decimal}</style><ol class=n><li>x</ol>", "- A. x"),
    ("<style>ol ol{list-style-type:lower-alpha}</style><ol><li>x<ol><li>y</ol></ol>", "1. x\n   - a. y"),
]
TABLES = [
    (
        "<table><tr><th>a<th>b<th>c<tr><td rowspan=2>1<td>2<td rowspan='2'>3<tr><td>4<tr><td>5<td>6<td>7</table>",
        [["a", "b", "c"], ["1", "2", "3"], ["", "4"], ["5", "6", "7"]],
    ),
    (
        "<table><tr><td>a<td>b<td>c<tr><td rowspan=0 colspan=2>1<td>2<tr><td>3<tfoot><tr><td>4<td>5</table>",
        [["a", "b", "c"], ["1", "", "2"], ["", "", "3"], ["4", "5"]],
    ),
    (
        "<table><tr><th>a<th>b<th>c<tr><td><p>1<p>2<td><td>3</table>",
        [["a", "b", "c"], ["1 2", "", "3"]],
    ),
    (
        "<?xml version='1.0'?><Table><Row><Cell><Data>a</Data></Cell><Cell>b</Cell><Cell>c</Cell></Row>"
        "<Row><Cell>1</Cell><Cell ss:Index='3'>2</Cell></Row></Table>",
        [["a", "b", "c"], ["1", "", "2"]],
    ),
]


@pytest.mark.parametrize(("html", "markdown"), INLINE)
def test_markup_changes_no_number_and_splits_no_word(html, markdown):
    assert page(html).text == markdown


@pytest.mark.parametrize(("html", "rows"), TABLES, ids=["rowspan", "to the group's end", "paragraphs", "Excel 2003"])
def test_a_cell_stays_in_its_column(html, rows):
    assert rows_of(page(html).text) == rows


def test_a_page_of_pictures_says_so():
    assert "pictures" in page("<h1>Receipts</h1><img src=a.png>").problem


def test_any_soup_of_tags_gives_text_without_stand_ins():
    chance = random.Random(1)
    pieces = [f"<{piece}" for html, _ in INLINE + TABLES for piece in html.split("<")[1:]]
    for _ in range(500):
        text = page("".join(chance.choices(pieces, k=30))).text
        assert not set(text) & set("\1\2\3\4\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('a,b,c\nx,"27,1\ny,2,3\n', [["x", '"27', "1"], ["y", "2", "3"]]),
        ('a,b\nx,"27\n"y","2\n3"\n', [["x", '"27'], ["y", "2 3"]]),
        ('a;b\n"x;1,5\ny;2,5\nz;3,5', [['"x', "1,5"], ["y", "2,5"], ["z", "3,5"]]),
    ],
)
def test_an_unclosed_quote_takes_in_no_rows(text, rows):
    extracted = table(text)
    assert rows_of(extracted.text)[1:] == rows and "line 2" in extracted.problem


def test_quotes_that_are_closed_or_inside_a_cell_are_no_problem():
    extracted = table('a,b\n"x\ny","say ""no"""\n27" screen,"z" \n')
    assert (rows_of(extracted.text)[1:], extracted.problem) == ([["x y", 'say "no"'], ['27" screen', "z"]], None)


@pytest.mark.parametrize("values", [["1,50", "2,75"], ["-1.234,50 €", "45,-", "7"], ["1,234,567", "1,000.50"]])
def test_a_comma_in_a_single_column_of_numbers_parts_nothing(values):
    assert rows_of(table("\n".join(["amount", *values])).text)[1:] == [[value] for value in values]


@pytest.mark.parametrize("header", ["a,b", "Results\na,b"])
def test_a_header_with_a_comma_makes_columns_of_numbers(header):
    assert rows_of(table(f"{header}\n1,50\n2,75").text)[-1] == ["2", "75"]


def test_rows_between_two_stray_quotes_are_reported():
    assert "lines 2 to 4" in table('item,size,qty\nscreen,"27,1\nlamp,small,2\ntv,55",3\n').problem


def test_no_mix_of_quotes_loses_a_value():
    chance = random.Random(1)
    for _ in range(1000):
        text = "".join(chance.choices('77",;\n ', k=40))
        assert table(text).text.count("7") == text.count("7")


def test_the_real_inputs_keep_their_numbers(data):
    def text_of(name):
        return (data / "fault-inputs" / name).read_text()

    assert "was ~~80~~ 60. Count 10^6. Total $12^99." in page(text_of("numbers-glued/inline.html")).text
    assert rows_of(page(text_of("html-rowspan/rowspan.html")).text)[-1] == ["", "floor", "7"]
    assert rows_of(table(text_of("csv-open-quote/inch.csv")).text)[-1] == ["desk", "big", "3"]


@pytest.mark.anyio
async def test_a_client_gets_the_price_in_a_message(vault):
    head = make_message().partition(b"Content-Type")[0]
    fill(vault, {"a.eml": head + b"Content-Type: text/html\n\n<b>Gut</b>ter<sup>1</sup> $12<sup>99</sup>"})
    async with connect(vault) as client:
        [id] = await found(client, "gutter")
        assert "Gutter^1 $12^99" in (await call(client, "fetch", id=id))["text"]


def test_digits_that_are_shifted_without_shrinking_are_raised():
    page = b'$14<span style="position: relative; top: -0.36em">59</span>'
    assert web_page.read(RawFile("a.html", page)).text == "$14^59"
