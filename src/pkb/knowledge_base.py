"""The facade. It declares each operation, and hands it to `reading/`, `changes/` or `summaries/`.

The library, the server, scripts and the command line all come through here.
"""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from pydantic import Field

import pkb
from pkb import model
from pkb.config import Config, value_from_environment
from pkb.config_file import ConfigFile
from pkb.errors import InvalidInput, NotFound, PkbError
from pkb.notices import join_notices
from pkb.operations import operation
from pkb.paths import real_path
from pkb.principal import current_principal, require

if TYPE_CHECKING:
    from pkb.bases.table import BrowserOptions
    from pkb.changes.draft import Draft
    from pkb.changes.router import DraftFor
    from pkb.index.index import Index
    from pkb.reading.archive import OnFolder
    from pkb.summaries.subject import SummaryInput

P = ParamSpec("P")
T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
Id = Annotated[str, Field(description="Or a name, title or link.")]
ExactId = Annotated[str, Field(description="Exact; .md is optional.")]
Within = Annotated[str | None, Field(description="Items with all of this `search` query.")]
Version = Annotated[str | None, Field(description="Refuse if it has changed since.")]
Action = Literal["replace", "append", "prepend", "replace_section", "set_property", "delete_property", "complete_task"]
_ADDED_AFTER_FIRST_RELEASE = ("sql", "grep", "read_base", "rename", "attach")
"""The operations that 0.1.0 lacked. A program may have registered a function of that name, which comes first."""

logger = logging.getLogger(__name__)


