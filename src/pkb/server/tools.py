"""The facade's operations as tools. Most are one call in a thread."""

from functools import partial
from typing import Any

from mcp.server.apps import client_supports_apps
from mcp.server.mcpserver import Context

from pkb.knowledge_base import KnowledgeBase
from pkb.model import Result, Status
from pkb.operations import operations_of
from pkb.server.archive_tools import ArchiveTools
from pkb.server.asking import can_elicit, can_sample
from pkb.server.sampling import SummaryTools
from pkb.server.service import Service
from pkb.server.toolbox import Handler, Server


def add_tools(server: Server, service: Service) -> None:
    archive, summaries = ArchiveTools(service), SummaryTools(service)
    with_client: dict[str, Handler] = {
        "summarize": summaries.summarize,
        "summarize_and_save": summaries.summarize_and_save,
        "find_documents": archive.find_documents,
        "status": partial(_status, service),
    }
    for name, operation in operations_of(KnowledgeBase).items():
        server.add_operation(operation, with_client.get(name) or partial(_call, service, name))
    server.add_tools(archive)


async def _call(service: Service, method: str, /, *, ctx: Context[Any, Any], **arguments: Any) -> Result:
    result: Result = await service.run(lambda: getattr(service.kb, method)(**arguments))
    return result


async def _status(service: Service, id: str | None, *, ctx: Context[Any, Any]) -> Status:
    status = await service.run(lambda: service.kb.status(id))
    fallbacks = {
        "sampling: summaries come from the configured endpoint, or are extracts": can_sample(ctx),
        "elicitation: scripts run only allowed programs, and downloads are not confirmed": can_elicit(ctx),
        "apps: `open_browser` gives an overview as text, and `pkb ui` shows the page": client_supports_apps(ctx),
    }
    status.client_lacks = [fallback for fallback, present in fallbacks.items() if not present] + sorted(service.lacks)
    return status
