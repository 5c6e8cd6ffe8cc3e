import os
from pathlib import Path

import pytest


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("PKB_TEST_DATA")):
        pytest.skip("PKB_TEST_DATA is not set")
    return Path(folder)
