"""`sql`: what the views hold, and what a statement cannot do."""

import json
import os
import re
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest
from clients import call, connect, fill, found, pkb, refusal
from samples import make_mbox, make_message

from pkb import InvalidInput, KnowledgeBase
from pkb.code import Scripts

pytestmark = pytest.mark.anyio

VIEWS = {
    "items": "id kind format source folder name title date modified size problem",
    "properties": "id key value",
    "tags": "id tag",
    "links": "id line target target_id",
    "tasks": "id line section text status mark due scheduled done priority recurrence start",
    "messages": "id thread date subject sender sender_name mine unread flagged attachments draft",
    "recipients": "id address name",
}
ENDLESS = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT {} FROM c"


def opened(*folders):
    return KnowledgeBase.open(*folders, watch=False)


async def test_the_description_and_the_errors_name_every_column(household, era):
    async with connect(household, era) as client:
        description = next(tool for tool in (await client.list_tools()).tools if tool.name == "sql").description
        no_view = await refusal(client, "sql", statement="SELECT * FROM notes")
        for view, columns in VIEWS.items():
            signature = f"{view}({', '.join(columns.split())})"
            assert (await call(client, "sql", statement=f"SELECT * FROM {view}"))["columns"] == columns.split()
            assert signature in description and signature in no_view
            assert signature in await refusal(client, "sql", statement=f"SELECT colour FROM {view}")
        half_known = await refusal(client, "sql", statement="SELECT * FROM tags JOIN notes")
        assert all(view in half_known for view in VIEWS)
        assert all(f"`{tool}`" in client.instructions for tool in ("search", "grep", "sql"))


def test_items_and_mail(household, in_tokyo):
    os.utime(household / "bill.pdf", (datetime(2026, 3, 1, 20, tzinfo=UTC).timestamp(),) * 2)
    with opened(household) as kb:
        columns = "id, kind, format, source, folder, name, title"
        assert kb.sql(f"SELECT {columns} FROM items WHERE name LIKE '%.zip' OR title = 'Dune' ORDER BY id").rows == [
            ["Books/Dune.md", "note", "markdown", "vault", "Books", "Dune.md", "Dune"],
            ["mail:quote@x/plan.zip", None, None, "vault", ANY, "plan.zip", "plan.zip"],
            ["photos.zip", None, None, "vault", "", "photos.zip", "photos.zip"],
        ]
        assert kb.sql("SELECT modified, date(modified) FROM items WHERE format = 'pdf'").rows == [
            ["2026-03-02 05:00:00", "2026-03-02"]
        ]
        assert kb.sql("SELECT folder FROM items WHERE id = 'mail:yes@x'").rows == [["Mail/Sent"]]
        columns = "id, date, sender, sender_name, mine, unread, flagged, attachments"
        assert kb.sql(f"SELECT {columns} FROM messages ORDER BY date").rows == [
            ["mail:quote@x", "2026-03-02 19:00:00", "office@heron.example", "Heron Roofing", 0, 0, 0, 1],
            ["mail:yes@x", "2026-03-02 20:00:00", "ada@example.org", "Ada Byron", 1, 0, 1, 0],
            ["mail:keys@x", "2026-03-02 21:00:00", "maya@example.org", None, 0, 1, 0, 0],
        ]
        assert kb.sql("SELECT id, address, name FROM recipients WHERE id != 'mail:yes@x' ORDER BY 1, 2").rows == [
            ["mail:keys@x", "ada@example.org", "Ada Byron"],
            ["mail:keys@x", "bob@example.org", None],
            ["mail:quote@x", "ada@example.org", "Ada Byron"],
        ]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("7", [7]),
        ("'7'", ["7"]),
        ("-2.5", [-2.5]),
        ("12.50", [12.5]),
        ("'1.10'", ["1.10"]),
        ("01234", ["01234"]),
        ("'[[A]], [[B|b]]'", ["A", "B"]),
        ("true", [1]),
        ("", [None]),
        ("[]", [None]),
        ("[a, 2, [b]]", ["a", 2, "b"]),
        ("[[Plan]]", ["Plan"]),
        ("'[[Old/Plan.md#Cost|the plan]]'", ["Plan"]),
        ("'[the plan](Old/My%20plan.md)'", ["My plan"]),
        ("see [[Plan]]", ["see [[Plan]]"]),
        ("'[site](https://example.org/a)'", ["[site](https://example.org/a)"]),
        ("{a: 1}", ['{"a":1}']),
        ("2026-03-02T18:00", ["2026-03-02 18:00:00"]),
        ("2026-03-02T18:00:00Z", ["2026-03-03 03:00:00"]),
    ],
)
def test_the_values_of_a_property(vault, in_tokyo, written, values):
    with opened(fill(vault, {"a.md": f"---\nKey: {written}\n---\n"})) as kb:
        assert [value for (value,) in kb.sql("SELECT value FROM properties WHERE key = 'key'").rows] == values


