"""Random operations and real vaults: links keep their targets, and undo restores every byte."""

import json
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
    cards = [{"id": "1", "type": "file", "file": rng.choice(paths), "subpath": "#h"}]
    cards += [{"id": "2", "type": "text", "text": f"#t {any_link(rng, 'c.canvas', paths)}"}]
    base = f"filters:\n  and:\n    - file.hasLink(link('{rng.choice(paths)}'))\n    - file.hasTag('t') && k\n"
    files = {"a/p.png": b"\x89\0", "c.canvas": json.dumps({"nodes": cards}).encode(), "a/b.base": base.encode()}
    for path in paths:
        links = [any_link(rng, path, [*paths, "a/p.png"]) for _ in range(4)]
        text = rng.choice(["", "---\nk: 'v' # c\n---\n"]) + "# h\n#t #t/u\n" + "\n".join(links) + rng.choice(["", "\n"])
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


def any_operation(kb, rng, source, paths):
    id = source + rng.choice(paths or ["x.md"])
    move_from, move_to = any_move(rng, [id.removeprefix(source)])
    operations = [
        lambda: kb.write(source + any_name(rng), f"[[{rng.choice(NAMES)}]]", overwrite=True),
        lambda: kb.write(source + any_name(rng), "#t", template=id.removeprefix(source)),
        lambda: kb.edit(id, rng.choice(["append", "prepend"]), "t\nu", section=rng.choice([None, "h"])),
        lambda: kb.edit(id, "replace_section", "s", section="h"),
        lambda: kb.edit(id, "replace", "H", find="# h"),
        lambda: kb.edit(id, "set_property", "[1]", key=rng.choice("kl")),
        lambda: kb.edit(id, "delete_property", key="k"),
        lambda: kb.rename("heading", *rng.sample(["h", "h", "i j"], 2), id),
        lambda: kb.rename("tag", *rng.sample(["t", "t/u", "v"], 2), rng.choice([id, source])),
        lambda: kb.rename("property", *rng.sample("kkl", 2), rng.choice([id, source])),
        lambda: kb.attach("a/p.png", source + rng.choice(FOLDERS[1:])),
        lambda: kb.delete(id),
        *[lambda: kb.move(source + move_from, source + move_to)] * 3,
    ]
    with suppress(Conflict, InvalidInput, NotFound, pkb.errors.Forbidden):
        return rng.choice(operations)().change


def any_script(kb, rng, source, files):
    """Its draft is stored and taken up again after each operation."""
    draft = kb.new_draft(source=source)
    for _ in range(6):
        any_operation(kb.staged(draft), rng, f"{source}:", sorted({*files(), *draft.paths}))
        draft = kb.new_draft(draft.dump(), source)
    expected = {path: data for path in {*files(), *draft.paths} if (data := draft.read(path)) is not None}
    change = kb.commit(draft, "script")
    assert files() == expected
    return change


def any_damage(kb, rng, disk):
    """By another program."""
    notes = sorted(filter(is_markdown, disk.files()))
    for note in rng.sample(notes, min(len(notes), rng.randint(1, 3))):
        (disk.root / note).unlink()
        if rng.random() < 0.5:
            disk.put({note: rng.randbytes(20)})
    return kb.history(outside=True).changes[0].change if notes else None


def check_any_sequence(kb, rng, stores, damage=None):
    """`stores` gives, by the name of a source, a function that reads its files."""

    def everything():
        return {source: files() for source, files in stores.items()}

    steps = []
    while len(steps) < 20:
        source, before, luck = rng.choice(sorted(stores)), everything(), rng.random()
        if damage and luck < 0.1:
            change = damage(source)
        elif luck < 0.35:
            change = any_script(kb, rng, source, stores[source])
        else:
            change = any_operation(kb, rng, f"{source}:", sorted(before[source]))
        assert {name for name, files in everything().items() if files != before[name]} == (
            {source} if change else set()
        )
        if change:
            steps.append((change, before))
    assert [change.change for change in kb.history(outside=True).changes] == [change for change, _ in steps[::-1]]
    for change, before in reversed(steps):
        kb.undo(change)
        assert everything() == before


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_operations_in_two_vaults_and_its_undos_restores_every_byte(disk, tmp_path, later, seed):
    rng = random.Random(seed)
    disks = {"notes": disk, "work": type(disk)(tmp_path / "work")}
    for each in disks.values():
        each.put(any_vault(rng))
    before = [each.tree() for each in disks.values()]
    sources = {name: {"url": str(each.root), "writable": True} for name, each in disks.items()}

    def damage(source):
        later(60)
        return any_damage(kb, rng, disks[source])

    with pkb.KnowledgeBase.open(config=Config(semantic=False, sources=sources), watch=False) as kb:
        check_any_sequence(kb, rng, {name: each.files for name, each in disks.items()}, damage)
    assert [each.tree() for each in disks.values()] == before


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
            check_any_sequence(kb, rng, {"notes": lambda: store.read_many([file.path for file in store.listing()])})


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
