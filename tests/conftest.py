import gc
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import servers
from spare_workers import SpareWorkers


def pytest_collection_finish():
    """All that is loaded by now stays, so the collector need not go through it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def folder_on_disk():
    """CI keeps pytest's own folders in memory. A disk differs: it gives a deleted file's inode to the next new one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture
def tmp_path(request, tmp_path, folder_on_disk):
    return Path(tempfile.mkdtemp(dir=folder_on_disk)) if request.node.get_closest_marker("on_disk") else tmp_path


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, folder_on_disk, monkeypatch):
    """No test touches the user's own settings, state or index."""
    for name in [name for name in os.environ if name.startswith("PKB_") and not name.startswith("PKB_TEST_")]:
        monkeypatch.delenv(name)
    is_on_disk = request.node.get_closest_marker("on_disk")
    folder = Path(tempfile.mkdtemp(dir=folder_on_disk)) if is_on_disk else tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PKB_HOME", str(folder))
    for name in ("APPDATA", "LOCAL_APPDATA"):  # Where clients keep their settings on Windows, whatever the home.
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(folder / name))
    monkeypatch.setenv("PKB_SEMANTIC", "false")
    monkeypatch.setenv("PKB_DEBUG", "1")
    return folder


@pytest.fixture(scope="session")
def spare_workers():
    spares = SpareWorkers()
    yield spares
    spares.end()


@pytest.fixture(autouse=True)
def shared_workers(request, spare_workers):
    """Not on Windows, where whatever a worker holds open matters to the test."""
    # With a patch of its own, since some tests undo theirs early.
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("own_workers") or sys.platform == "win32":
            spare_workers.end()
        else:
            spare_workers.share(patch)
        yield
        # That of the browser belongs to no base, so closing one does not end it.
        if typesetting := sys.modules.get("pkb.browser.markdown.worker"):
            typesetting.WORKERS.stop_idle()


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


@pytest.fixture
def example(tmp_path):
    """A scratch copy of the example vault."""
    return shutil.copytree(Path(__file__).parents[1] / "examples" / "vault", tmp_path / "example")


@pytest.fixture
def data():
    """Real files, which are not part of the project."""
    if not os.environ.get("PKB_TEST_DATA"):
        pytest.skip("PKB_TEST_DATA does not name a folder of real files")
    return Path(os.environ["PKB_TEST_DATA"])


@pytest.fixture
def enter():
    """Enter a context manager until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def dovecot():
    with servers.dovecot() as server:
        yield server


@pytest.fixture(scope="session")
def rclone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("webdav")
    with servers.rclone_webdav(folder) as port:
        yield folder, port


@pytest.fixture(params=["auto", "legacy"], ids=["2026-07-28", "handshake"])
def era(request):
    return request.param


@pytest.fixture
def anyio_backend():
    return "asyncio"
