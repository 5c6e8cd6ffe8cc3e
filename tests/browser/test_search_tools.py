"""What the sidebar is given: hits, tags and the rows of the tree."""

from datetime import date, timedelta

import pytest
from clients import call, connect, fill, found, refusal
from hosts import SHOWS_APPS
from samples import make_docx, make_mbox, make_message, make_pdf

pytestmark = pytest.mark.anyio
SIGNS = "refund - 250.00 | 2 ** 8 = __init__ <b> *each* [1](a) 240*60*4"
LABEL = 'My "big" plan'


def shown(pieces):
    return "".join(f"[{piece}]" if at % 2 else piece for at, piece in enumerate(pieces))


async def hits(client, query="", **arguments):
    return {hit["id"]: hit for hit in (await call(client, "browser_search", query=query, **arguments))["results"]}


def names(tree):
    return [f"{'  ' * (row['level'] - 1)}{row['name']}" for row in tree["rows"]]


async def test_a_hit_shows_the_signs_of_what_is_no_markdown_and_who_sent_it(vault, era):
    files = {
        "a.eml": make_message(f"{SIGNS}\n\n> quoted **word**", sender="Iris Heron <iris@example.org>", date=None),
        "a.pdf": make_pdf("Cover", SIGNS),
        "a.txt": SIGNS,
        "a.docx": make_docx(SIGNS),
        "a.md": "😀 A **bold** [[Tax|refund]]\n- [ ] to ask\n- [x] to claim",
    }
    async with connect(fill(vault, files), era, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        by_id = await hits(client, "refunds heron ")
    texts = {id: shown(hit["passages"][0]["text"]) for id, hit in by_id.items()}
    marked = SIGNS.replace("refund", "[refund]")
    assert texts.pop("a.md") == "😀 A bold [refund] ☐ to ask ☑ to claim"
    assert texts.pop("mail:one@example.org") == f"{marked}\n> quoted **word**"
    assert texts == dict.fromkeys(["a.pdf", "a.txt", "a.docx"], marked)
    mail = by_id["mail:one@example.org"]
    assert (shown(mail["sender"]), mail["undated"], mail["missing"]) == ("Iris [Heron]", True, [])
    assert (by_id["a.pdf"]["passages"][0]["page"], by_id["a.pdf"]["missing"]) == (2, ["heron"])


async def test_the_last_word_may_be_unfinished_and_is_then_no_typo(vault):
    files = {
        "a.md": "The boiler has its service today.",
        "b.md": "A boiler runs to the theatre.",
        "c.md": "running serve",
    }
    async with connect(fill(vault, files), extensions=[SHOWS_APPS]) as client:
        await found(client, "")

        async def marks_and_gaps(query):
            answer = await call(client, "browser_search", query=query)
            about = {hit["id"]: (hit["passages"][0]["text"][1::2], hit["missing"]) for hit in answer["results"]}
            return about, answer.get("remark")

        about, remark = await marks_and_gaps("boiler servi")
        assert (about, remark) == ({"a.md": (["boiler", "service"], []), "b.md": (["boiler"], ["servi"])}, None)
        assert (await marks_and_gaps("running"))[0] == {"b.md": (["runs"], []), "c.md": (["running"], [])}
        assert (await marks_and_gaps("runs to the"))[0]["b.md"] == (["runs"], [])
        assert (await marks_and_gaps("sort:date theat"))[0] == {"b.md": (["theatre"], [])}
        about, remark = await marks_and_gaps("boilr")
        assert about["a.md"] == (["boiler"], []) and "'boiler'" in remark
        for query in ("boiler servise", "Servise, boiler "):
            assert (await marks_and_gaps(query))[0]["b.md"] == (["boiler"], ["service"])
        assert "is not a date" in await refusal(client, "browser_search", query="after:soon")


async def test_further_passages_have_their_own_lines_and_begin_near_their_match(vault):
    filler = "Nothing happened on this day.\n\n" * 200
    lead = "After a long and tiring look through all of the old books we paid - 250.00 for the"
    async with connect(fill(vault, {"Log.md": f"{lead} quince.\n\n{filler}## July\n\nOne quince fell.\n"})) as client:
        await found(client, "")
        passages = (await hits(client, "quince"))["Log.md"]["passages"]
    by_line = {passage["line"]: passage for passage in passages}
    assert by_line.keys() == {1, 405} and by_line[405]["section"] == "July"
    assert shown(by_line[1]["text"]).startswith("…the old books we paid - 250.00 for the [quince].")


async def test_a_period_ends_today_and_has_no_mail_without_a_date(vault):
    days = {f"{ago}.md": date.today() - timedelta(ago) for ago in (-365, -1, 0, 7, 8, 31, 365, 366)}
    files = {name: f"---\ndate: {day}\n---\nx" for name, day in days.items()} | {"a.eml": make_message(date=None)}
    async with connect(fill(vault, files)) as client:
        await found(client, "")
        for period, expected in ((0, [0]), (7, [0, 7]), (31, [0, 7, 8, 31]), (365, [0, 7, 8, 31, 365])):
            assert list(await hits(client, days=period)) == [f"{ago}.md" for ago in expected]


async def test_a_hit_on_mail_counts_each_message_of_its_thread_once(vault):
    first = make_message("A quince.", attachments={"a.txt": b"quince"})
    files = {
        "first.eml": first,
        "copy.eml": first,
        "reply.eml": make_message(message_id="<two@x>", references="<one@example.org> <lost@x>"),
        "alone.eml": make_message("A quince.", message_id="<alone@x>"),
    }
    async with connect(fill(vault, files)) as client:
        await found(client, "")
        counts = {id: hit.get("count") for id, hit in (await hits(client, "quince")).items()}
    assert counts == {"mail:one@example.org": 2, "mail:one@example.org/a.txt": None, "mail:alone@x": 1}


async def test_undated_mail_is_last_in_every_list_and_in_no_period(vault, era):
    dates = {"undated": None, "old": "1 Mar 1999 10:00 +0000", "new": "1 Mar 2020 10:00 +0000"}
    files = {f"{name}.eml": make_message(date=day, message_id=f"<{name}@x>") for name, day in dates.items()}
    in_order = ["mail:new@x", "mail:old@x", "mail:undated@x"]
    async with connect(fill(vault, files), era, extensions=[SHOWS_APPS]) as client:
        for query in ("", "kind:message", "hello sort:date"):
            assert await found(client, query) == list(await hits(client, query)) == in_order
        for tool, field in (("browse", "items"), ("open_browser", "items"), ("browser_tree", "rows")):
            assert [item["id"] for item in (await call(client, tool))[field]] == in_order
        assert await found(client, "after:1990") == await found(client, "before:2999") == in_order[:2]
        assert await found(client, "-after:1990") == in_order[2:]
        assert "mail:undated@x" in await found(client, "modified:>=yesterday")


async def test_a_mailbox_is_one_folder_of_the_tree_under_its_readable_name(vault):
    apple = "Apple/Inbox.mbox/0A1B2C3D-0A1B-2C3D-4E5F-0A1B2C3D4E5F/Data"
    paths = {
        "Post/cur/1700000001.M1P1.host!2,S": "Read",
        "Post/new/1700000002.M1P1.host": "Unread",
        "Post/.Entw&APw-rfe/cur/1700000003.M1P1.host!2,D": "Draft",
        "Post/.Archive.2024/new/1700000004.M1P1.host": "Filed",
        "Work/new/offer.eml": "Offer",
        f"{apple}/Messages/1.emlx": "One",
        f"{apple}/1/Messages/1001.emlx": "Two",
    }
    files = {"Post/cur/Stray.md": "x"}
    for day, (path, subject) in enumerate(paths.items(), 1):
        message = make_message(subject=subject, message_id=f"<{subject}@x>", date=f"{day} Mar 2020 12:00 +0000")
        files[path] = b"%d\n%b" % (len(message), message) if path.endswith(".emlx") else message
    async with connect(fill(vault, files)) as client:
        await found(client, "")
        unfolded = []
        for subject in paths.values():
            tree = await call(client, "browser_tree", id=f"mail:{subject}@x", unfolded=unfolded)
            assert tree["rows"][tree["found"]]["name"] == subject
            unfolded += tree["above"]
        stray = await call(client, "browser_tree", id="Post/cur/Stray.md")
    assert names(tree) == [
        *["Apple", "  Inbox.mbox", "    Two", "    One"],
        *["Post", "  Archive / 2024", "    Filed", "  Entwürfe", "    Draft", "  Stray", "  Unread", "  Read"],
        *["Work", "  new", "    Offer"],
    ]
    assert names(stray)[stray["found"]] == "  Stray"


async def test_every_tag_is_offered_and_finds_its_items(vault):
    many = [f"subject-number-{number}" for number in range(5000)]
    files = {
        "many.md": f"---\ntags: [{', '.join(many)}]\n---\n",
        "nested.md": "#House/Roof #house/roof",
        "a.eml": make_message(x_gmail_labels='"My \\"big\\" plan",#urgent,Two words'),
    }
    async with connect(fill(vault, files)) as client:
        await found(client, "")
        pages = [await call(client, "browser_tags")]
        while cursor := pages[-1].get("next_cursor"):
            pages.append(await call(client, "browser_tags", cursor=cursor))
        offered = [name for page in pages for name in page["names"]]
        assert offered == ["#urgent", "House", "House/Roof", LABEL, *many, "Two words"]
        for tag in ("#urgent", LABEL, "Two words"):
            assert list(await hits(client, tag=tag)) == ["mail:one@example.org"]
        assert list(await hits(client, tag="House")) == ["nested.md"]
        assert list(await hits(client, tag=many[-1])) == ["many.md"]


async def test_the_tree_has_every_file_of_every_source_in_a_natural_order(vault, tmp_path, era):
    old = make_message(subject="Old", message_id="<old@x>", date="1 Jan 2020 10:00 +0000", attachments={"a.txt": b"x"})
    new = make_message(subject="New", message_id="<new@x>")
    files = dict.fromkeys(
        ["Week 10.md", "week 9.md", "Élan.zip", "b.svg", "Map.canvas", "Films.base", "Z/y/x.png"], "{}"
    )
    files |= {
        "Cut off.pdf": b"%PDF-1.7\n1 0 obj",
        "Inbox.mbox": make_mbox(old, new),
        "copy.eml": new,
        "copy 2.eml": new,
    }
    papers = fill(tmp_path / "papers", {"Tax/2020.txt": "x"})
    async with connect([fill(vault, files), papers], era, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        top = await call(client, "browser_tree")
        folders = [row["key"] for row in top["rows"] if "id" not in row]
        tree = await call(client, "browser_tree", unfolded=folders)
        attachment = await call(client, "browser_tree", id="mail:old@x/a.txt")
        elsewhere = await call(client, "browser_tree", id="papers:Tax/2020.txt")
        copy = await call(client, "browser_tree", id="mail:new@x")
        gone = await call(client, "browser_tree", id="Z/y/gone.md")
    assert names(tree) == [
        *["Inbox.mbox", "  New", "  Old", "Z", "  y"],
        *["b.svg", "Cut off.pdf", "Élan.zip", "Films.base", "Map.canvas", "week 9", "Week 10", "New", "New"],
        *["papers", "  Tax"],
    ]
    assert len({row["key"] for row in tree["rows"]}) == tree["total"]
    assert [(row["kind"], row["count"]) for row in top["rows"] if "id" not in row] == [
        ("folder", 2),
        ("folder", 1),
        ("source", 1),
    ]
    kinds = [row["kind"] for row in top["rows"][2:-1]]
    assert kinds == ["picture", "document", "document", "base", "canvas", "note", "note", "message", "message"]
    assert names(attachment)[attachment["found"]] == "  Old"
    assert names(elsewhere)[elsewhere["found"]] == "    2020.txt"
    assert names(copy)[copy["found"]] == "New", "a copy that needs no unfolding comes first"
    assert "found" not in gone and gone["total"] == top["total"]


async def test_rows_with_very_long_paths_come_fewer_at_a_time_and_are_never_cut(vault):
    folder = "/".join(["x" * 100] * 7)
    async with connect(fill(vault, {f"{folder}/{number}.zip": "" for number in range(200)})) as client:
        await found(client, "")
        tree = await call(client, "browser_tree", id=f"{folder}/150.zip")
    assert "notice" not in tree and len(tree["rows"]) < tree["total"] == 207
    assert tree["rows"][tree["found"] - tree["start"]]["id"] == f"{folder}/150.zip"
