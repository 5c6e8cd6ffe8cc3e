"""Whatever has happened to the files and the settings, the index answers as a new one would."""

import itertools
import os
import random
import shutil

import pytest
from clients import call, connect, fill
from samples import make_mbox, make_message
from systems import HAS_SYMLINKS

from pkb import KnowledgeBase, PkbError

NAMES = ("One.md", "Two.md", "Two.txt", "Sums.csv", "Letter.eml", "Inbox", "Old.mbox", "Plan.pdf", "x.png", "a")
PATHS = [folder + name for folder in ("", "a/", "Trash/") for name in NAMES]
WORDS = ("boiler", "gutter", "slate")


def message(number):
    """Of one of two threads, whose first messages may be missing."""
    headers = {"message_id": f"<{number}@x>", "references": f"<{number % 2}@x>" if number > 1 else None}
    headers["x_gmail_labels"] = "Spam" if number == 5 else None
    attachments = {"Sums.csv": f"{WORDS[number % 2]},1".encode()} if number % 3 else None
    return make_message(WORDS[number % 3], attachments=attachments, **headers)


def content(chance):
    note = f"#{chance.choice(WORDS)} [[{chance.choice(NAMES)}]] [[{chance.choice(PATHS)}]]"
    messages = [message(number) for number in chance.sample(range(8), 3)]
    return chance.choice([note, note, f"{chance.choice(WORDS)},1", messages[0], make_mbox(*messages), b""])


