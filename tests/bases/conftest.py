from contextlib import ExitStack

import pytest
from clients import fill

from pkb import KnowledgeBase


@pytest.fixture(scope="module")
def open_shared(tmp_path_factory):
    """Opens one vault for all of a module's tests, since a worker takes a while to start."""

    def open_shared(files):
        vault = fill(tmp_path_factory.mktemp("vault"), files | {"First.base": ""})
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PKB_HOME", str(tmp_path_factory.mktemp("home")))
            patch.setenv("PKB_SEMANTIC", "false")
            patch.setenv("TZ", "Europe/Berlin")
            kb = stack.enter_context(KnowledgeBase.open(vault, watch=False))
            kb.read_base("First.base")  # Its worker starts in that zone.
        return kb

    with ExitStack() as stack:
        yield open_shared
