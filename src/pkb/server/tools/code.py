"""Code mode's tools, which run scripts. The sandbox and the upstream clients load with the first call.

A script may need the user's approval at any point, so no resolver can ask beforehand. `execute_code` therefore asks by
hand: with an `InputRequiredResult` in the stateless era, and with a request of its own in the handshake era.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from mcp import MCPError
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from pydantic import Field, ValidationError

from pkb.code.calls import CHOICES, Answer, ApprovalRequest, Call
from pkb.code.results import FoundFunctions, Outcome, Schemas
from pkb.errors import PkbError
from pkb.operations import operation
from pkb.principal import require
from pkb.server.service import Service
from pkb.server.tools.context import ToolContext, can_elicit, is_stateless

if TYPE_CHECKING:
    from pkb.code.scripts import Scripts

logger = logging.getLogger(__name__)
_SCRIPT_THREADS = 64
_APPROVAL_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {"value": {"type": "string", "title": "Decision", "enum": list(CHOICES)}},
    "required": ["value"],
}


class CodeTools:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._scripts: Scripts | None = None
        self._opening = threading.Lock()
        # Long scripts must not take the threads that other tools run in.
        self._threads = anyio.CapacityLimiter(_SCRIPT_THREADS)

    @operation("Find functions for scripts")
    def search_capabilities(
        self, query: Annotated[str, Field(description="Words. Empty lists all.")] = ""
    ) -> FoundFunctions:
        """Find the functions that execute_code scripts can call, other MCP servers' tools among them."""
        return self._open_scripts().namespace.search(query)

    @operation("Describe functions for scripts")
    def get_capability_schemas(
        self, names: Annotated[list[str], Field(description="From search_capabilities.")]
    ) -> Schemas:
        """The full argument and result schemas of functions for scripts."""
        return self._open_scripts().namespace.schemas(names)

    @operation("Run a script", "runs")
    async def execute_code(
        self,
        code: Annotated[str, Field(description="Python.")],
        session: Annotated[str, Field(description='"new", or a handle it gave, keeps variables between calls.')] = "",
        dry_run: Annotated[bool, Field(description="Return the diff; change nothing, run no program.")] = False,
        *,
        ctx: ToolContext,
    ) -> Outcome | InputRequiredResult:
        """Run a sandboxed Python script for bulk work. The result is its `return` value or last expression.

        Await every call. Each gives a dict like the tool of its name: search(query, limit) -> {results}, fetch(id) ->
        {id, text (whole), metadata: {tags, properties}}, write(title, body, overwrite), edit(id, action, text, find,
        section, key), move(id, to), sql(statement) -> {rows, next_cursor?}, and so on. Also: matches(query) -> every
        match as [{id, title, kind, date, sender?, properties?}]; commit(); cli("git", "log") -> {stdout, stderr,
        exit_code}; <server>_<tool>(...) of other MCP servers (see search_capabilities).

        Example: for n in await matches("tag:old"): await edit(n["id"], "set_property", key="done", text="true")

        Edits are staged: fetch, links and move see them, search, matches, sql and grep do not. They land as one
        undoable change at the end or at commit(), and a failure discards them. Commit before cli. A program or tool
        that is not allowed asks the user; asyncio.gather asks once for many. Catch LookupError, ValueError,
        PermissionError.

        Import json, re, math, datetime, asyncio, collections, itertools, functools, dataclasses, statistics, csv,
        hashlib. No files, network, yield, del, @property, exception subclasses, string, textwrap, heapq, operator or
        difflib.
        """
        can_ask = can_elicit(ctx)
        if token := ctx.request_state:
            replies = ctx.input_responses or {}
            answers = {int(key): _answer_in(reply) for key, reply in replies.items() if _is_call_number(key)}
            # The script gets no `stop`: a client that has lost the connection will send its answer again.
            step = await self._run_step(lambda scripts, stop: scripts.resume(token, answers, can_ask))
        else:
            step = await self._run_step(lambda scripts, stop: scripts.start(code, session, dry_run, can_ask, stop))
        while isinstance(step, ApprovalRequest):
            if is_stateless(ctx):
                return _input_required(step)
            answers = {}
            for number, call in step.one_by_one(answers):
                answers[number] = await _elicit(ctx, call)
            step = await self._run_step(partial(_resume, step.token, answers))
        return step

    async def read_namespace(self) -> str:
        try:
            return await self._service.run(lambda: self._open_scripts().overview())
        except PkbError as error:
            raise ResourceError(str(error)) from None

    async def _run_step(
        self, step: Callable[["Scripts", threading.Event], Outcome | ApprovalRequest]
    ) -> Outcome | ApprovalRequest:
        """Runs a script until it ends or has a question. The event that `step` gets is set if the call is cancelled."""
        stop = threading.Event()
        try:
            return await anyio.to_thread.run_sync(
                lambda: step(self._open_scripts(), stop), abandon_on_cancel=True, limiter=self._threads
            )
        finally:
            stop.set()

    def _open_scripts(self) -> "Scripts":
        from pkb.code.scripts import Scripts

        require("code")
        with self._opening:
            if not self._scripts:
                self._scripts = Scripts(self._service.kb, self._service.stored_config, self._service.lacks)
                self._service.on_close(self._close)
            return self._scripts

    async def _close(self) -> None:
        scripts, self._scripts = self._scripts, None
        if scripts:
            await self._service.run(scripts.close)


def add_namespace_resource(server: MCPServer[Service], tools: CodeTools) -> None:
    server.resource(
        "pkb://namespace",
        name="namespace",
        title="Functions for scripts",
        description="What execute_code scripts can call now, and which programs run without asking.",
        mime_type="text/markdown",
    )(tools.read_namespace)


def _resume(
    token: str, answers: dict[int, Answer], scripts: "Scripts", stop: threading.Event
) -> Outcome | ApprovalRequest:
    return scripts.resume(token, answers, stop=stop)


def _input_required(question: ApprovalRequest) -> InputRequiredResult:
    forms = {
        str(number): ElicitRequest(
            params=ElicitRequestFormParams(message=call.question(), requested_schema=_APPROVAL_FORM)
        )
        for number, call in question.calls.items()
    }
    return InputRequiredResult(input_requests=dict(forms), request_state=question.token)


async def _elicit(ctx: ToolContext, call: Call) -> Answer:
    try:
        return _answer_in(await ctx.session.elicit_form(call.question(), _APPROVAL_FORM, ctx.request_id))
    except ValidationError:
        return "malformed"
    except MCPError as error:
        logger.warning("The client could not ask the user: %s", error)
        return "cannot_ask"


def _answer_in(reply: object) -> Answer:
    match reply:
        case ElicitResult(action="accept", content={"value": "allow"}):
            return "allow"
        case ElicitResult(action="accept", content={"value": "allow_session"}):
            return "allow_session"
        case ElicitResult(action="accept", content={"value": "deny"}) | ElicitResult(action="decline"):
            return "deny"
        case ElicitResult(action="cancel"):
            return "cancel"
    return "malformed"


def _is_call_number(key: str) -> bool:
    """A client may send any key, and `int` refuses a very long one."""
    return key.isdecimal() and len(key) < 12
