"""The tools that summarize, by asking the client's own model: sampling, in both eras.

These ask by hand. A resolver that returns `Sample` is the simpler way, but it asks one question, with no limit of time,
and a refusal fails the call. A long text needs a question for each part, and `summarize` falls back on an extract.
"""

import time
from typing import TYPE_CHECKING, NamedTuple, Self

import anyio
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
from pkb.server.tools.context import ToolContext, can_sample, is_stateless, service_of

if TYPE_CHECKING:
    from pkb.summaries.subject import SummaryInput

_MOST_TOKENS = 1000
_UNMERGED = "These are the summaries of the text's parts, in their order. No time was left to merge them."


async def summarize(ctx: ToolContext, id: str, thread: bool) -> Summary | InputRequiredResult:
    from pkb.summaries.summarize import summarize as summarize_without_client

    service = service_of(ctx)
    started = time.monotonic()
    if not can_sample(ctx):
        return await service.run(lambda: service.kb.summarize(id, thread))
    subject = await service.run(lambda: service.kb.summary_subject(id, thread))
    try:
        return await _sample_summary(ctx, subject)
    except Unavailable as error:
        seconds_spent = time.monotonic() - started
        summary = await service.run(summarize_without_client, subject, service.config.summarizer, seconds_spent)
        return summary.with_notice(str(error))


async def summarize_and_save(
    ctx: ToolContext, id: str, overwrite: bool, thread: bool
) -> SavedSummary | InputRequiredResult:
    from pkb.summaries.saving import naming_failed_step

    service = service_of(ctx)
    if not can_sample(ctx):
        return await service.run(lambda: service.kb.summarize_and_save(id, overwrite, thread))
    subject, _title = await service.run(lambda: service.kb.prepare_summary(id, overwrite, thread))
    with naming_failed_step("summarize"):
        summary = await _sample_summary(ctx, subject)
    if isinstance(summary, InputRequiredResult):
        return summary
    return await service.run(lambda: service.kb.summarize_and_save(id, overwrite, thread, summary=summary))


async def _sample_summary(ctx: ToolContext, subject: "SummaryInput") -> Summary | InputRequiredResult:
    """Has the client's model summarize each part of the text, and then merge its answers if there are several."""
    from pkb.summaries.summarize import summary_from_answer

    service = service_of(ctx)
    ask = _ask_in_rounds if is_stateless(ctx) else _ask_during_call
    answers = await ask(ctx, subject, service.config.limits.sampling_seconds)
    if isinstance(answers, InputRequiredResult):
        return answers
    summary = await service.run(summary_from_answer, subject, "\n\n".join(answers), "sampling")
    return summary.with_notice(_UNMERGED if len(answers) > 1 else None)


async def _ask_during_call(
    ctx: ToolContext, subject: "SummaryInput", seconds: float
) -> list[str] | InputRequiredResult:
    """The handshake era: the server sends a request for each prompt, and waits for its answer."""
    from pkb.summaries.summarize import merge_prompt, prompts_for

    with anyio.move_on_after(seconds):
        prompts = await service_of(ctx).run(prompts_for, subject)
        answers = [await _send_prompt(ctx, prompt) for prompt in prompts]
        if len(answers) > 1:
            return [await _send_prompt(ctx, merge_prompt(subject, answers))]
        return answers
    raise Unavailable(
        f"The client's model did not finish in {seconds:g} seconds. "
        "If your client waits longer for a tool, raise `limits.sampling_seconds`."
    )


async def _send_prompt(ctx: ToolContext, prompt: str) -> str:
    related = ServerMessageMetadata(related_request_id=ctx.request_context.request_id)
    try:
        answer = await ctx.session.send_request(_sampling_request(prompt), CreateMessageResult, metadata=related)
    except (MCPError, ValidationError) as error:
        raise Unavailable(f"The client's model could not be used: {str(error)[:200]}.") from None
    return _text_of(answer)


class _Round(NamedTuple):
    """The request state of a summary: what the client brings back with its answers."""

    text_version: str
    prompt_count: int
    started: float

    def encode(self) -> str:
        return f"{self.text_version} {self.prompt_count} {self.started}"

    @classmethod
    def decode(cls, state: str) -> Self:
        version, count, *times = state.split(" ")
        started = float(times[0]) if times else time.time()  # Version 0.1.0 sent no time.
        return cls(version, int(count), started)


async def _ask_in_rounds(ctx: ToolContext, subject: "SummaryInput", seconds: float) -> list[str] | InputRequiredResult:
    """The stateless era: the tool returns its prompts, and the client calls it again with the answers."""
    from pkb.summaries.summarize import merge_prompt, prompts_for

    if not ctx.request_state:
        prompts = await service_of(ctx).run(prompts_for, subject)
        return _input_required(subject, prompts, time.time())
    last_round = _Round.decode(ctx.request_state)
    if last_round.text_version != subject.version:
        raise Conflict(f"{subject.id!r} changed while it was being summarized. Ask again.")
    responses = ctx.input_responses or {}
    answers = [_text_of(responses.get(f"summary-{number}")) for number in range(last_round.prompt_count)]
    # A round is the client's own work and cannot be cut short, so another is begun only if it is likely to fit.
    seconds_spent = time.time() - last_round.started
    seconds_per_prompt = seconds_spent / len(answers)
    if len(answers) > 1 and seconds_spent + seconds_per_prompt < seconds:
        return _input_required(subject, [merge_prompt(subject, answers)], last_round.started)
    return answers


def _input_required(subject: "SummaryInput", prompts: list[str], started: float) -> InputRequiredResult:
    return InputRequiredResult(
        input_requests={f"summary-{number}": _sampling_request(prompt) for number, prompt in enumerate(prompts)},
        request_state=_Round(subject.version, len(prompts), started).encode(),
    )


def _sampling_request(prompt: str) -> CreateMessageRequest:
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    return CreateMessageRequest(params=CreateMessageRequestParams(messages=[message], max_tokens=_MOST_TOKENS))


def _text_of(answer: object) -> str:
    """The text in what a client has answered, which may be missing or of any other kind."""
    content = getattr(answer, "content", None)
    blocks = content if isinstance(content, list) else [content]
    if text := "\n".join(block.text for block in blocks if isinstance(block, TextContent)).strip():
        return text
    raise Unavailable("The client's model gave no text.")