def test_links_have_their_lines_and_lead_where_the_tool_says(vault, tmp_path):
    note = (
        "---\nup: '[[Plan]]'\n---\r\n[[Plan#Cost]] [[Plan]]\r\n\r\n[x](Old/a%20b.md) `[[Code]]` [[Gone]] [[Slates]]\r\n"
    )
    other = fill(tmp_path / "work", {"a.md": note, "Plan.md": "", "Old/a b.md": "", "pages/Roof.md": "alias:: Slates"})
    with opened(fill(vault, {"Gone.md": ""}), other) as kb:
        assert kb.sql("SELECT line, target, target_id FROM links WHERE id = 'work:a.md' ORDER BY 1, 2").rows == [
            [2, "Plan", "work:Plan.md"],
            [4, "Plan", "work:Plan.md"],
            [4, "Plan", "work:Plan.md"],
            [6, "Gone", None],
            [6, "Old/a b.md", "work:Old/a b.md"],
            [6, "Slates", "work:pages/Roof.md"],
        ]
        assert kb.links("work:a.md").unresolved == ["Plan#Cost", "Gone"]


def test_a_mark_means_what_the_vault_says_now(vault):
    fill(vault, {f"{name}.md": f"- [{mark}] Paint" for name, mark in {"a": "/", "b": "-", "c": ">", "d": "X"}.items()})
    with opened(vault) as kb:

        def seen():
            statuses = [status for (status,) in kb.sql("SELECT status FROM tasks ORDER BY id").rows]
            return statuses, *(sorted(hit.id[0] for hit in kb.matches(f"task:{one}")) for one in ("todo", "done"))

        assert seen() == (["doing", "cancelled", "todo", "done"], ["a", "c"], ["b", "d"])
        settings = {"statusSettings": {"customStatuses": [{"symbol": ">", "type": "DONE"}]}}
        fill(vault, {".obsidian/plugins/obsidian-tasks-plugin/data.json": json.dumps(settings)})
        assert seen() == (["doing", "cancelled", "done", "done"], ["a"], ["b", "c", "d"])


def test_the_views_follow_every_change(household):
    with opened(household) as kb:

        def everything():
            return {view: sorted(kb.sql(f"SELECT * FROM {view}").rows, key=str) for view in VIEWS if view != "items"}

        before = everything()
        deleted = kb.delete("Projects/Roof.md")
        assert "Roof.md" not in str(everything())
        kb.undo(deleted.change)
        assert everything() == before
        (household / "Mail/Archive.mbox").unlink()
        kb.sync()
        assert everything() == before
        kb.edit("Projects/Roof.md", "complete_task", find="Paint")
        assert kb.sql("SELECT status, done = date('now', 'localtime') FROM tasks WHERE text = 'Paint'").rows == [
            ["done", 1]
        ]


def test_within_narrows_every_view_and_never_loosens(household):
    with opened(household) as kb:

        def ids(within):
            union = " UNION ".join(f"SELECT id FROM {view}" for view in VIEWS)
            return [id for (id,) in kb.sql(union, within).rows]

        assert ids("sand") == ids("sands") == ids("tag:book [rating:7]") == ["Books/Dune.md"]
        assert ids("keys OR sand") == ["Books/Dune.md", "mail:keys@x"]
        assert ids("paint loft") == ids("gutt* AND paint") == ["Projects/Roof.md"]
        assert ids("paint sand") == ids("pratchet") == ids('"no such phrase" sand') == []
        assert "No item meets `within`" in kb.sql("SELECT 1", "paint sand").notice
        assert "€ has no word" in kb.sql("SELECT 1", "kind:note €").notice
        assert "size:>5 is no filter" in kb.sql("SELECT 1", "size:>5").notice
        with pytest.raises(InvalidInput, match="related:"):
            ids("related:Dune")


