"""Settings: `config.toml` and the `PKB_<KEY>` environment."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator

from pkb.errors import ConfigError
from pkb.held_files import read_when_free
from pkb.macos import describe_os_error
from pkb.own_folders import cache_folder as cache_folder
from pkb.own_folders import config_path as config_path
from pkb.own_folders import private_folder as private_folder
from pkb.own_folders import state_folder as state_folder
from pkb.paths import real_path, spelled_like
from pkb.principal import Scope

RESERVED_SOURCE_NAMES = ("mail", "daily", "pkb")
_WRITABLE_SCHEMES = ("s3", "sqlite", "postgres", "postgresql")
LatinLanguage = Literal["da", "de", "en", "es", "fi", "fr", "hu", "it", "nl", "no", "pt", "ro", "sv", "tr"]


class Table(BaseModel):
    # The base of each table in `config.toml`. An unknown key is an error, and no error shows a value.
    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)


class OAuthClient(Table):
    client_id: str | None = Field(
        default=None, description="The id of an app that you have registered with the provider."
    )
    client_secret: str | None = Field(default=None, description="That app's client secret, if it has one, as a secret.")
    scopes: list[str] | None = Field(
        default=None, description="The scopes to ask for. Default: those that the provider or server needs."
    )
    issuer: str | None = Field(default=None, description="The authorization server's exact issuer URL.")
    port: int = Field(
        default=0, ge=0, le=65_535, description="The local port that the browser is sent back to; 0 is any free port."
    )


class UpstreamOAuthClient(OAuthClient):
    assume_pkce: bool = Field(
        default=False, description="Log in even if the provider does not advertise PKCE with S256."
    )


class MailOAuthClient(OAuthClient):
    tenant: str | None = Field(default=None, pattern=r"^\w[\w.-]*$", description="Microsoft's directory id or domain.")
    authorization_url: str | None = Field(
        default=None, description="The login page of a provider that pkb does not know."
    )
    token_url: str | None = Field(default=None, description="That provider's token endpoint.")
    device_url: str | None = Field(default=None, description="That provider's device authorization endpoint.")
    revocation_url: str | None = Field(default=None, description="That provider's revocation endpoint.")


class SourceSettings(Table):
    url: str = Field(description="A folder, or an imap(s), http(s) (WebDAV), s3, postgresql or sqlite address.")
    writable: bool | None = Field(
        default=None, description="Whether its files may be changed. Default: only those of the first source."
    )
    exclude: list[str] = Field(default=[], description="Gitignore patterns of files that are never read or written.")
    protect: list[str] = Field(default=[], description="Gitignore patterns of files that are read, but never written.")
    junk: bool = Field(default=False, description="Index mail in Junk and Trash folders too.")
    pictures: bool = Field(default=True, description="Look for text in pictures, with OCR.")
    encoding: str | None = Field(
        default=None, description="The encoding of text that is not Unicode, such as `cp1251`. Default: guessed."
    )
    poll: bool = Field(
        default=False, description="Check a folder for changes on a timer, if file events do not work there."
    )
    refresh_seconds: float = Field(
        default=300, gt=0, description="Seconds between checks of a remote source. For S3 the default is 30."
    )
    daily_mb: float = Field(
        default=2000, ge=0, description="The most mail to download over IMAP in 24 hours; 0 is no limit."
    )
    user: str | None = Field(default=None, description="Login name or S3 access key id.")
    password: str | None = Field(default=None, description="Password or S3 secret key, as a secret.")
    token: str | None = Field(default=None, description="XOAUTH2 or bearer token, as a secret.")
    login: MailOAuthClient | None = Field(default=None, description="What `pkb login` needs for a mail account.")
    ca_file: str | None = Field(
        default=None, description="A PEM file with the certificate authority of a private server."
    )
    endpoint: str | None = Field(default=None, description="Address of an S3 service other than AWS.")
    region: str | None = Field(default=None, description="S3 region.")
    _overlapping: list["SourceSettings"] = PrivateAttr(default=[])

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("it is no known encoding. Write it like cp1251, koi8-r or shift_jis") from None
        return codecs.lookup(name).name

    def with_overlapping(self, stored: Iterable["SourceSettings"]) -> Self:
        """Sets `overlapping` to those `stored` sources that have guards for some of the same files, and gives self."""
        guarded = [other for other in stored if other is not self and (other.exclude or other.protect)]
        folder = self.folder if guarded else None  # Resolving a folder takes calls to the disk.
        self._overlapping = [
            SourceSettings(url=other.url, exclude=other.exclude, protect=other.protect)
            for other in guarded
            if folder and other.folder and _are_nested(folder, other.folder)
        ]
        return self

    @property
    def overlapping(self) -> list["SourceSettings"]:
        """The stored sources around or inside this folder. Their `exclude` and `protect` apply to it too."""
        return self._overlapping

    @property
    def folder(self) -> Path | None:
        """The resolved path, if this source is a local folder."""
        return None if "://" in self.url else real_path(self.url)

    @property
    def can_hold_notes(self) -> bool:
        """Whether pkb is able to write to that kind of place."""
        scheme, is_address, _ = self.url.partition("://")
        return not is_address or scheme.lower() in _WRITABLE_SCHEMES

    @property
    def is_mail_account(self) -> bool:
        return self.url.lower().startswith(("imap://", "imaps://"))

    def is_writable(self, *, is_first: bool) -> bool:
        return self.can_hold_notes and (is_first if self.writable is None else self.writable)

    def is_same_place(self, other: "SourceSettings") -> bool:
        return (self.folder or self.url, self.user) == (other.folder or other.url, other.user)


class Limits(Table):
    query_chars: int = Field(default=4_000, gt=0, description="Longest query.")
    body_chars: int = Field(
        default=1_000_000, gt=0, description="Longest text in one write or edit, and longest script."
    )
    page_chars: int = Field(
        default=24_000,
        ge=500,
        description="Size of one page of `fetch`, `sql`, `grep`, `read_base`, a thread or a diff.",
    )
    text_mb: float = Field(default=32, gt=0, description="Largest note, and most text taken from one document.")
    other_text_mb: float = Field(
        default=2, gt=0, description="How much is read of any other text file, such as code or a log."
    )
    document_mb: float = Field(default=512, gt=0, description="Largest document or message.")
    extract_seconds: float = Field(default=60, gt=0, description="Time to extract the text of one document.")
    extract_memory_mb: int = Field(default=2048, gt=0, description="Memory to extract the text of one document.")
    question_seconds: float = Field(default=5, gt=0, description="Time for one `sql`, `grep` or `read_base`.")
    sampling_seconds: float = Field(default=45, gt=0, description="Time for one summary by the client's model.")


class Endpoint(Table):
    url: str = Field(description="Base of an OpenAI-compatible API, such as http://localhost:11434/v1.")
    model: str = Field(description="The model's name at that endpoint.")
    api_key: str | None = Field(default=None, description="Bearer token, as a secret.")
    seconds: float = Field(
        default=45, gt=0, description="Time for one summary. After it, `summarize` gives an extract."
    )


class Embeddings(Table):
    model: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="A model's name on Hugging Face, its folder, or its name at `url`.",
    )
    url: str | None = Field(
        default=None, description="Base of an OpenAI-compatible API to use instead of a local model."
    )
    api_key: str | None = Field(default=None, description="Bearer token for `url`, as a secret.")
    pooling: Literal["mean", "cls"] | None = Field(
        default=None,
        description="How token vectors are combined: `mean` or `cls`. Default: what the model uses.",
    )
    query_prefix: str | None = Field(
        default=None,
        description="Text put before each query, such as `query: `. Default: what the model or its family uses.",
    )
    passage_prefix: str | None = Field(
        default=None, description="Text put before each passage. Default: what the model or its family uses."
    )
    multilingual: bool | None = Field(
        default=None, description="Whether the model reads more than English. Default: pkb tests the model."
    )


class Code(Table):
    allow: list[str] = Field(
        default=[], description="Programs that scripts may run without asking, as rules such as `git log`."
    )
    seconds: float = Field(
        default=30, gt=0, description="Time that a script may compute, and separately time that it may sleep."
    )
    memory_mb: int = Field(default=256, gt=0, description="Memory that a script may use.")
    calls: int = Field(default=100_000, gt=0, description="Calls that one script may make.")
    output_chars: int = Field(default=50_000, gt=0, description="Longest result, printed output or diff of a script.")
    program_seconds: float = Field(default=60, gt=0, description="Time that one program may run.")
    session_minutes: float = Field(default=60, gt=0, description="How long an unused session lasts.")
    remote_approvals: bool = Field(default=False, description="Let remote users approve programs on this server.")


class Upstream(Table):
    command: str | None = Field(default=None, description="Program that serves MCP on stdio.")
    args: list[str] = Field(default=[], description="That program's arguments.")
    env: dict[str, str] = Field(
        default={}, description="That program's environment variables; a value may be a secret."
    )
    cwd: str | None = Field(default=None, description="The folder that the program starts in.")
    url: str | None = Field(default=None, description="Address of a Streamable HTTP server, in place of `command`.")
    headers: dict[str, str] = Field(default={}, description="Headers to send to that server; a value may be a secret.")
    login: UpstreamOAuthClient | None = Field(
        default=None, description="What `pkb login` needs if the provider does not register clients by itself."
    )
    allow: list[str] = Field(
        default=[], description="Tools that run without asking, as names or patterns such as `get_*`."
    )
    ask: list[str] = Field(
        default=[], description="Tools that ask even if they match `allow` or are marked as harmless."
    )
    seconds: float = Field(default=60, gt=0, description="Time to wait for one call.")


class NamedToken(Table):
    token: str = Field(description="The bearer token, as a secret.")
    scopes: list[Scope] = Field(
        default=["read"], description="What its holder may do: any of `read`, `write` and `code`."
    )


class OAuth(Table):
    issuer: str = Field(description="The authorization server whose JWTs are accepted.")
    audience: str = Field(description="This server's public address, as tokens name it.")
    token_audience: str | None = Field(default=None, description="The tokens' `aud`, where that is not `audience`.")
    scope_prefix: str = Field(default="", description="What the issuer puts before `read`, `write` and `code`.")
    jwks_url: str | None = Field(
        default=None, description="Address of the issuer's public keys. Default: found in its metadata."
    )
    name_claim: str = Field(default="sub", description="The claim that names a user. It must be unique to them.")


class Config(Table):
    semantic: bool = Field(default=True, description="Search by meaning as well as by words.")
    languages: list[LatinLanguage] = Field(
        default=["en"],
        min_length=1,
        description="Your languages in Latin script, such as `de`. A text too short to tell is stemmed as the first.",
    )
    me: list[str] = Field(default=[], description="Your mail addresses. Default: the senders in Sent folders.")
    about: str | None = Field(
        default=None, description="The id of the note in which assistants keep what you ask them to remember."
    )
    download_dir: str = Field(
        default="~/Downloads/pkb", description="The folder in which `download_document` saves files."
    )
    confirm_download_mb: float = Field(
        default=10, ge=0, description="`download_document` asks before it saves a larger file, if the client can ask."
    )
    history_days: float = Field(
        default=365, ge=0, description="How long a change made through pkb can be undone; 0 is for ever."
    )
    outside_history_days: float = Field(
        default=30,
        ge=0,
        description="How long other programs' changes can be undone; 0 keeps none, and erases those kept.",
    )
    outside_history_mb: float = Field(
        default=256, gt=0, description="Room for other programs' changes, in each source."
    )
    audit_days: float = Field(default=365, ge=0, description="How long `pkb audit` keeps an entry; 0 is for ever.")
    state: str | None = Field(
        default=None,
        description="The history's database, as postgresql:// or sqlite://. Default: the first source's, or a file.",
    )
    token: str | None = Field(default=None, description="The owner's bearer token for HTTP, as a secret.")
    hosts: list[str] = Field(default=[], description="Further names under which the HTTP server is reached.")
    requests_per_minute: int = Field(
        default=6_000, ge=0, description="The most HTTP requests from each remote caller; 0 is no limit."
    )
    log_format: Literal["text", "json"] = Field(
        default="text", description="The format of the log on stderr: `text` or `json`."
    )
    website: str | None = Field(default=None, description="Address that clients show for this server.")
    sources: dict[str, SourceSettings] = Field(
        default={}, description="The sources, by name. Ids in the first need no prefix."
    )
    limits: Limits = Field(default_factory=Limits, description="Sizes and times beyond which pkb refuses.")
    summarizer: Endpoint | None = Field(default=None, description="A model for summaries, if the client offers none.")
    embeddings: Embeddings = Field(default_factory=Embeddings, description="The model for search by meaning.")
    code: Code = Field(default_factory=Code, description="What scripts may do.")
    upstream: dict[str, Upstream] = Field(default={}, description="Other MCP servers, offered to scripts.")
    tokens: dict[str, NamedToken] = Field(default={}, description="Bearer tokens for HTTP, by their holder's name.")
    oauth: OAuth | None = Field(default=None, description="Accept an identity provider's tokens over HTTP.")

    @field_validator("languages", "me", "hosts", mode="before")
    @classmethod
    def _list_from_environment(cls, value: object) -> object:
        return re.findall(r"[^\s,\"'\[\]]+", value) if isinstance(value, str) else value

    @field_validator("me")
    @classmethod
    def _are_addresses(cls, mailboxes: list[str]) -> list[str]:
        if not all("@" in mailbox for mailbox in mailboxes):
            raise ValueError("each must be a mail address, such as ada@example.org")
        return mailboxes

    @field_validator("sources")
    @classmethod
    def _usable_source_names(cls, sources: dict[str, SourceSettings]) -> dict[str, SourceSettings]:
        for name in sources:
            check_source_name(name)
        return sources

    @field_validator("sources")
    @classmethod
    def _with_shared_guards(cls, sources: dict[str, SourceSettings]) -> dict[str, SourceSettings]:
        return {name: source.with_overlapping(sources.values()) for name, source in sources.items()}

    @property
    def writable_sources(self) -> list[str]:
        sources = enumerate(self.sources.items())
        return [name for place, (name, source) in sources if source.is_writable(is_first=place == 0)]

    @property
    def can_write_about(self) -> bool:
        """Whether the note that `about` names is in a writable source."""
        if not (self.about and self.sources):
            return False
        source, _ = _split_id(self.about, self.sources)
        return source in self.writable_sources

    @classmethod
    def load(cls, folders: Sequence[str | Path] = ()) -> "Config":
        """Read the settings. `folders`, if any, take the place of the stored sources."""
        path = config_path()
        return parse_config(path, read_config(path), [real_path(folder) for folder in folders])


def read_config(path: Path) -> bytes:
    """The content of `config.toml`. A missing file counts as empty."""
    try:
        return read_when_free(str(path))
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe_os_error(error, 'Mend that file.')}") from error


def parse_config(path: Path, content: bytes, folders: Sequence[Path]) -> Config:
    """The settings in this content of `config.toml`. The environment overrides them, and `folders` the sources."""
    try:
        values = tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"Cannot read {path}: {error}. Mend that file.") from error
    for key in Config.model_fields:
        if value := value_from_environment(key):
            values[key] = value
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ConfigError(f"Mend these settings in {path} or PKB_*: {describe_settings(error)}") from error
    if folders:
        stored = config.sources
        config.sources = _sources_for(folders, stored)
        if config.about and stored and not value_from_environment("about"):
            # Its id has a prefix only if its source is not the first, which may be another one here.
            config.about = _join_id(config.sources, *_split_id(config.about, stored))
    return config


def value_from_environment(key: str) -> str | None:
    return os.environ.get(f"PKB_{key.upper()}")


def _are_nested(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _split_id(id: str, sources: dict[str, SourceSettings]) -> tuple[str, str]:
    """The name of an id's source, and its path there."""
    name, colon, path = id.partition(":")
    return (name, path) if colon and name in sources else (next(iter(sources)), id)


