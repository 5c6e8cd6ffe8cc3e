"""Random operations and real vaults: links keep their targets, and undo restores every byte."""

import posixpath
import random
import shutil
from contextlib import closing, suppress

import pytest
from team_servers import PASSWORD_REFERENCE, postgres, s3  # noqa: F401

import pkb
from pkb.config import Config
from pkb.errors import Conflict, InvalidInput, NotFound
from pkb.formats.note.note import is_markdown
from pkb.sources.opening import open_source

FOLDERS = ["", "a/", "a/b/", "c d/", "a/c d/"]
NAMES = ["x", "y", "Z", "é 1", "x y"]


def any_name(rng):
    return rng.choice(FOLDERS) + rng.choice(NAMES)


def any_link(rng, note, paths):
    path = rng.choice(paths)
    relative = posixpath.relpath(path, posixpath.dirname(note) or ".")
    target = rng.choice([path, f"/{path}", relative, f"./{relative}", posixpath.basename(path), path.upper()])
    target = rng.choice([target, target.removesuffix(".md")])
    return rng.choice([f"[[{target}]]", f"![[{target}#h|l]]", f"[l](<{target}>)", f"[l]({target.replace(' ', '%20')})"])


def any_vault(rng):
    paths = sorted({f"{any_name(rng)}.md" for _ in range(9)})
    files = {"a/p.png": b"\x89\0"}
    for path in paths:
        links = [any_link(rng, path, [*paths, "a/p.png"]) for _ in range(4)]
        text = rng.choice(["", "---\nk: 'v' # c\n---\n"]) + "# h\n" + "\n".join(links) + rng.choice(["", "\n"])
        files[path] = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(
            rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        )
    return files


def any_move(rng, paths):
    folder = rng.choice(FOLDERS[1:])
    return rng.choice([(rng.choice(paths), any_name(rng))] * 3 + [(folder, rng.choice([*FOLDERS[1:], "new"]))])


def outgoing(kb, paths):
    return {path: [link.id for link in kb.links(path).outgoing] for path in paths if is_markdown(path)}


@pytest.mark.parametrize("seed", range(5))
def test_after_any_move_each_link_reaches_the_same_file(opened, disk, seed):
    rng = random.Random(seed)
    kb, moves = opened(any_vault(rng)), 0
    while moves < 12:
        before = outgoing(kb, disk.files())
        id, to = any_move(rng, sorted(disk.files()))
        with suppress(Conflict, InvalidInput, NotFound):
            new, old, moves = kb.move(id, to).id, id.rstrip("/"), moves + 1

            def now(path):
                return new + path[len(old) :] if f"{path}/".startswith(f"{old}/") else path  # noqa: B023

            assert outgoing(kb, disk.files()) == {now(note): list(map(now, to)) for note, to in before.items()}
            assert kb.links().broken == []


def any_operation(kb, rng, paths):
    path = rng.choice(paths or ["x.md"])
    operations = [
        lambda: kb.write(any_name(rng), f"[[{rng.choice(NAMES)}]]", overwrite=True),
        lambda: kb.edit(path, rng.choice(["append", "prepend"]), "t\nu", section=rng.choice([None, "h"])),
        lambda: kb.edit(path, "replace_section", "s", section="h"),
        lambda: kb.edit(path, "replace", "H", find="# h"),
        lambda: kb.edit(path, "set_property", "[1]", key=rng.choice("kl")),
        lambda: kb.edit(path, "delete_property", key="k"),
        lambda: kb.delete(path),
        *[lambda: kb.move(*any_move(rng, [path]))] * 3,
    ]
    with suppress(Conflict, InvalidInput, NotFound, pkb.errors.Forbidden):
        return rng.choice(operations)().change


def check_any_sequence(kb, rng, files):
    steps = []
    while len(steps) < 15:
        before = files()
        if rng.random() < 0.3:
            draft = kb.new_draft()
            for _ in range(6):
                any_operation(kb.staged(draft), rng, sorted({*before, *draft.paths}))
                draft = kb.new_draft(draft.dump())
            expected = {path: data for path in {*before, *draft.paths} if (data := draft.read(path)) is not None}
            change = kb.commit(draft, "script")
            assert files() == expected
        else:
            change = any_operation(kb, rng, sorted(before))
        if change:
            steps.append((change, before))
        else:
            assert files() == before
    for change, before in reversed(steps):
        kb.undo(change)
        assert files() == before


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_operations_and_its_undos_restores_every_byte(opened, disk, seed):
    rng = random.Random(seed)
    kb = opened(any_vault(rng))
    before = disk.tree()
    check_any_sequence(kb, rng, disk.files)
    assert disk.tree() == before


@pytest.fixture(params=["sqlite", "postgres", "s3"])
def other_store(request, tmp_path):
    if request.param == "sqlite":
        return {"url": f"sqlite://{(tmp_path / 'notes.db').as_posix()}"}
    server = request.getfixturevalue(request.param)
    return (
        server.new_prefix() if request.param == "s3" else {"url": server.new_database(), "password": PASSWORD_REFERENCE}
    )


def test_the_same_holds_in_every_other_store(other_store):
    rng, config = random.Random(0), Config(semantic=False, sources={"notes": other_store})
    with closing(open_source("notes", config.sources["notes"])) as store:
        for path, content in any_vault(rng).items():
            store.write(path, content, None)
        with pkb.KnowledgeBase.open(config=config, watch=False) as kb:
            check_any_sequence(kb, rng, lambda: store.read_many([file.path for file in store.listing()]))


@pytest.mark.parametrize("name", ["kepano-obsidian", "win32-docs"])
def test_a_real_vault_is_the_same_after_properties_moves_and_their_undos(opened, disk, vault, data, name):
    for path in sorted(path for path in (data / name).rglob("*") if path.is_file())[:500]:
        (copy := vault / path.relative_to(data / name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    kb, before = opened(), disk.tree()
    notes = sorted(filter(is_markdown, disk.files()))
    links = outgoing(kb, notes)
    moves = {note: f"Moved/{number} {posixpath.basename(note)}" for number, note in enumerate(notes[::10])}

    changes = [kb.edit(note, "set_property", "true", key="pkb-checked").change for note in notes]
    changes += [kb.move(note, to).change for note, to in moves.items()]
    assert outgoing(kb, disk.files()) == {moves.get(n, n): [moves.get(p, p) for p in to] for n, to in links.items()}
    assert all(kb.fetch(moves.get(note, note)).metadata["properties"]["pkb-checked"] for note in notes)
    for change in reversed(changes):
        kb.undo(change)
    assert disk.tree() == before