async def test_what_a_statement_cannot_do(household, home, tmp_path):
    (home / "config.toml").write_text("[limits]\nquestion_seconds = 1")
    refused = {
        "DELETE FROM items": "DELETE is refused",
        "/* a */ update tasks SET mark = 'x'": "UPDATE is refused",
        "WITH a AS (SELECT 1) INSERT INTO tags VALUES (1, 2)": "INSERT is refused",
        f"ATTACH '{tmp_path}/a.db' AS a": "ATTACH is refused",
        f"VACUUM INTO '{tmp_path}/a.db'": "VACUUM is refused",
        "PRAGMA query_only = 0": "PRAGMA is refused",
        "SELECT * FROM pragma_database_list": "PRAGMA",
        "SELECT count(*) FROM sqlite_master": "own tables are refused",
        "SELECT load_extension('a')": "load_extension",
        "SELECT 1; DELETE FROM items": "one statement",
        "SELECT * FROM main.items": "no such table",
        "WITH items AS (SELECT * FROM contents) SELECT * FROM items": "no such table",
        "SELECT * FROM tags WHERE id IN within": "no such table",
        "SELECT file_id('a', 'b')": "no such function",
        "SELECT 'a' REGEXP '('": "REGEXP",
        "": "one SELECT",
        "SELECT zeroblob(1e9)": "too large",
        "SELECT printf('%.*c', 2000000, 'x')": "too large",
        "WITH RECURSIVE c(x) AS (SELECT 'a' UNION ALL SELECT x || x FROM c) SELECT max(x) FROM c": "too large",
        ENDLESS.format("randomblob(900000)") + " ORDER BY 1": "memory|time limit",
        ENDLESS.format("count(*)"): "time limit of 1 s",
        ENDLESS.format("x"): "time limit of 1 s",
    }
    async with connect(household) as client:
        await found(client, "")
        for statement, cause in refused.items():
            assert re.search(cause, await refusal(client, "sql", statement=statement)), statement
        shadowing = "WITH ids AS (SELECT 1), people AS (SELECT 1), me AS (SELECT 1) SELECT sum(mine) FROM messages"
        assert (await call(client, "sql", statement=shadowing))["rows"] == [[1]]
        odd = await call(client, "sql", statement="SELECT x'00ff', 9e999, NULL, printf('%.1f', 2); -- fine")
        assert odd["rows"] == [["00ff", "inf", None, "2.0"]]
    assert not (tmp_path / "a.db").exists()


def test_nothing_excluded_shows(household, home):
    source = f"[sources.notes]\nurl = {json.dumps(str(household))}\n"
    (home / "config.toml").write_text(source)
    with opened() as kb:
        assert kb.grep("Sand").matches
        (home / "config.toml").write_text(f"{source}exclude = ['Books/', '*.zip', 'Mail/']")
        everything = str([kb.sql(f"SELECT * FROM {view}").rows for view in VIEWS])
        assert "Roof.md" in everything
        assert not any(word in everything for word in ("Books", "Gaiman", ".zip", "example.org"))
        assert not kb.grep("Sand").matches


async def test_pages(vault, era):
    numbers = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < 9000) SELECT x FROM c"
    async with connect(fill(vault, {"a.md": "a"}), era) as client:
        await found(client, "")
        first = page = await call(client, "sql", statement=numbers)
        rows = list(first["rows"])
        while "next_cursor" in page:
            page = await call(client, "sql", statement=numbers, cursor=page["next_cursor"])
            rows += page["rows"]
        assert len(first["rows"]) < first["total"] == 9000 and rows == [[x] for x in range(1, 9001)]
        assert "notice" not in page
        assert "cursor" in await refusal(client, "sql", statement="SELECT 1", cursor=first["next_cursor"])
        await call(client, "write", title="b", body="b")
        assert "have changed" in (await call(client, "sql", statement=numbers, cursor=first["next_cursor"]))["notice"]


def test_a_count_says_what_it_may_lack(vault):
    fill(vault, {"a.md": "---\nrating: [\n---\n", "b.md": "", "a.eml": make_message()})
    with KnowledgeBase.open(vault, wait=False, watch=False) as kb:
        assert kb.sql("SELECT count(*) FROM items").indexing and kb.grep("a").indexing
        kb.sync()
        counted = kb.sql("SELECT count(*) FROM items")
        assert (counted.rows, counted.indexing, counted.notice) == ([[3]], None, None)
        assert "may lack rows: 1" in kb.sql("SELECT count(*) FROM properties").notice
        assert not kb.sql("SELECT count(*) FROM properties", "path:b.md").notice
        assert 'who "me" is' in kb.sql("SELECT id FROM messages WHERE NOT mine").notice
        assert "no such column: titel" in kb.sql('SELECT "title" FROM items WHERE "titel" NOT NULL').notice
        assert not kb.sql("""SELECT "title" AS "a""b", '"x"' FROM items -- "y" """).notice
        assert kb.sql("SELECT unread, flagged FROM messages").rows == [[None, None]]


