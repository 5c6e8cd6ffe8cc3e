"""Small canvases, calendars, address books and chat exports, and damaged copies of them."""

import json
import random
import re
from contextlib import suppress

from pkb.errors import InvalidInput
from pkb.formats.format import RawFile
from pkb.formats.note.markdown import read_structure

TEXTS_THAT_LOOK_LIKE_STRUCTURE = [
    "# Agenda",
    "before\n## Agenda\nafter",
    "```\nAgenda",
    "~~~~\nAgenda\n~~~",
    "Agenda\n======",
    "Agenda\n-",
    "<!-- Agenda",
    "<script>\nAgenda",
    "before\r# Agenda",
]


def card(id, x=0, y=0, width=100, height=100, type="text", **fields):
    return {"id": id, "type": type, "x": x, "y": y, "width": width, "height": height, **fields}


def make_canvas(*nodes, edges=()):
    return json.dumps({"nodes": nodes, "edges": edges}).encode()


def component(name, *lines):
    return "\r\n".join([f"BEGIN:{name}", *lines, f"END:{name}"])


def event(title, *lines):
    return component("VEVENT", f"SUMMARY:{title}", *lines)


def make_calendar(*lines):
    return component("VCALENDAR", "VERSION:2.0", *lines).encode()


def make_vcard(*lines, version="3.0", encoding="utf-8"):
    return (component("VCARD", f"VERSION:{version}", *lines) + "\r\n").encode(encoding)


def escaped(text):
    return re.sub(r"[\r\n]", r"\\n", text)


def said(role, *parts, **fields):
    """A message of ChatGPT's export."""
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}, **fields}


def chatgpt(id, *messages, title="Roof", **fields):
    mapping = {"n0": {"id": "n0", "message": None, "parent": None}}
    for number, message in enumerate(messages, 1):
        mapping[f"n{number}"] = {"id": f"n{number}", "message": message, "parent": f"n{number - 1}"}
    last = f"n{len(messages)}"
    return {"title": title, "create_time": 1709640000.5, "mapping": mapping, "current_node": last, "id": id, **fields}


def claude(id, *messages, title="Roof"):
    return {"uuid": id, "name": title, "created_at": "2024-03-05T12:00:00.000000Z", "chat_messages": messages}


def make_export(*conversations, **options):
    return json.dumps(conversations, **options).encode()


def headings(found):
    """Their texts, once it is clear that any reader of the Markdown would see these and no others."""
    parsed = read_structure(found.text).headings
    assert [(each.start, each.level, each.text) for each in parsed] == [
        (each.start, each.level, each.text) for each in found.headings
    ]
    return [heading.text for heading in found.headings]


def mutations(data, count, seed=1):
    """With bytes changed, and with words cut, repeated or put in each other's place."""
    chance = random.Random(seed)
    words = re.findall(rb'"[^"]*"|\w+|\W', data)
    odd = [b"null", b"[]", b"{}", b"1e999", b"-1", b"0", b"99991231", b"00010101T000000Z", b'"\\ud800"', b"\xff", b"\0"]
    for _ in range(count):
        changed = list(words)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(changed))
            changed[at] = chance.choice([b"", changed[at] * 2, chance.choice(words), chance.choice(odd)])
        yield b"".join(changed[: chance.choice([None, None, None, chance.randrange(len(changed))])])


def read_if_valid(read, data):
    """Whatever is read can be stored, and its headings lie where they are said to."""
    with suppress(InvalidInput):
        found = read(RawFile("file", data))
        f"{found.text}{found.title}{found.problem}{found.details.tags}{[link.target for link in found.links]}".encode()
        for heading in found.headings:
            assert found.text[heading.start : heading.end] == f"{'#' * heading.level} {heading.text}"
        return found
    return None