class KnowledgeBase:
    """Notes, documents and mail. Its methods may be called from several threads.

    Its parts `index`, `histories`, `router` and `state` are not public. pkb's own front ends use them for features
    that are not operations, such as the views of the browser's page.
    """

    def __init__(self, config: Config, *, read_only: bool = False, config_file: ConfigFile | None = None) -> None:
        # Imported here, so that a server can list its tools before any of this is loaded.
        import pkb.reading  # noqa: F401
        from pkb.changes.history.histories import Histories
        from pkb.changes.router import EditRouter
        from pkb.index.index import Index
        from pkb.sources.opening import open_state

        self.config = config
        self.read_only = read_only
        self.functions: dict[str, Callable[..., Any]] = {}
        self.index = Index(config, config_file)
        self.state = open_state(config, self.index.sources.first)
        self.histories = Histories(self.index, self.state)
        self.router = EditRouter(self.index, self.histories, read_only)
        self._draft: Draft | None = None
        self._config_file = config_file

    @classmethod
    def open(
        cls,
        *folders: str | Path,
        read_only: bool = False,
        wait: bool = True,
        watch: bool = True,
        config: Config | None = None,
    ) -> Self:
        """Open `folders`, or with none the configured sources.

        `wait` returns only when the local sources are indexed. `watch` keeps the index fresh until `close`.
        Without a `config`, the stored settings apply, and a change of `exclude` or `protect` holds from the next call.
        A `config` names its own sources, and takes the place of `folders`.
        """
        if config:
            _warn_of_ignored(folders, config)
            base = cls(config, read_only=read_only)
        else:
            config_file = ConfigFile(folders)
            base = cls(config_file.load(), read_only=read_only, config_file=config_file)
        try:
            base._recover()
            if wait:
                base.index.sync_local()
                base.histories.await_copies(remote=False)
            if watch:
                base.index.start_watching()
        except BaseException:
            base.close()
            raise
        return base

    def close(self) -> None:
        self.histories.close()
        self.index.close()
        self.state.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # The operations. Their docstrings are the descriptions that a model reads.

    @operation("Search")
    def search(
        self, query: str, limit: Annotated[int, Field(ge=1, le=1000)] = 10, cursor: str | None = None
    ) -> model.Hits:
        """Search notes, documents and mail. Ask in plain words: results are ranked, and need not hold every word.
        Also: "required phrase", -word, prefix*, tag:, path:, kind:note|document|message, format:pdf, source:,
        from:, to:, with: (a person, or me), subject:, is:unread|flagged, has:attachment, task:todo|done,
        after:YYYY-MM-DD, before:, modified:>=YYYY-MM-DD, [property], [property:value], [property:>value], related:ID,
        OR between filters or phrases, sort:date|modified.
        Filters alone list the newest first. A hit quotes its best passage, with its section, line or page, and
        `missing` names the words that it lacks. To get `more` passages of one item, add its path:.
        """
        return self._read(pkb.reading.searching.search, query, limit, cursor)

    @operation("Read an item")
    def fetch(
        self,
        id: Id,
        section: Annotated[str | None, Field(description="A heading, Parent#Child, or ^block.")] = None,
        page: Annotated[int | None, Field(description="Of a PDF, from 1.")] = None,
        cursor: str | None = None,
        version: Annotated[str | None, Field(description="An earlier one, from `history`.")] = None,
    ) -> model.Fetched:
        """Read a note, document, attachment or one message as Markdown. `daily:today` and `daily:YYYY-MM-DD`
        name daily notes. A long text comes in parts.
        """
        whole = self._read(pkb.reading.versions.read_version, self.histories, self._draft, id, version)
        return pkb.reading.fetching.cut_part(whole, section, page, cursor, self.config.limits.page_chars)

    @operation("Browse a folder")
    def browse(self, folder: str = "", cursor: str | None = None) -> model.Listing:
        """List a folder's subfolders, items and other files, and the tags and properties used below it."""
        return self._read(pkb.reading.browsing.browse, folder, cursor)

    @operation("Links")
    def links(self, id: str | None = None, cursor: str | None = None) -> model.Links:
        """An item's backlinks, outgoing and unresolved links.
        For a folder, source: or no id: broken links and orphans.
        """
        return self._read(pkb.reading.links.links_of, self._draft, id, cursor)

    @operation("Ask in SQL")
    def sql(
        self, statement: str, within: Within = None, cursor: str | None = None, *, page_chars: int | None = None
    ) -> model.Table:
        """Count, group, sort and join exactly: one SQLite SELECT over these views, which join on id.

        - items(id, kind, format, source, folder, name, title, date, modified, size, problem): kind is note, document,
          message, or null for an unread file; format is markdown, pdf, office, mail, ...; folder is like 'A/B'
        - properties(id, key, value): a row per list value. Numbers are numbers, true is 1, [[A/B]] is 'B'
        - tags(id, tag): without #
        - links(id, line, target, target_id): target_id is null if broken: prefer NOT EXISTS to NOT IN
        - tasks(id, line, section, text, status, mark, due, scheduled, done, priority, recurrence, start): status is
          todo (also for marks like >), doing, done or cancelled; priority is highest, high, medium, low, lowest or null
        - messages(id, thread, date, subject, sender, sender_name, mine, unread, flagged, attachments, draft): sender
          is an address, mine = 1 if the user's, date and unread may be null, attachments is a count
        - recipients(id, address, name): To, Cc, Bcc

        Dates are local text, YYYY-MM-DD[ HH:MM:SS]. Today is date('now', 'localtime').
        """
        return self._read(pkb.reading.sql_and_grep.sql, statement, within, cursor, page_chars)

    @operation("Find lines")
    def grep(
        self,
        pattern: str,
        regex: Annotated[bool, Field(description="Python's syntax, matched line by line.")] = False,
        ignore_case: bool = False,
        within: Within = None,
        cursor: str | None = None,
        *,
        page_chars: int | None = None,
    ) -> model.MatchingLines:
        """Every line that holds an exact string or matches a pattern, in the text of notes, documents and mail, with
        its line or page. For file names, subjects and senders, use `sql`.
        """
        return self._read(pkb.reading.sql_and_grep.grep, pattern, regex, ignore_case, within, cursor, page_chars)

    @operation("Read a base")
    def read_base(
        self,
        id: Id,
        view: str | None = None,
        cursor: str | None = None,
        *,
        page_chars: int | None = None,
        screen: "BrowserOptions | None" = None,
    ) -> model.BaseTable:
        """The rows of an Obsidian base: a .base file, or a note that embeds or holds one and is then its `this`.
        `view` is one of its `views`; by default the embedded one, or the first.
        """
        return self._read(pkb.reading.bases.read_base, id, view, cursor, page_chars, screen)

    @operation("Write a note", "changes")
    def write(
        self,
        title: Annotated[str, Field(description="A path, without .md.")],
        body: Annotated[str | None, Field(description="The whole file, with any frontmatter.")] = None,
        overwrite: bool = False,
        if_version: Version = None,
        template: Annotated[str | None, Field(description="One of the vault's. `body` is added to it.")] = None,
    ) -> model.Written:
        """Create a Markdown note. To change one, prefer `edit` to `overwrite`."""
        require("write")
        return self.router.editor_for_new(title).write(title, body, overwrite, if_version, template)

    @operation("Edit a note", "changes")
    def edit(
        self,
        id: ExactId,
        action: Action,
        text: str | None = None,
        find: str | None = None,
        section: str | None = None,
        key: str | None = None,
        if_version: Version = None,
    ) -> model.Written:
        """Change part of a note, and no other byte. replace: `find`, which must occur once in the body, becomes
        `text`. append, prepend: add `text`, within `section` if given; appending to `daily:today` creates it.
        replace_section: `text` goes under the heading `section`. set_property: `key` gets `text`: words, a
        number, or a YAML list. delete_property: removes `key`. complete_task: ticks the task that holds `find`, with
        its done date and next occurrence.
        """
        require("write")
        with self._explaining_missing_ids():
            return self.router.editor_for(id).edit(id, action, text, find, section, key, if_version)

    @operation("Move or rename", "changes")
    def move(
        self, id: ExactId, to: Annotated[str, Field(description="The new path; end with / to move into a folder.")]
    ) -> model.Moved:
        """Move or rename a file or folder, and rewrite all links to it."""
        require("write")
        with self._explaining_missing_ids():
            return self.router.editor_for(id).move(id, to)

    @operation("Rename", "changes")
    def rename(
        self,
        what: Literal["heading", "tag", "property"],
        old: str,
        new: str,
        id: Annotated[str | None, Field(description="Heading's note; else limit to a note or source:")] = None,
    ) -> model.Renamed:
        """Rename a heading, tag or property, and the links, subtags and bases that use it."""
        require("write")
        with self._explaining_missing_ids():
            return self.router.rename(what, old, new, id)

    @operation("Attach", "adds")
    def attach(
        self, document: str, to: Annotated[str | None, Field(description="A path, or a folder with a final /.")] = None
    ) -> model.Attached:
        """Copy a document, mail attachment or picture into the vault. Gives a `link` to insert."""
        require("write")
        editor = self.router.editor_for_new(to)
        return editor.attach(self._read(pkb.reading.downloads.read_original, document, self._draft), to)

    @operation("Delete", "changes")
    def delete(self, id: ExactId) -> model.Deleted:
        """Delete a note or attachment. `undo` brings it back."""
        require("write")
        with self._explaining_missing_ids():
            return self.router.editor_for(id).delete(id)

    @operation("History")
    def history(
        self, id: str | None = None, change: str | None = None, cursor: str | None = None, outside: bool = False
    ) -> model.History:
        """Changes made through pkb, newest first: all, or those of one `id`. With `outside`: also what other
        programs changed or deleted. With `change`: its diff.
        """
        if id and not self.histories.has_history(id):
            id = self._read(pkb.reading.naming.id_for_name, self.histories, id)
        history = self.histories.history(id, change, cursor, outside)
        if id and not (history.changes or self.histories.has_history(id)):
            history.notice = join_notices(history.notice, self._read(pkb.reading.naming.unknown_name_notice, id))
        if outside and not (change or cursor):
            history.notice = join_notices(history.notice, self.histories.unkept_notice(id, history))
        if id and not (outside or change or cursor):
            history.notice = join_notices(history.notice, self.histories.unlisted_deletions_notice(id, history))
        return history

    @operation("Undo a change", "changes")
    def undo(self, change: str) -> model.Undone:
        """Undo a `change`. Later edits to other lines stay."""
        require("write")
        return self.router.undo(change)

    @operation("Summarize")
    def summarize(self, id: Id, thread: bool = False) -> model.Summary:
        """Summarize a long item without reading it into the conversation. With `thread`: a mail's whole thread."""
        from pkb.summaries.summarize import summarize

        return summarize(self.summary_subject(id, thread), self.config.summarizer)

    @operation("Summarize and save", "changes")
    def summarize_and_save(
        self, id: Id, overwrite: bool = False, thread: bool = False, *, summary: model.Summary | None = None
    ) -> model.SavedSummary:
        """Save an item's summary as <name>-summary.md, beside a writable note, else in Summaries/."""
        from pkb.summaries.saving import naming_failed_step, summary_note
        from pkb.summaries.summarize import ask_endpoint, extract

        subject, title = self.prepare_summary(id, overwrite, thread)
        if summary is None:
            endpoint = self.config.summarizer
            with naming_failed_step("summarize"):
                summary = ask_endpoint(subject, endpoint) if endpoint else extract(subject)
        with naming_failed_step("save"):
            written = self.write(title, summary_note(self.index.sources, subject, summary), overwrite)
        return model.SavedSummary(**dict(summary), id=written.id, change=written.change)

    @operation("Find documents")
    def find_documents(
        self,
        folder: str | None = None,
        name: Annotated[str | None, Field(description="Part of the file name, or a pattern like *.pdf.")] = None,
        added_within_days: Annotated[float | None, Field(ge=0)] = None,
        after: Annotated[str | None, Field(description="YYYY-MM-DD, that day included.")] = None,
        before: Annotated[str | None, Field(description="YYYY-MM-DD, that day left out.")] = None,
        limit: Annotated[int, Field(ge=1, le=1000)] = 50,
        cursor: str | None = None,
        *,
        on_folder: "OnFolder | None" = None,
    ) -> model.FoundDocuments:
        """List documents and attachments by folder, name and date, newest first. For their words, use `search`."""
        wanted = pkb.reading.archive.DocumentFilter(folder, name, added_within_days, after, before)
        return self._read(pkb.reading.archive.find_documents, wanted, limit, cursor, on_folder)

    @operation("Recent documents")
    def recent_documents(self, limit: Annotated[int, Field(ge=1, le=1000)] = 10) -> model.Documents:
        """The newest documents and attachments."""
        return self._read(pkb.reading.archive.recent_documents, limit)

    @operation("Read a mail thread")
    def get_message(
        self, message_id: Annotated[str, Field(description="Any message in it.")], cursor: str | None = None
    ) -> model.Thread:
        """A whole mail thread in order, with repeated quotes folded and its attachments' ids."""
        return self._read(pkb.reading.threads.get_message, message_id, cursor)

    @operation("Status")
    def status(self, id: str | None = None) -> model.Status:
        """What is indexed, and what is not and why. With `id`: of that file."""
        status = self._read(pkb.reading.status.status, self.histories, id)
        if not id and not current_principal.get().remote:
            status.notice = join_notices(status.notice, self.histories.notice())
        return status

    @operation("Check the connection")
    def echo(self, text: str) -> model.Echo:
        """Return `text`."""
        return model.Echo(text=text)

    # Further methods of the library.

    def download_document(
        self, document: str, filename: str | None = None, *, on_bytes: Callable[[int], None] | None = None
    ) -> model.Downloaded:
        """Save a copy in `download_dir`. The server's tool of this name asks first where the file is large."""
        return self._read(pkb.reading.downloads.download_document, document, filename, on_bytes)

    def view_image(self, id: str, page: int | None = None) -> model.Image:
        """A picture, or a page of a PDF, upright and small enough for a model. Scripts do not have it."""
        return self._read(pkb.reading.viewing.view_image, id, page)

    def whole(self, id: str, version: str | None = None) -> model.Fetched:
        """Like `fetch`, but never cut."""
        return self._read(pkb.reading.versions.read_version, self.histories, self._draft, id, version).fetched

    def matches(self, query: str) -> list[model.Match]:
        """Every item that `search` would find on any page, and the files that Obsidian excludes, without snippets."""
        return self._read(pkb.reading.searching.matches, query)

    def sync(self, *, vectors: bool = True) -> None:
        """Return when the index is complete, remote sources included. If vectors cannot be had, `status` says why."""
        self.index.sync()
        self.histories.await_copies(remote=True)
        if vectors:
            self.index.sync_vectors()

    def purge(self, id: str) -> int:
        """Erase a note's past for good. Gives the number of changes that it was part of."""
        require("write")
        self.router.check_not_read_only()
        return self.histories.purge(id)

    def adopt_history(self, folder: str | Path) -> int:
        """Take over the history of the `folder` that these notes were in before. Gives the number of its changes."""
        require("write")
        self.router.check_not_read_only()
        return self.histories.adopt(folder)

    def forget_history(self, folder: str | Path) -> int:
        """Erase the history of a folder that is gone. Gives the number of its changes."""
        require("write")
        self.router.check_not_read_only()
        return self.histories.forget(folder)

    def register(self, function: Function) -> Function:
        """Offer a function, plain or async, to scripts under its own name. It works as a decorator."""
        name = function.__name__
        is_operation = hasattr(getattr(self, name, None), "operation")
        is_reserved = is_operation and name not in _ADDED_AFTER_FIRST_RELEASE
        if is_reserved or not name.isidentifier():
            raise InvalidInput(f"A function for scripts cannot be called {name!r}. Rename it.")
        self.functions[name] = function
        return function

    # What the server and the command line need besides.

    def describe_document(self, document: str) -> model.Document:
        """The name and size that `download_document` would save, without reading the file."""
        return self._read(pkb.reading.downloads.describe_document, document)

    def link_resolver(self, id: str) -> Callable[[str, str], str | None]:
        """A function that gives the id to which a link in this item leads, from the link's target and style.

        The style of a link by URL is `url`.
        """
        return self._read(pkb.reading.links.link_resolver, id)

    def file_bytes(self, id: str, most: int) -> bytes:
        """A file as it is, such as a picture. One of more than `most` bytes is refused."""
        return self._read(pkb.reading.downloads.file_bytes, id, most)

    def complete(self, typed: str, kind: model.Kind | Literal["folder"] | None = None) -> list[str]:
        """Completions for a partly typed id: those that begin with it, and those whose name matches it."""
        return self._read(pkb.reading.browsing.completions, typed, kind)

    def summary_subject(self, id: str, thread: bool) -> "SummaryInput":
        """What `summarize` reads."""
        from pkb.summaries.subject import NO_THREAD, item_subject, thread_subject

        if not thread:
            return item_subject(self.whole(id))
        if found := self._read(pkb.reading.threads.whole_thread, self._draft, id):
            return thread_subject(found)
        return item_subject(self.whole(id), NO_THREAD)

    def prepare_summary(self, id: str, overwrite: bool, thread: bool) -> tuple["SummaryInput", str]:
        """The steps of `summarize_and_save` that come before a model is asked: its subject, and the note's title."""
        from pkb.summaries.saving import naming_failed_step, summary_title

        with naming_failed_step("read"):
            subject = self.summary_subject(id, thread)
        with naming_failed_step("check the target"):
            require("write")
            title = summary_title(self.index.sources, subject)
            self.router.editor_for_new(title).check_writable(title, overwrite)
        return subject, title

    def plan_summary(self, id: str, overwrite: bool) -> tuple[model.Fetched, str]:
        """Like `prepare_summary`, with the item as it is fetched. Programs written against 0.1.0 may call it."""
        _, title = self.prepare_summary(id, overwrite, thread=False)
        return self.whole(id), title

    def retry(self, source: str) -> None:
        """Have a running server look at an unavailable source now, as after a new login, and not after its pause."""
        self.index.end_outage(source)

    @property
    def notes_folder(self) -> Path | None:
        """The folder of the first source, unless that is remote."""
        return self.index.sources.first.settings.folder

    @property
    def progress(self) -> model.Progress | None:
        """How far indexing has got. None when the index is complete."""
        return self._read(pkb.reading.status.progress)

    @property
    def vector_progress(self) -> model.Progress | None:
        """How far embedding has got. None when no item waits for its vectors."""
        return self._read(pkb.reading.status.vector_progress)

    @property
    def revision(self) -> object:
        """A value that differs after every change to any item."""
        return self.index.revision()

    # Staging: several operations that land as one change.

    def new_draft(self, dumped: bytes | None = None, source: str | None = None) -> "Draft":
        """A draft of changes to `source`, by default the first. It is empty, or is loaded from a `Draft.dump`."""
        return self.router.new_draft(dumped, source)

    def staged(self, draft: "Draft | None", draft_for: "DraftFor | None" = None) -> Self:
        """The same base, whose reads see `draft`. Its writes go there too, unless `draft_for` chooses the draft."""
        from pkb.changes.router import stage_only_in

        if draft_for is None and draft is not None:
            draft_for = stage_only_in(draft)
        staging = copy.copy(self)
        staging._draft = draft
        staging.router = replace(self.router, draft_for=draft_for)
        return staging

    def commit(self, draft: "Draft", operation: str) -> str | None:
        """Save a draft as one change, listed in the history as `operation`. Gives the change, if there was one."""
        if draft:
            require("write")
        return self.router.commit(draft, operation)

    def _read(self, read: Callable[Concatenate["Index", P], T], *arguments: P.args, **named: P.kwargs) -> T:
        """Call a function of `reading/`, and again if the index turns out to be damaged."""
        with self._explaining_missing_ids():
            return self.index.with_recovery(lambda: read(self.index, *arguments, **named))

    @contextmanager
    def _explaining_missing_ids(self) -> Iterator[None]:
        """Adds to the error for an unknown id that its file has been moved or deleted, if the history shows that."""
        try:
            yield
        except NotFound as error:
            if error.missing_id and (notice := self.histories.gone_notice(error.missing_id)):
                raise NotFound(f"{error} {notice}") from error
            raise

    def _recover(self) -> None:
        """Finish a change that was interrupted, and drop what has expired. A failure is left for the next write."""
        from pkb.state.audit import Audit

        if self.read_only:
            return
        self.histories.recover()
        try:
            Audit(self.state, self.config.audit_days).expire()
            # Only the settings file, which all processes share, may erase what other processes keep.
            is_from_file = self._config_file and not value_from_environment("outside_history_days")
            if is_from_file and not self.config.outside_history_days:
                self.histories.erase_outside()
        except PkbError as error:
            logger.warning("%s", error)


def _warn_of_ignored(folders: Sequence[str | Path], config: Config) -> None:
    """Logs each folder that is not a source of `config`. It is no error, because 0.1.0 accepted such a call."""
    for folder in folders:
        if not any(source.folder == real_path(folder) for source in config.sources.values()):
            logger.warning(
                "The folder %s is not opened, because `config` is given and takes the place of the folders. "
                "Put it in `config.sources`, as `Config.load([folder])` does.",
                folder,
            )
