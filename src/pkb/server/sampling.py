"""Summaries by the client's own model, in both eras."""

from typing import TYPE_CHECKING, Any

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
from pkb.model import SavedSummary, Summary
from pkb.server.asking import can_sample, is_modern
from pkb.server.service import Service

if TYPE_CHECKING:
    from pkb.summaries.subject import Subject

_MOST_TOKENS = 1000


class SummaryTools:
    """These take the place of the operations of the same names, where the client has a model."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def summarize(self, id: str, thread: bool, *, ctx: Context[Any, Any]) -> Summary | InputRequiredResult:
        service, notice = self._service, None
        if can_sample(ctx):
            subject = await service.run(lambda: service.kb.summary_subject(id, thread))
            try:
                return await self._sampled(subject, ctx)
            except Unavailable as error:
                notice = str(error)
        summary = await service.run(lambda: service.kb.summarize(id, thread))
        return summary.with_notice(notice)

    async def summarize_and_save(
        self, id: str, overwrite: bool, thread: bool, *, ctx: Context[Any, Any]
    ) -> SavedSummary | InputRequiredResult:
        from pkb.summaries.saving import step

        service, summary = self._service, None
        if can_sample(ctx):
            subject, _ = await service.run(lambda: service.kb.prepare_summary(id, overwrite, thread))
            with step("summarize"):
                sampled = await self._sampled(subject, ctx)
            if isinstance(sampled, InputRequiredResult):
                return sampled
            summary = sampled
        return await service.run(lambda: service.kb.summarize_and_save(id, overwrite, thread, summary=summary))

    async def _sampled(self, subject: "Subject", ctx: Context[Any, Any]) -> Summary | InputRequiredResult:
        """One round for the parts of the text, and one to merge them if there are several."""
        from pkb.summaries.summarize import merge_prompt, models_summary, prompts_for

        run = self._service.run
        if not is_modern(ctx):
            answers = [await _ask_now(ctx, prompt) for prompt in await run(lambda: prompts_for(subject))]
            if len(answers) > 1:
                answers = [await _ask_now(ctx, merge_prompt(subject, answers))]
        elif not ctx.request_state:
            return _ask_later(subject, await run(lambda: prompts_for(subject)))
        else:
            version, _, count = ctx.request_state.partition(" ")
            if version != subject.version:
                raise Conflict(f"{subject.id!r} changed while it was being summarized. Ask again.")
            answers = [_text_of((ctx.input_responses or {}).get(f"summary-{number}")) for number in range(int(count))]
            if len(answers) > 1:
                return _ask_later(subject, [merge_prompt(subject, answers)])
        return await run(lambda: models_summary(subject, answers[0], "sampling"))


def _ask_later(subject: "Subject", prompts: list[str]) -> InputRequiredResult:
    return InputRequiredResult(
        input_requests={f"summary-{number}": _request(prompt) for number, prompt in enumerate(prompts)},
        request_state=f"{subject.version} {len(prompts)}",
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
