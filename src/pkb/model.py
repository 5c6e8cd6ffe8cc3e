"""What operations return. Every front end shows these, and leaves out the fields that are None."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from pkb.notices import join_notices

Kind = Literal["note", "document", "message"]


class Result(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Progress(Result):
    done: int
    total: int


class Derived(Result):
    """An answer from the index, which says when it may be missing something."""

    indexing: Progress | None = None
    notice: str | None = None


class Item(Result):
    """Mail that is `undated` has the `date` of its file."""

    id: str
    title: str
    kind: str
    date: str
    undated: bool | None = None


class Match(Item):
    """A message and its attachments have a `sender`, and a note has `properties`."""

    sender: str | None = None
    properties: dict[str, Any] | None = None


class Excerpt(Result):
    snippet: str
    section: str | None = None
    line: int | None = None
    page: int | None = None


class Hit(Item):
    """`more` are further passages of the item, and `missing` are the words of the query that it lacks."""

    url: str
    snippet: str
    sender: str | None = None
    section: str | None = None
    line: int | None = None
    page: int | None = None
    more: list[Excerpt] | None = None
    missing: list[str] | None = None


class Hits(Derived):
    results: list[Hit]
    next_cursor: str | None = None


class Table(Derived):
    """`total` is the number of rows on all pages, and is given with the first."""

    columns: list[str]
    rows: list[list[Any]]
    total: int | None = None
    next_cursor: str | None = None


class BaseTable(Table):
    """`ids` has the file of each row, and `groups` its value of `group_by`. `columns` label the `properties`.

    `matching` counts the files that meet the filters, if the view's limit leaves some of them out.
    """

    views: list[str]
    view: str
    properties: list[str]
    ids: list[str]
    group_by: str | None = None
    groups: list[Any] | None = None
    summaries: dict[str, Any] | None = None
    matching: int | None = None


class MatchingLine(Result):
    id: str
    text: str
    line: int | None = None
    page: int | None = None


class MatchingLines(Derived):
    matches: list[MatchingLine]
    next_cursor: str | None = None


class Count(Result):
    name: str
    count: int


class Folder(Result):
    """How many items, and how many other files, lie in and below it."""

    path: str
    count: int
    other_files: int | None = None


class Listing(Derived):
    """`other_files` are ids of pictures and of files that are not read: `fetch` gives what text was found in them."""

    folder: str
    folders: list[Folder]
    items: list[Item]
    other_files: list[str] | None = None
    tags: list[Count]
    properties: list[Count]
    next_cursor: str | None = None


class OutlineEntry(Result):
    section: str
    level: int
    line: int


class Fetched(Result):
    """`metadata` holds `kind`, `format`, `date`, `modified`, `encoding` if that is not Unicode, and by kind:

    note: `tags`, `aliases`, `properties`; document: `size_bytes`, `pages`, `message`;
    message: `sender`, `to`, `cc`, `attachments`, and where they are known `bcc`, `tags`, `unread`, `flagged`.
    Mail and attachments are `undated` if their `date` is only that of their file.
    """

    id: str
    title: str
    text: str
    url: str
    version: str
    metadata: dict[str, Any]
    outline: list[OutlineEntry] | None = None
    next_cursor: str | None = None
    notice: str | None = None


class Changed(Result):
    """`change` is absent while a script's edit is only staged, and where no byte had to change."""

    change: str | None = None


class Written(Changed):
    id: str
    version: str
    notice: str | None = None


class Moved(Changed):
    id: str
    updated: list[str]
    notice: str | None = None


class Renamed(Changed):
    """The tool cuts a long `updated` short, and counts the rest in `more_updated`. Scripts and the library get all."""

    updated: list[str]
    more_updated: int | None = None
    notice: str | None = None


class Attached(Changed):
    """`link` is what to put in a note."""

    id: str
    link: str
    notice: str | None = None


class Deleted(Changed):
    notice: str | None = None


class Undone(Changed):
    ids: list[str]
    notice: str | None = None


