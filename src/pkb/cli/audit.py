"""`pkb audit`: the programs that scripts ran, and what was decided."""

import json
from contextlib import closing
from typing import Annotated

from cyclopts import Parameter, validators

from pkb.cli.options import AsJson
from pkb.config import Config
from pkb.sources.opening import open_state
from pkb.state.audit import Audit


def audit(
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gt=0, lt=10**9))] = 100,
    as_json: AsJson = False,
) -> None:
    """Show each program that a script ran, and each question and answer, oldest first.

    Args:
        limit: How many of the latest entries to show.
    """
    config = Config.load()
    with closing(open_state(config)) as state:
        entries = Audit(state, config.audit_days).latest(limit)
    if as_json:
        print(json.dumps([entry.as_json() for entry in entries], ensure_ascii=False))
        return
    for entry in entries:
        print(f"{entry.time}  {entry.principal or 'you'}  {entry.event:<13}  {entry.details}")
    if not entries:
        print("No script has run a program or asked for approval.")
