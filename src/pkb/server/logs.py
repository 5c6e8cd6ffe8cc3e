"""The log on stderr. It says who called what and how that ended, and never what a note holds."""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from opentelemetry.trace import get_current_span

from pkb.config import Config
from pkb.principal import current_principal

logger = logging.getLogger(__name__)
_MOST_NAME_CHARS = 80
_MOST_CAUSES = 8


def configure_logging(config: Config | None) -> None:
    """Logs as text or as JSON, as `config` says. `config` is None while the settings are faulty."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=bool(config and config.log_format == "json")))
    # Below warnings, libraries quote arguments, addresses and error messages.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pkb").setLevel(logging.INFO)
    logging.captureWarnings(True)


class RequestLog:
    """MCP middleware that logs one line for each request. A call of one of `quiet_tools` is logged only if it fails."""

    def __init__(self, quiet_tools: Container[str]) -> None:
        self._quiet_tools = quiet_tools

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        is_notification = ctx.request_id is None
        if is_notification:
            return await call_next(ctx)
        fields = _describe_request(ctx)
        started = time.perf_counter()
        outcome = "cancelled"
        try:
            result = await call_next(ctx)
            outcome = "tool_error" if isinstance(result, dict) and result.get("isError") else "ok"
            return result
        except Exception:
            outcome = "error"
            raise
        finally:
            fields |= {"outcome": outcome, "ms": round((time.perf_counter() - started) * 1000, 1)}
            is_routine = outcome == "ok" and fields.get("tool", "") in self._quiet_tools
            logger.log(logging.DEBUG if is_routine else logging.INFO, "request", extra={"fields": fields})


def _describe_request(ctx: ServerRequestContext[Any, Any]) -> dict[str, Any]:
    fields = {"principal": current_principal.get().name, "method": ctx.method[:_MOST_NAME_CHARS]}
    if ctx.method == "tools/call":
        params = ctx.params or {}
        fields["tool"] = str(params.get("name"))[:_MOST_NAME_CHARS]
    span = get_current_span().get_span_context()
    if span.is_valid:
        fields["trace_id"] = f"{span.trace_id:032x}"
    return fields


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, Any] = getattr(record, "fields", {})
        _type, error, _traceback = record.exc_info or (None, None, None)
        trace = _format_trace(error) if error else ""
        if self._as_json:
            line = {"time": moment, "level": record.levelname.lower(), "logger": record.name}
            line |= {"message": record.getMessage(), **fields}
            if trace:
                line["trace"] = trace
            return json.dumps(line)
        pairs = "".join(f" {key}={value!r}" for key, value in fields.items())
        return f"{moment} {record.levelname} {record.getMessage()}{pairs}\n{trace}".rstrip()


def _format_trace(error: BaseException, depth: int = 0) -> str:
    """Gives the frames and types of a traceback. Its messages may quote a note, and are shown only with PKB_DEBUG."""
    if os.environ.get("PKB_DEBUG"):
        return "".join(traceback.format_exception(error))
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    before = "".join(_format_trace(cause, depth + 1) for cause in causes if cause and depth < _MOST_CAUSES)
    return f"{before}{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}\n"
