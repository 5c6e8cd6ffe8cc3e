"""The log on stderr. It says who called what and how that ended, and never what a note holds."""

import json
import logging
import os
import sys
import time
import traceback
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pkb.config import Config
from pkb.principal import current_principal

if TYPE_CHECKING:
    from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

logger = logging.getLogger(__name__)
_POLLED_TOOL = "browser_revision"
"""An open page calls it twice a second."""


def configure_logging(config: Config | None) -> None:
    """Without `config`, as when it cannot be read, the log is text."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=bool(config and config.log_format == "json")))
    # Below warnings, libraries quote arguments, addresses and error messages.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pkb").setLevel(logging.INFO)
    logging.captureWarnings(True)


async def log_request(ctx: "ServerRequestContext[Any, Any]", call_next: "CallNext") -> "HandlerResult":
    """Middleware of the MCP server: one line for each request."""
    from opentelemetry.trace import get_current_span

    if ctx.request_id is None:
        return await call_next(ctx)
    fields: dict[str, Any] = {"principal": current_principal.get().name, "method": ctx.method[:80]}
    if ctx.method == "tools/call":
        fields["tool"] = str((ctx.params or {}).get("name"))[:80]
    if (span := get_current_span().get_span_context()).is_valid:
        fields["trace_id"] = f"{span.trace_id:032x}"
    started, outcome = time.perf_counter(), "cancelled"
    try:
        result = await call_next(ctx)
        outcome = "tool_error" if isinstance(result, dict) and result.get("isError") else "ok"
        return result
    except Exception:
        outcome = "error"
        raise
    finally:
        fields |= {"outcome": outcome, "ms": round((time.perf_counter() - started) * 1000, 1)}
        is_routine = outcome == "ok" and fields.get("tool") == _POLLED_TOOL
        logger.log(logging.DEBUG if is_routine else logging.INFO, "request", extra={"fields": fields})


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, Any] = getattr(record, "fields", {})
        trace = _trace(record.exc_info[1]) if record.exc_info and record.exc_info[1] else ""
        if self._as_json:
            line = {"time": moment, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(line | {"message": record.getMessage()} | fields | ({"trace": trace} if trace else {}))
        pairs = "".join(f" {key}={value!r}" for key, value in fields.items())
        return f"{moment} {record.levelname} {record.getMessage()}{pairs}\n{trace}".rstrip()


def _trace(error: BaseException, depth: int = 0) -> str:
    """The frames and types of a traceback. Its messages may quote a note, so they need PKB_DEBUG."""
    if os.environ.get("PKB_DEBUG"):
        return "".join(traceback.format_exception(error))
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    before = "".join(_trace(cause, depth + 1) for cause in causes if cause and depth < 8)
    return f"{before}{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}\n"
