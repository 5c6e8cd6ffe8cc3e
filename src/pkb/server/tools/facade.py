"""One tool for each operation of `KnowledgeBase`, whose methods declare their arguments and descriptions."""

from typing import Any

from mcp.server.apps import client_supports_apps

from pkb.knowledge_base import KnowledgeBase
from pkb.model import Status
from pkb.operations import operations_of
from pkb.server.service import Service
from pkb.server.tools.changes import history, rename
from pkb.server.tools.context import OpenKnowledgeBase, ToolContext, can_elicit, can_sample, service_of
from pkb.server.tools.documents import find_documents
from pkb.server.tools.summaries import summarize, summarize_and_save
from pkb.server.workarounds.operation_server import ToolFunction, bind_operation


def facade_tools(service: Service) -> list[ToolFunction]:
    talking_to_client = (summarize, summarize_and_save, find_documents, status)
    cutting_lists = (rename, history)
    # Every other tool only calls the method of its name.
    written_out = {tool.__name__: tool for tool in (*talking_to_client, *cutting_lists)}
    return [
        bind_operation(operation, written_out.get(name) or _method_caller(service, name))
        for name, operation in operations_of(KnowledgeBase).items()
    ]


def _method_caller(service: Service, name: str) -> ToolFunction:
    def call_method(**arguments: Any) -> Any:
        return getattr(service.kb, name)(**arguments)

    return call_method


def status(kb: OpenKnowledgeBase, id: str | None, *, ctx: ToolContext) -> Status:
    """Adds to the status what the client lacks, and what pkb does in its place."""
    result = kb.status(id)
    lacks = []
    if not can_sample(ctx):
        lacks.append("sampling: summaries come from the configured endpoint, or are extracts")
    if not can_elicit(ctx):
        lacks.append("elicitation: scripts run only allowed programs, and downloads are not confirmed")
    if not client_supports_apps(ctx):
        lacks.append("apps: `open_browser` gives an overview as text, and `pkb ui` shows the page")
    result.client_lacks = lacks + sorted(service_of(ctx).lacks)
    return result
