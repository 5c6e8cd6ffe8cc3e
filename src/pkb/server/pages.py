"""The Markdown that resources hold."""

from pkb.errors import NotFound
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Count, Derived, Item, Kind, Listing
from pkb.reading.naming import uri_of

_MOST_LISTED = 1000


def index_page(kb: KnowledgeBase) -> str:
    status, top = kb.status(), kb.browse()
    counts = ", ".join(f"{count:,} {kind}{'' if count == 1 else 's'}" for kind, count in status.counts.items())
    problems = len(status.problems) + (status.more_problems or 0)
    unread = f"{problems:,} could not be read in full: `status` says why." if problems else ""
    return _joined(
        "# Knowledge base",
        f"{counts}. {unread}",
        _caveats(top),
        _section("Folders", _folder_lines(top)),
        _section("Newest", [_item_line(hit) for hit in kb.search("", 20).results]),
        _section("Tags", [_counted(top.tags[:40])] if top.tags else []),
        _section("Properties", [_counted(top.properties[:40])] if top.properties else []),
    )


def folder_page(kb: KnowledgeBase, path: str) -> str:
    listing = last = kb.browse(path)
    while last.next_cursor and len(listing.items) + len(listing.folders) < _MOST_LISTED:
        last = kb.browse(path, last.next_cursor)
        listing.folders += last.folders
        listing.items += last.items
    return _joined(
        f"# {listing.folder or 'Top folder'}",
        _caveats(listing),
        _section("Folders", _folder_lines(listing)),
        _section("Items", [_item_line(item) for item in listing.items]),
        "There are more: `browse` pages through them." if last.next_cursor else "",
    )


def item_page(kb: KnowledgeBase, id: str, kind: Kind) -> str:
    item = kb.whole(id)
    about = item.metadata
    if about["kind"] != kind:
        raise NotFound(f"{item.id!r} is not a {kind}. Read {uri_of(about['kind'], item.id)}.")
    if kind != "message":
        return item.text
    headers = {
        "From": about["sender"],
        "To": ", ".join(about["to"]),
        "Cc": ", ".join(about["cc"]),
        "Date": about["date"],
    }
    attachments = [_link(file["name"], uri_of("document", file["id"])) for file in about["attachments"]]
    return _joined(
        f"# {item.title}",
        "\n".join(f"- {name}: {value}" for name, value in headers.items() if value),
        item.text,
        _section("Attachments", attachments),
    )


def _caveats(answer: Derived) -> str:
    progress = answer.indexing
    indexing = f"Still indexing ({progress.done:,} of {progress.total:,}), so this is incomplete." if progress else ""
    return f"{indexing} {answer.notice or ''}"


def _folder_lines(listing: Listing) -> list[str]:
    return [f"{_link(folder.path, uri_of('folder', folder.path))} ({folder.count:,})" for folder in listing.folders]


def _item_line(item: Item) -> str:
    return f"{_link(item.title, uri_of(item.kind, item.id))}: `{item.id}`, {item.date[:10]}"


def _link(label: str, uri: str) -> str:
    escaped = "".join(f"\\{char}" if char in "\\[]<>" else char for char in " ".join(label.split()))
    return f"- [{escaped}]({uri})"


def _counted(counts: list[Count]) -> str:
    return ", ".join(f"{count.name} ({count.count:,})" for count in counts)


def _section(title: str, lines: list[str]) -> str:
    return f"## {title}\n\n" + "\n".join(lines) if lines else ""


def _joined(*blocks: str) -> str:
    return "\n\n".join(block.strip() for block in blocks if block.strip()) + "\n"
