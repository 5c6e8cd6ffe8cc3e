"""Summaries by the client's own model, in both eras."""

import time
from typing import TYPE_CHECKING, Any

import anyio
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
_UNMERGED = "These are the summaries of the text's parts, in their order. No time was left to merge them."


class SummaryTools:
    """These take the place of the operations of the same names, where the client has a model."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def summarize(self, id: str, thread: bool, *, ctx: Context[Any, Any]) -> Summary | InputRequiredResult:
        from pkb.summaries.summarize import summarize

        service, started = self._service, time.monotonic()
        if not can_sample(ctx):
            return await service.run(lambda: service.kb.summarize(id, thread))
        subject = await service.run(lambda: service.kb.summary_subject(id, thread))
        try:
            return await self._sampled(subject, ctx)
        except Unavailable as error:
            summary = await service.run(summarize, subject, service.config.summarizer, time.monotonic() - started)
            return summary.with_notice(str(error))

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

        run, seconds = self._service.run, self._service.config.limits.sampling_seconds
        if not is_modern(ctx):
            answers = [await self._ask_within(seconds, subject, ctx)]
        elif not ctx.request_state:
            return _ask_later(subject, await run(prompts_for, subject), time.time())
        else:
            version, count, *times = ctx.request_state.split(" ")
            started = float(times[0]) if times else time.time()  # Version 0.1.0 sent none.
            if version != subject.version:
                raise Conflict(f"{subject.id!r} changed while it was being summarized. Ask again.")
            answers = [_text_of((ctx.input_responses or {}).get(f"summary-{number}")) for number in range(int(count))]
            # A round is the client's own work and cannot be cut short, so another must be likely to fit.
            spent = time.time() - started
            if len(answers) > 1 and spent + spent / len(answers) < seconds:
                return _ask_later(subject, [merge_prompt(subject, answers)], started)
        summary = await run(models_summary, subject, "\n\n".join(answers), "sampling")
        return summary.with_notice(_UNMERGED if len(answers) > 1 else None)

    async def _ask_within(self, seconds: float, subject: "Subject", ctx: Context[Any, Any]) -> str:
        from pkb.summaries.summarize import merge_prompt, prompts_for

        with anyio.move_on_after(seconds):
            answers = [await _ask_now(ctx, prompt) for prompt in await self._service.run(prompts_for, subject)]
            return await _ask_now(ctx, merge_prompt(subject, answers)) if len(answers) > 1 else answers[0]
        raise Unavailable(
            f"The client's model did not finish in {seconds:g} seconds. "
            "If your client waits longer for a tool, raise `limits.sampling_seconds`."
        )


def _ask_later(subject: "Subject", prompts: list[str], started: float) -> InputRequiredResult:
    return InputRequiredResult(
        input_requests={f"summary-{number}": _request(prompt) for number, prompt in enumerate(prompts)},
        request_state=f"{subject.version} {len(prompts)} {started}",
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
