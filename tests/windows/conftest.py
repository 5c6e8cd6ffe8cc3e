import sys

import pytest


@pytest.fixture(autouse=True)
def _only_on_windows():
    if sys.platform != "win32":
        pytest.skip("it needs Windows, or Wine: see .ci/windows")
