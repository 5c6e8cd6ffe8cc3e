"""The entry point of the worker that downloads the model and computes vectors. It imports numpy only when called."""

import os
from contextlib import closing
from pathlib import Path

from pkb.config import Embeddings
from pkb.index.catalog import Catalog
from pkb.index.vectors.sharing import SharedVectors
from pkb.index.vectors.store import VectorStore

HUB_ENVIRONMENT = dict.fromkeys(
    ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_DISABLE_PROGRESS_BARS"), "1"
)
_MOST_THREADS = 8


def embed_backlog(catalog_path: Path, settings: Embeddings, state: str | None, is_awaited: bool) -> None:
    """Embeds every item that lacks vectors: on all cores if someone waits for that, and else on a quarter of them."""
    from pkb.index.vectors.embedder import Embedder

    cores = os.cpu_count() or 1
    threads = min(cores if is_awaited else cores // 4, _MOST_THREADS) or 1
    with (
        closing(Catalog(catalog_path)) as catalog,
        closing(VectorStore()) as store,
        closing(SharedVectors(state)) as sharing,
    ):
        embedder = Embedder(catalog, store, settings, sharing, threads)
        while store.is_current and embedder.step():
            pass
        embedder.sweep_if_due()