def _join_id(sources: dict[str, SourceSettings], name: str, path: str) -> str | None:
    if name not in sources:
        return None
    return path if name == next(iter(sources)) else f"{name}:{path}"


def _sources_for(folders: Sequence[Path], stored: dict[str, SourceSettings]) -> dict[str, SourceSettings]:
    """The sources for the given folders. One that is also stored keeps its name and settings, guards included."""
    sources: dict[str, SourceSettings] = {}
    stored_folders = [folder for source in stored.values() if (folder := source.folder)]
    for folder in dict.fromkeys(spelled_like(given, stored_folders) for given in folders):
        known = next((name for name, source in stored.items() if source.folder == folder), None)
        if known:
            sources[known] = stored[known]
        else:
            name = free_source_name(folder.name, [*stored, *sources])
            sources[name] = SourceSettings(url=str(folder)).with_overlapping(stored.values())
    return sources


def check_source_name(name: str) -> None:
    if name.lower() in RESERVED_SOURCE_NAMES or not re.fullmatch(r"[\w.-]+", name):
        raise ConfigError(
            f"A source cannot be called {name!r}. Use letters, digits, '.', '-' and '_', "
            f"and none of: {', '.join(RESERVED_SOURCE_NAMES)}."
        )


def free_source_name(wanted: str, taken: Sequence[str]) -> str:
    """A valid name like `wanted`, with a number if that is taken or reserved."""
    stem = name = re.sub(r"[^\w.-]+", "-", wanted).strip("-") or "notes"
    number = 1
    while name.lower() in {*RESERVED_SOURCE_NAMES, *map(str.lower, taken)}:
        number += 1
        name = f"{stem}-{number}"
    return name


def describe_settings(error: ValidationError) -> str:
    """As `describe`, with the remedy for a top-level setting that stands below the heading of a table."""
    description = describe(error)
    for fault in error.errors():
        if len(fault["loc"]) < 2:
            continue
        *_, table, key = fault["loc"]
        is_stray = fault["type"] == "extra_forbidden" or table in ("env", "headers")  # These two take any key.
        if is_stray and key in Config.model_fields:
            description += f". `{key}` belongs at the top of the file, above the first [table]"
    return description


def describe(error: ValidationError) -> str:
    """A validation failure on one line, without the values, which may be secret."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