def test_a_message_that_was_left_out_of_a_mailbox_leaves_a_trace(vault, home):
    (home / "config.toml").write_text("[limits]\ndocument_mb = 0.01")
    fill(vault, {"a.mbox": make_mbox(make_message(), make_message("x y\n" * 9000, message_id="<b@x>"))})
    with opened(vault) as kb:
        assert kb.sql("SELECT id, kind, format, problem NOT NULL FROM items ORDER BY id").rows == [
            ["a.mbox", None, None, 1],
            ["mail:one@example.org", "message", "mail", 0],
        ]
        assert "left out: 1" in kb.sql("SELECT count(*) FROM messages").notice
        assert "left out: 1" in kb.grep("x y").notice


async def test_scripts_get_large_pages_and_keep_their_own_names(household, era):
    numbers = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < 9000) SELECT x FROM c"
    async with connect(household, era) as client:

        async def run(code):
            return (await call(client, "execute_code", code=code))["result"]

        assert await run(f"len((await sql({numbers!r}))['rows']), len((await grep('INV-'))['matches'])") == [9000, 4]
        passed_on = await call(client, "execute_code", code="len((await sql('SELECT 1', '-is:open'))['rows'])")
        assert "-is:open is no filter" in passed_on["notice"]
        assert await run("sql = 'mine'\ndef grep(x):\n    return x + 1\nsql, grep(1)") == ["mine", 2]


def test_a_registered_function_keeps_its_name(vault):
    with opened(vault) as kb, Scripts(kb) as scripts:

        @kb.register
        def sql(number: int) -> int:
            return number + 1

        assert scripts.run("await sql(1)").result == 2


def test_the_command_line(household):
    statement = 'SELECT tag, count(*) AS notes, NULL AS "none", char(27) AS x FROM tags GROUP BY tag ORDER BY tag'
    assert pkb("sql", statement, "--folder", household).stdout.splitlines() == [
        "tag         notes  none  x",
        "----------  -----  ----  -",
        "book        4            \ufffd",
        "house/roof  1            \ufffd",
    ]
    narrowed = pkb("sql", "SELECT tag FROM tags", "--within", "-tag:book", "--json", "--folder", household)
    assert json.loads(narrowed.stdout)["rows"] == [["house/roof"]]
    failed = pkb("sql", "DROP TABLE tags", "--folder", household, check=False)
    assert failed.returncode == 1 and "DROP is refused" in failed.stderr
    assert (
        pkb("grep", "-i", "-E", r"inv-\d+ is", "--folder", household).stdout
        == "bill.pdf:page 2:Invoice INV-204 is due\n"
    )
    lines = json.loads(pkb("grep", "- [x] Dig", "--json", "--folder", household).stdout)["matches"]
    assert [(line["id"], line["line"]) for line in lines] == [("Projects/Garden.md", 4)]


async def test_the_values_of_properties_ignore_case_as_tags_do(vault):
    values = {"a.md": "active", "b.md": "Active", "c.md": '"[[ACTIVE]]"', "d.md": "7"}
    async with connect(fill(vault, {id: f"---\nStatus: {value}\n---\n" for id, value in values.items()})) as client:
        assert len(await found(client, "[status:active]")) == 3
        for rest, counts in {
            "WHERE key = 'status' AND value = 'active'": [[3]],
            "WHERE value IN ('Active', 'paused')": [[3]],
            "WHERE value != 'active'": [[1]],
            "WHERE value = 7": [[1]],
            "GROUP BY value ORDER BY value": [[1], [3]],
            "WHERE value COLLATE BINARY = 'active'": [[1]],
        }.items():
            assert (await call(client, "sql", statement=f"SELECT count(*) FROM properties {rest}"))["rows"] == counts


async def test_the_description_says_that_a_forwarded_task_is_still_to_do(vault):
    async with connect(fill(vault, {"a.md": "- [>] Pay\n- [ ] Pay\n"})) as client:
        await found(client, "pay")
        [tool] = [tool for tool in (await client.list_tools()).tools if tool.name == "sql"]
        tasks = await call(client, "sql", statement="SELECT mark, status FROM tasks ORDER BY line")
    assert tasks["rows"] == [[">", "todo"], [" ", "todo"]]
    assert "todo (also for marks like >)" in tool.description
