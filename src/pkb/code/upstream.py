"""The client of another MCP server. It connects on first use, and again after a crash."""

import asyncio
import json
import math
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.oauth import OAuthError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError
from mcp_types import CallToolResult, Implementation, TextContent, Tool, ToolListChangedNotification

import pkb
from pkb import secrets
from pkb.code.capabilities import UpstreamTool
from pkb.config import Upstream
from pkb.errors import ConfigError, InvalidInput, PkbError, Unavailable
from pkb.login.failures import login_failure
from pkb.login.stored import StoredLogin
from pkb.login.upstream import has_own_credentials, upstream_login

CONNECT_SECONDS = 30
RETRY_AFTER_SECONDS = 10
"""A server that never answered is left alone this long, or each call of a loop would wait for it in turn."""
MAX_PAGES = 100
T = TypeVar("T")


class UpstreamServer:
    """One configured server. All of its coroutines must run on the same event loop."""

    def __init__(self, name: str, settings: Upstream) -> None:
        self._name = name
        self._settings = settings
        self._connection: _UpstreamConnection | None = None
        self._connecting = asyncio.Lock()

    @property
    def known_tools(self) -> list[UpstreamTool] | None:
        """The tools as they were last listed, or None if the list or the connection has changed since."""
        connection = self._connection
        return connection.tools if connection and not connection.lost.is_set() else None

    async def list_tools(self) -> list[UpstreamTool]:
        try:
            return await self._request(self._list_pages)
        except PkbError:
            raise
        except Exception as error:
            raise self._unreachable(error) from None

    async def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        try:
            result = await self._request(lambda connection: connection.client.call_tool(tool, arguments))
        except PkbError:
            raise
        except (ConnectionClosedError, RequestTimeoutError) as error:
            raise Unavailable(
                f"The upstream server {self._name} gave no answer to {tool} ({error}). The call was not repeated, "
                "and may or may not have taken effect."
            ) from error
        except Exception as error:
            raise InvalidInput(f"{tool} of {self._name} failed: {self._without_tokens(_cause(error))}") from None
        value = self._without_tokens(_value_for_script(result))
        if result.is_error:
            raise InvalidInput(f"{tool} of {self._name} failed: {value}")
        return value

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _list_pages(self, connection: "_UpstreamConnection") -> list[UpstreamTool]:
        tools: list[UpstreamTool] = []
        cursor = None
        with anyio.fail_after(CONNECT_SECONDS):
            for _ in range(MAX_PAGES):
                page = await connection.client.list_tools(cursor=cursor)
                tools += map(self._describe, page.tools)
                if not (cursor := page.next_cursor):
                    break
        connection.tools = tools
        return tools

    def _describe(self, tool: Tool) -> UpstreamTool:
        hints = tool.annotations
        output = tool.output_schema
        if output and _is_wrapped(output.get("properties")):
            output = output["properties"]["result"]
        return UpstreamTool(
            server=self._name,
            tool=tool.name,
            description=tool.description or tool.title or "",
            arguments=tool.input_schema,
            result=output,
            read_only=bool(hints and hints.read_only_hint),
            closed_world=bool(hints and hints.open_world_hint is False),
        )

    async def _request(self, send: Callable[["_UpstreamConnection"], Awaitable[T]]) -> T:
        try:
            # A restarted HTTP server turns the request away unread, so sending it again repeats no effect.
            with suppress(SessionNotFoundError):
                connection = await self._connected()
                return await connection.use(send)
            connection = await self._connected()
            return await connection.use(send)
        except OAuthError as error:
            raise login_failure(StoredLogin("upstream", self._name), error) from None

    async def _connected(self) -> "_UpstreamConnection":
        async with self._connecting:
            # Some servers of the handshake era exit on the request that asks which era they speak.
            for mode in ("auto", "legacy"):
                if self._connection and not self._connection.may_be_replaced:
                    break
                self._connection = _UpstreamConnection(self._name, self._settings, mode)
                await self._connection.attempt_ended.wait()
                if not isinstance(self._connection.failure, ConnectionClosedError):
                    break
            assert self._connection
            await self._connection.attempt_ended.wait()
            if failure := self._connection.failure:
                raise failure if isinstance(failure, PkbError | OAuthError) else self._unreachable(failure)
            return self._connection

    def _unreachable(self, error: BaseException) -> Unavailable:
        return Unavailable(
            f"Cannot use the upstream server {self._name}: {self._without_tokens(_cause(error))}. "
            f"Check [upstream.{self._name}] in the settings; `pkb upstream list --tools` tries it."
        )

    def _without_tokens(self, value: Any) -> Any:
        """Hides the login's tokens in a value from the server, which may echo the header that it was sent."""
        if not (self._connection and self._connection.tokens):
            return value
        text = json.dumps(value)
        for token in self._connection.tokens:
            escaped = json.dumps(token)[1:-1]
            text = text.replace(escaped, "[...]")
        return json.loads(text)