def clear(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def disturb(vault, chance, moment):
    name = chance.choice(PATHS)
    path, step = vault / name, chance.random()
    if path.parent.is_symlink() or not path.parent.is_dir():
        clear(path.parent)
        path.parent.mkdir()
    origin = vault / chance.choice(PATHS)
    clear(path)
    if step < 0.6:
        fill(vault, {name: content(chance)})
        os.utime(path, (moment, moment))
    elif step < 0.75 and origin.exists() and not path.is_relative_to(origin):
        origin.rename(path)
    elif step < 0.85 and HAS_SYMLINKS:
        path.symlink_to(vault / "Stay.md")


def answers(kb):
    def attempt(read, *arguments):
        try:
            return read(*arguments).model_dump()
        except PkbError as error:
            return str(error)

    status = kb.status()
    items = sorted(item.id for item in kb.matches(""))
    found = {"status": status.model_dump(include={"counts", "files", "problems", "indexing", "notice"})}
    found |= {f"search {word}": sorted(item.id for item in kb.matches(word)) for word in WORDS}
    found |= {f"fetch {id}": attempt(kb.fetch, id) for id in items}
    found |= {f"thread {id}": attempt(kb.get_message, id) for id in items if id.startswith("mail:")}
    found |= {f"browse {folder}": attempt(kb.browse, folder) for folder in ("", "a", "Trash", "Inbox")}
    return found | {"links": attempt(kb.links), "documents": attempt(kb.find_documents)}


def answers_of_a_new_index(home, new_home):
    fill(new_home, {"config.toml": (home / "config.toml").read_bytes()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PKB_HOME", str(new_home))
        with KnowledgeBase.open(watch=False) as kb:
            return answers(kb)


@pytest.mark.parametrize("seed", range(3))
def test_an_index_that_has_followed_many_changes_answers_like_a_new_one(vault, home, configure, tmp_path, seed):
    chance, moments = random.Random(seed), itertools.count(1_700_000_000, 86_400)
    fill(vault, {"Stay.md": "[[One]] [[Two]]"})
    for start in range(4):
        settings = {"junk": chance.random() < 0.5, "exclude": chance.choice([[], [], ["a/"], ["*.csv"]])}
        configure(sources={"notes": {"url": str(vault), **settings}})
        with KnowledgeBase.open(watch=False) as kb:
            for _ in range(2):
                for _ in range(10):
                    disturb(vault, chance, next(moments))
                kb.sync()
            followed = answers(kb)
        assert followed == answers_of_a_new_index(home, tmp_path / f"new{start}")


def found_by(kb, query):
    hits = kb.search(query)
    return [(hit.id, hit.missing) for hit in hits.results], hits.notice


@pytest.mark.parametrize(
    ("query", "gone", "meant"),
    [
        ("path:Projects", {"Projects/a.md": "x"}, {"Archive/Projects/b.md": "x"}),
        ("path:Projects", {"Archive/Projects/a.md": "x"}, {"Old projects/b.md": "x"}),
        ("[status:done]", {"a.md": "---\nstatus: done\n---\n"}, {"b.md": "---\nstatus: nearly done\n---\n"}),
        ("boilr", {"a.md": "boilr"}, {"b.md": "boiler"}),
        ("slatr", {"a.md": "slate", "c.md": "slate"}, {"b.md": "slatar"}),
        ("котлами", {f"{end}.md": f"котл{end}" for end in "бвгджзклмн"}, {"b.md": "котлюх"}),
        ("format:pdf", {"a.csv": "x,1"}, {}),
        (
            "from:ann",
            {"a.eml": make_message(sender="Ann <a@example.org>", message_id="<a@x>")},
            {"b.eml": make_message(sender="Annika <b@example.org>", message_id="<b@x>")},
        ),
    ],
)
def test_what_only_deleted_items_had_does_not_change_what_a_query_means(
    vault, tmp_path, monkeypatch, query, gone, meant
):
    # With the other notes, the deleted ones are too few for the text index to drop them at once.
    fill(vault, gone | meant | {f"Other {number}.md": "x" for number in range(30)})
    with KnowledgeBase.open(vault, watch=False) as kb:
        for path in gone:
            (vault / path).unlink()
        kb.sync()
        hits, notice = found_by(kb, query)
    assert len(hits) == len(meant)
    monkeypatch.setenv("PKB_HOME", str(tmp_path / "new"))
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert (hits, notice) == found_by(kb, query)


def test_a_running_server_finds_a_folder_by_its_name_right_after_moving_it_down(vault):
    fill(vault, {"Projects/Roof.md": "x"} | {f"Other {number}.md": "x" for number in range(30)})
    with KnowledgeBase.open(vault) as kb:
        kb.move("Projects", "Archive/Projects")
        assert [match.id for match in kb.matches("path:Projects")] == ["Archive/Projects/Roof.md"]
        assert len(kb.matches("-path:Projects")) == 30


@pytest.mark.parametrize("now", ["Bring the ladder.", ""])
@pytest.mark.parametrize("labels", ["Inbox", "Spam"])
@pytest.mark.anyio
async def test_a_file_that_is_no_longer_a_mailbox_is_a_file_again_in_the_tree(vault, labels, now):
    fill(vault, {"Stay.md": "x", "Inbox": make_mbox(make_message(x_gmail_labels=labels))})
    KnowledgeBase.open(vault, watch=False).close()
    fill(vault, {"Inbox": now})
    async with connect(vault) as client:
        tree = await call(client, "browser_tree")
    assert "Inbox" in [row.get("id") for row in tree["rows"]]


def test_an_emptied_mailbox_is_not_said_to_lack_messages(vault):
    fill(vault, {"Stay.md": "x", "Old.mbox": make_mbox(make_message())})
    with KnowledgeBase.open(vault, watch=False) as kb:
        fill(vault, {"Old.mbox": ""})
        kb.sync()
        assert kb.sql("SELECT id FROM messages").notice is None


def test_an_unread_file_that_grows_within_a_second_has_its_new_size(vault):
    with KnowledgeBase.open(fill(vault, {"Stay.md": "x"}), watch=False) as kb:
        for size in (10, 20):
            fill(vault, {"Film.mp4": bytes(size)})
            os.utime(vault / "Film.mp4", (1_700_000_000, 1_700_000_000))
            kb.sync()
            assert kb.sql("SELECT size FROM items WHERE id = 'Film.mp4'").rows == [[size]]
