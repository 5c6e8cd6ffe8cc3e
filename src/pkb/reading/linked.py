"""What showing an item needs besides its text: where its links lead, and the pictures that it embeds."""

from collections.abc import Callable

from pkb.errors import InvalidInput
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph
from pkb.reading.naming import resolve


def link_resolver(index: Index, id: str) -> Callable[[str, str], str | None]:
    origin = resolve(index, None, id)
    graph = LinkGraph(index.catalog, origin.source)

    def id_of(target: str, style: str) -> str | None:
        found = None if origin.is_mail else graph.resolve(target, style, origin.path)
        return index.sources.id_of(origin.source.name, found.path) if found else None

    return id_of


def file_bytes(index: Index, id: str, most: int) -> bytes:
    target, data = resolve(index, None, id), bytearray()
    if target.is_mail:
        raise InvalidInput(f"{target.id!r} is mail, and no file of its own. Read it with `fetch`.")
    for chunk in target.source.chunks(target.path):
        data += chunk
        if len(data) > most:
            raise InvalidInput(f"{target.id!r} is over {most / 1e6:g} MB. Open the original to see it.")
    return bytes(data)
