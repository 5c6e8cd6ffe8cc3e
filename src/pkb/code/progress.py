"""All that is known about a script on its way, in a form that another process can take up."""

from pydantic import BaseModel, ConfigDict

from pkb.code.calls import Call, Grants

REMEMBERED_CALLS = 20
Versions = dict[str, str | None]
"""By its id, the version at which a script has read a note. None if it found no such note."""


class Serializable(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


class Session(Serializable):
    handle: str
    revision: int = 0
    """Of the stored record that this was read from. A new session has none yet."""
    variables: bytes | None = None
    names: set[str] = set()
    grants: Grants = Grants()
    fetched: Versions = {}
    """Its variables may hold the text of these."""


class ScriptProgress(Serializable):
    code: str
    dry_run: bool
    session: Session | None
    grants: Grants

    stdout: str = ""
    unprinted: int = 0
    calls: int = 0
    slept: float = 0
    changes: list[str] = []
    ran: list[str] = []
    ran_count: int = 0
    notices: list[str] = []

    held: dict[int, Call] = {}
    snapshot: bytes = b""
    draft: bytes | None = None
    source: str | None = None
    """Of the draft. None is the first."""
    previewed: dict[str, bytes] = {}
    """In a dry run, the drafts of the sources that it has turned from."""
    may_turn: bool = False
    """In a dry run, whether the script has called `commit()` since its last edit."""
    remarked: list[str] = []
    """The staged notes whose writing or deletion gave a notice."""
    fetched: Versions = {}
    outdated: set[str] = set()
    """Only the first release stored these: notes that had changed since they were fetched."""

    def remember(self, call: str) -> None:
        self.ran_count += 1
        self.ran = [*self.ran[1 - REMEMBERED_CALLS :], call]

    def output(self) -> str:
        return self.stdout + (f"\n… [cut: {self.unprinted:,} more characters]" if self.unprinted else "")

    def lasting_effects(self) -> list[str]:
        """What a failure cannot take back."""
        lines = []
        if self.changes:
            lines.append(f"Already committed, as changes that `undo` reverts: {', '.join(self.changes)}.")
        if self.ran:
            earlier = self.ran_count - len(self.ran)
            lines.append("Already run:")
            if earlier:
                lines.append(f"- {earlier:,} earlier calls")
            lines += [f"- {call}" for call in self.ran]
        return lines
