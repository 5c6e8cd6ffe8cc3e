"""Limits the work of rendering one part of a text, including all the notes that it embeds."""

from dataclasses import dataclass, field

from pkb.browser.markdown.worker import WorkerTime

_MAX_DEPTH = 4
_MOST_EMBEDS = 100
_MOST_HTML_BYTES = 100_000
_MOST_CHARS_READ = 5_000_000


@dataclass
class RenderBudget:
    worker: WorkerTime = field(default_factory=WorkerTime)
    embeds: int = 0
    html_bytes: int = 0
    chars_read: int = 0
    open_embeds: list[tuple[str, str]] = field(default_factory=list)
    """The id and section of each embed that is being rendered, from the outermost to the innermost."""

    @property
    def allows_embed(self) -> bool:
        is_small = self.html_bytes < _MOST_HTML_BYTES and self.chars_read < _MOST_CHARS_READ
        return is_small and self.embeds < _MOST_EMBEDS and len(self.open_embeds) < _MAX_DEPTH