class Change(Result):
    """The two versions are those of its one note, or of the note that was asked about. `fetch` reads them."""

    change: str
    time: str
    operation: str
    ids: list[str]
    more_ids: int | None = None
    by: str | None = None
    status: Literal["undone", "conflicted", "pending"] | None = None
    conflicts: list[str] | None = None
    version_before: str | None = None
    version_after: str | None = None


class History(Result):
    changes: list[Change]
    diff: str | None = None
    next_cursor: str | None = None
    notice: str | None = None


class Effect(Result):
    """What a change did to one file. One that was moved has an `origin`."""

    kind: Literal["created", "edited", "deleted", "moved"]
    id: str
    origin: str | None = None


class ChangeDetails(Result):
    """`undoes` are the changes that it took back, and `undoes_in_part` those of which something stayed."""

    effects: list[Effect]
    operation: str
    undoes: list[str]
    undoes_in_part: list[str]
    is_writable: bool


class Link(Result):
    """The first link from one item to another. If there are several, `count` says how many."""

    id: str
    line: int | None = None
    context: str | None = None
    count: int | None = None


class BrokenLink(Result):
    id: str
    target: str


class Links(Derived):
    """Of one item: `outgoing`, `backlinks`, `unresolved`. Of a folder, a source or all: `broken`, `orphans`."""

    id: str | None = None
    outgoing: list[Link] = []
    backlinks: list[Link] = []
    unresolved: list[str] = []
    broken: list[BrokenLink] | None = None
    orphans: list[str] | None = None
    next_cursor: str | None = None


class Summary(Result):
    summary: str
    method: Literal["sampling", "endpoint", "extractive"]
    notice: str | None = None

    def with_notice(self, notice: str | None) -> Self:
        """A copy with `notice` before its own."""
        return self.model_copy(update={"notice": join_notices(notice, self.notice)})


class SavedSummary(Summary, Changed):
    id: str


class Document(Result):
    id: str
    name: str
    size_bytes: int
    date: str


class Documents(Derived):
    documents: list[Document]


class FoundDocuments(Documents):
    folders: list[str]
    next_cursor: str | None = None


class Attachment(Result):
    id: str
    name: str


class Message(Result):
    id: str
    sender: str
    to: list[str]
    cc: list[str] | None = None
    bcc: list[str] | None = None
    date: str
    undated: bool | None = None
    text: str
    attachments: list[Attachment]


class Thread(Derived):
    """`count` is the number of its messages, on all pages."""

    subject: str
    messages: list[Message]
    count: int | None = None
    next_cursor: str | None = None


class Downloaded(Result):
    path: str
    size_bytes: int


class Image(Result):
    """`data` is a PNG or JPEG file, of one of the item's `pages`."""

    id: str
    page: int
    pages: int
    width: int
    height: int
    media_type: str
    data: bytes = Field(exclude=True, repr=False)


class Problem(Result):
    id: str
    reason: str


class DailyBudget(Result):
    """Of a mail account, in the last 24 hours. Without `limit_mb` there is no limit."""

    used_mb: float
    limit_mb: float | None = None


class SourceStatus(Result):
    name: str
    location: str
    available: bool
    synced: str | None = None
    budget: DailyBudget | None = None
    paused_until: str | None = None


class FileCounts(Result):
    """Each file is in one of the first four. `in_cloud` counts the placeholders of a cloud drive among them."""

    read: int
    waiting: int
    failed: int
    not_read: int
    not_read_by_type: dict[str, int] | None = None
    attachments_not_read_by_type: dict[str, int] | None = None
    in_cloud: int | None = None


class Status(Result):
    counts: dict[str, int]
    files: FileCounts | None = None
    sources: list[SourceStatus]
    problems: list[Problem]
    more_problems: int | None = None
    indexing: Progress | None = None
    meaning: str
    vectors: Progress | None = None
    indexed: bool | None = None
    client_lacks: list[str] | None = None
    notice: str | None = None


class Echo(Result):
    text: str