class _UpstreamConnection:
    """One connection. It outlives the call that opens it, and so has a task of its own."""

    client: Client

    def __init__(self, name: str, settings: Upstream, mode: str) -> None:
        self._name = name
        self._settings = settings
        self.tools: list[UpstreamTool] | None = None
        self.tokens: set[str] = set()
        """The bearer tokens of the stored login that have been sent."""
        self.failure: BaseException | None = None
        """Why connecting failed, if it did."""
        self.attempt_ended = asyncio.Event()
        """Set when connecting has succeeded or failed."""
        self.lost = asyncio.Event()
        self._in_flight = 0
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + CONNECT_SECONDS)
        self._task = asyncio.create_task(self._keep_open(mode))

    @property
    def may_be_replaced(self) -> bool:
        retry_time = self._scope.deadline + RETRY_AFTER_SECONDS
        must_wait = isinstance(self.failure, TimeoutError) and anyio.current_time() < retry_time
        return self.lost.is_set() and not must_wait

    async def use(self, send: Callable[["_UpstreamConnection"], Awaitable[T]]) -> T:
        self._in_flight += 1
        try:
            return await send(self)
        except (ConnectionClosedError, SessionNotFoundError):
            self.lost.set()
            raise
        finally:
            self._in_flight -= 1

    async def close(self) -> None:
        self._scope.cancel()
        await self._task

    async def _keep_open(self, mode: str) -> None:
        failure: BaseException = TimeoutError(f"no answer in {CONNECT_SECONDS} s")
        try:
            with self._scope:
                async with Client(
                    self._transport(),
                    mode=mode,
                    client_info=Implementation(name="pkb", version=pkb.__version__),
                    read_timeout_seconds=self._settings.seconds,
                    message_handler=self._on_message,
                    validate_tool_results=False,
                    cache=None,
                ) as self.client:
                    self._scope.deadline = math.inf
                    self.attempt_ended.set()
                    await self.lost.wait()
                    while self._in_flight:
                        await anyio.sleep(0.05)
        except Exception as error:
            failure = _innermost(error)
        finally:
            self.failure = None if self.attempt_ended.is_set() else failure
            self.lost.set()
            self.attempt_ended.set()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.tools = None

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        """Relays what arrives, because the SDK does not tell when a server ends between two calls."""

        async def relay() -> None:
            with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await relayed.send(message)
            self.lost.set()

        async with AsyncExitStack() as stack:
            incoming, outgoing = await stack.enter_async_context(await self._open(stack))
            relayed, received = anyio.create_memory_object_stream[Any]()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(relay)
                with received:
                    yield received, outgoing
                tasks.cancel_scope.cancel()

    async def _open(self, stack: AsyncExitStack) -> Any:
        """Returns the SDK's transport for the configured address or command, not yet entered."""
        settings = self._settings
        if settings.url and not settings.command:
            timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)
            http = httpx2.AsyncClient(headers=self._revealed("headers", settings.headers), timeout=timeout)
            url = self._reveal("url", settings.url)
            if not has_own_credentials(settings, url):
                http.auth = upstream_login(self._name, url).auth
                http.event_hooks["request"].append(self._remember_token)
            client = await stack.enter_async_context(http)
            return streamable_http_client(url, http_client=client, keep_open_on_network_error=True)
        if settings.command and not settings.url:
            program = StdioServerParameters(
                command=str(Path(settings.command).expanduser()) if settings.command[0] == "~" else settings.command,
                args=settings.args,
                env=self._revealed("env", settings.env),
                cwd=settings.cwd and Path(settings.cwd).expanduser(),
            )
            return stdio_client(program, errlog=sys.__stderr__ or sys.stderr)
        raise ConfigError(f"[upstream.{self._name}] needs either `command` or `url`. Mend it.")

    async def _remember_token(self, request: httpx2.Request) -> None:
        if token := request.headers.get("Authorization", "").removeprefix("Bearer "):
            self.tokens.add(token)

    def _revealed(self, table: str, values: dict[str, str]) -> dict[str, str]:
        return {key: self._reveal(f"{table}.{key}", value) for key, value in values.items()}

    def _reveal(self, key: str, value: str) -> str:
        return secrets.reveal_in(value, f"upstream.{self._name}.{key}")


def _value_for_script(result: CallToolResult) -> Any:
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    structured = result.structured_content
    has_error_text = result.is_error and texts
    if structured is not None and not has_error_text:
        return structured["result"] if _is_wrapped(structured) else structured
    if len(texts) == len(result.content):
        return "\n".join(texts)
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]


def _is_wrapped(content: object) -> bool:
    """Whether it is `{"result": ...}`, in which SDKs wrap a value that is no object."""
    return isinstance(content, dict) and list(content) == ["result"]


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _cause(error: BaseException) -> str:
    error = _innermost(error)
    # The text of an HTTP error can quote an address or a header, and with it a secret.
    underlying = error.__cause__ or error
    if isinstance(underlying, httpx2.HTTPError | httpx2.InvalidURL):
        return type(underlying).__name__
    return str(error).rstrip(".") or type(error).__name__
