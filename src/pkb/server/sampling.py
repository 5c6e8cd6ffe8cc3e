"""Summaries by the client's own model, in both eras."""

from typing import Any

from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types import (
    CreateMessageRequest,
    CreateMessageRequestParams,
    CreateMessageResult,
    InputRequiredResult,
    SamplingMessage,
    TextContent,
)
from pydantic import ValidationError

from pkb.errors import Conflict, Unavailable
from pkb.model import Fetched, SavedSummary, Summary
from pkb.server.asking import can_sample, is_modern
from pkb.server.service import Service

_MOST_TOKENS = 1000


class SummaryTools:
    """These take the place of the operations of the same names, where the client has a model."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def summarize(self, id: str, *, ctx: Context[Any, Any]) -> Summary | InputRequiredResult:
        service, notice = self._service, None
        if can_sample(ctx):
            item = await service.run(lambda: service.kb.whole(id))
            try:
                sampled = await self._sampled(item, ctx)
                return sampled.with_notice(item.notice) if isinstance(sampled, Summary) else sampled
            except Unavailable as error:
                notice = str(error)
        summary = await service.run(lambda: service.kb.summarize(id))
        return summary.with_notice(notice)

    async def summarize_and_save(
        self, id: str, overwrite: bool, *, ctx: Context[Any, Any]
    ) -> SavedSummary | InputRequiredResult:
        from pkb.summaries.saving import step

        service, summary = self._service, None
        if can_sample(ctx):
            item, _ = await service.run(lambda: service.kb.plan_summary(id, overwrite))
            with step("summarize"):
                sampled = await self._sampled(item, ctx)
            if isinstance(sampled, InputRequiredResult):
                return sampled
            summary = sampled
        return await service.run(lambda: service.kb.summarize_and_save(id, overwrite, summary=summary))

    async def _sampled(self, item: Fetched, ctx: Context[Any, Any]) -> Summary | InputRequiredResult:
        """One round for the parts of the text, and one to merge them if there are several."""
        from pkb.summaries.subject import text_to_summarize
        from pkb.summaries.summarize import merge_prompt, prompts_for

        def first_prompts() -> list[str]:
            return prompts_for(item.title, text_to_summarize(item))

        if not is_modern(ctx):
            answers = [await _ask_now(ctx, prompt) for prompt in await self._service.run(first_prompts)]
            merged = await _ask_now(ctx, merge_prompt(item.title, answers)) if len(answers) > 1 else answers[0]
            return Summary(summary=merged, method="sampling")
        if not ctx.request_state:
            return _ask_later(item, await self._service.run(first_prompts))
        version, _, count = ctx.request_state.partition(" ")
        if version != item.version:
            raise Conflict(f"{item.id!r} changed while it was being summarized. Ask again.")
        answers = [_text_of((ctx.input_responses or {}).get(f"summary-{number}")) for number in range(int(count))]
        if len(answers) > 1:
            return _ask_later(item, [merge_prompt(item.title, answers)])
        return Summary(summary=answers[0], method="sampling")


def _ask_later(item: Fetched, prompts: list[str]) -> InputRequiredResult:
    return InputRequiredResult(
        input_requests={f"summary-{number}": _request(prompt) for number, prompt in enumerate(prompts)},
        request_state=f"{item.version} {len(prompts)}",
    )


async def _ask_now(ctx: Context[Any, Any], prompt: str) -> str:
    related = ServerMessageMetadata(related_request_id=ctx.request_context.request_id)
    try:
        return _text_of(await ctx.session.send_request(_request(prompt), CreateMessageResult, metadata=related))
    except (MCPError, ValidationError) as error:
        raise Unavailable(f"The client's model could not be used: {str(error)[:200]}.") from None


def _request(prompt: str) -> CreateMessageRequest:
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    return CreateMessageRequest(params=CreateMessageRequestParams(messages=[message], max_tokens=_MOST_TOKENS))


def _text_of(answer: object) -> str:
    content = getattr(answer, "content", None)
    blocks = content if isinstance(content, list) else [content]
    if text := "\n".join(block.text for block in blocks if isinstance(block, TextContent)).strip():
        return text
    raise Unavailable("The client's model gave no text.")
