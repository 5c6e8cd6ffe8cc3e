"""Writes the Markdown of each resource."""

from pkb.errors import NotFound
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Count, Derived, Fetched, Item, Kind, Listing

_MOST_LISTED = 1000
_MOST_NEWEST = 20
_MOST_COUNTED = 40


def index_text(kb: KnowledgeBase) -> str:
    status = kb.status()
    top = kb.browse()
    counts = ", ".join(f"{count:,} {kind}{'' if count == 1 else 's'}" for kind, count in status.counts.items())
    problems = len(status.problems) + (status.more_problems or 0)
    unread = f"{problems:,} could not be read in full: `status` says why." if problems else ""
    return _join_blocks(
        "# Knowledge base",
        f"{counts}. {unread}",
        _caveats(top),
        _section("Folders", _folder_lines(top)),
        _section("Newest", [_item_line(hit) for hit in kb.search("", _MOST_NEWEST).results]),
        _section("Tags", _count_lines(top.tags)),
        _section("Properties", _count_lines(top.properties)),
    )


def folder_text(kb: KnowledgeBase, path: str) -> str:
    listing = page = kb.browse(path)
    while page.next_cursor and len(listing.items) + len(listing.folders) < _MOST_LISTED:
        page = kb.browse(path, page.next_cursor)
        listing.folders += page.folders
        listing.items += page.items
    return _join_blocks(
        f"# {listing.folder or 'Top folder'}",
        _caveats(listing),
        _section("Folders", _folder_lines(listing)),
        _section("Items", [_item_line(item) for item in listing.items]),
        "There are more: `browse` pages through them." if page.next_cursor else "",
    )


def item_text(kb: KnowledgeBase, id: str, kind: Kind) -> str:
    item = kb.whole(id)
    metadata = item.metadata
    if metadata["kind"] != kind:
        raise NotFound(f"{item.id!r} is not a {kind}. Read {_uri(metadata['kind'], item.id)}.")
    if kind == "note":  # It gets no notice, which a client might save with the text.
        return item.text
    if kind == "document":
        return with_notice(item)
    headers = {
        "From": metadata["sender"],
        "To": ", ".join(metadata["to"]),
        "Cc": ", ".join(metadata["cc"]),
        "Bcc": ", ".join(metadata.get("bcc", ())),
        "Date": metadata["date"],
    }
    attachments = [_link_line(file["name"], _uri("document", file["id"])) for file in metadata["attachments"]]
    return _join_blocks(
        f"# {item.title}",
        "\n".join(f"- {name}: {value}" for name, value in headers.items() if value),
        with_notice(item),
        _section("Attachments", attachments),
    )


def with_notice(item: Fetched) -> str:
    """Returns an item's text after its notice, for a prompt or a resource, which has no field for one."""
    return f"[Notice: {item.notice}]\n\n{item.text}" if item.notice else item.text


def _caveats(answer: Derived) -> str:
    progress = answer.indexing
    indexing = f"Still indexing ({progress.done:,} of {progress.total:,}), so this is incomplete." if progress else ""
    return f"{indexing} {answer.notice or ''}"


def _folder_lines(listing: Listing) -> list[str]:
    return [f"{_link_line(folder.path, _uri('folder', folder.path))} ({folder.count:,})" for folder in listing.folders]


def _item_line(item: Item) -> str:
    return f"{_link_line(item.title, _uri(item.kind, item.id))}: `{item.id}`, {item.date[:10]}"


def _link_line(label: str, uri: str) -> str:
    escaped = "".join(f"\\{char}" if char in "\\[]<>" else char for char in " ".join(label.split()))
    return f"- [{escaped}]({uri})"


def _count_lines(counts: list[Count]) -> list[str]:
    """Returns one line with the first `_MOST_COUNTED` counts, or no line if there are none."""
    line = ", ".join(f"{count.name} ({count.count:,})" for count in counts[:_MOST_COUNTED])
    return [line] if line else []


def _uri(kind: str, id: str) -> str:
    from pkb.reading.naming import uri_of  # That package is too slow to import before the tools are listed.

    return uri_of(kind, id)


def _section(title: str, lines: list[str]) -> str:
    return f"## {title}\n\n" + "\n".join(lines) if lines else ""


def _join_blocks(*blocks: str) -> str:
    return "\n\n".join(block.strip() for block in blocks if block.strip()) + "\n"
