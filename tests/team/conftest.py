from contextlib import ExitStack

import pytest
from team_servers import postgres, s3  # noqa: F401


@pytest.fixture
def enter():
    """Enter a context manager until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context
