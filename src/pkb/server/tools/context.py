"""What a tool gets from its request: the knowledge base, and what the client is able to do."""

from typing import Annotated, Any

from mcp.server.mcpserver import Context, Resolve
from mcp_types import ClientCapabilities, ElicitationCapability, FormElicitationCapability, SamplingCapability
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from pkb.knowledge_base import KnowledgeBase
from pkb.server.service import Service

ToolContext = Context[Service, Any]


def service_of(ctx: ToolContext) -> Service:
    """The SDK gives each request the value that the server's lifespan has yielded."""
    return ctx.request_context.lifespan_context


def open_knowledge_base(ctx: ToolContext) -> KnowledgeBase:
    """A resolver. The SDK runs it in a thread, since it is not `async`, so opening may take its time."""
    return service_of(ctx).kb


OpenKnowledgeBase = Annotated[KnowledgeBase, Resolve(open_knowledge_base)]
"""The type of a parameter that the SDK fills with the knowledge base."""


def is_stateless(ctx: ToolContext) -> bool:
    """Whether the client speaks 2026-07-28 or later, in which a server sends no requests of its own."""
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS


def can_sample(ctx: ToolContext) -> bool:
    return ctx.request_context.session.check_client_capability(ClientCapabilities(sampling=SamplingCapability()))


def can_elicit(ctx: ToolContext) -> bool:
    forms = ElicitationCapability(form=FormElicitationCapability())
    return ctx.request_context.session.check_client_capability(ClientCapabilities(elicitation=forms))
