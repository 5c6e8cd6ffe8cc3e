"""What one part has used up, together with all that it embeds."""

from dataclasses import dataclass, field

from pkb.browser.markdown.worker import WorkerTime

_DEEPEST = 4
_MOST_EMBEDS = 100
_MOST_HTML_BYTES = 100_000
_MOST_CHARS_READ = 5_000_000


@dataclass
class Budget:
    worker: WorkerTime = field(default_factory=WorkerTime)
    embeds: int = 0
    html_bytes: int = 0
    chars_read: int = 0
    around: list[tuple[str, str]] = field(default_factory=list)
    """The id and section of each embed that is being written, from the outside in."""

    @property
    def allows_embed(self) -> bool:
        is_small = self.html_bytes < _MOST_HTML_BYTES and self.chars_read < _MOST_CHARS_READ
        return is_small and self.embeds < _MOST_EMBEDS and len(self.around) < _DEEPEST
