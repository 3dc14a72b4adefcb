"""Embedding of texts as unit vectors, with a local model or an OpenAI-compatible endpoint."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    import numpy as np

    from knowledge.embeddings.local import LocalModel
    from knowledge.embeddings.remote import RemoteModel

Progress = Callable[[int, int], object]  # Called with the number of texts embedded so far and the total.

_load_lock = threading.Lock()


@dataclass(frozen=True)
class Embedder:
    """The parameters that determine a text's vector. Vectors are comparable only if their embedders are equal."""

    model: str
    base_url: str = ""
    query_prefix: str = ""
    passage_prefix: str = ""

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed([self.query_prefix + text for text in texts])

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed([self.passage_prefix + text for text in texts])

    def _embed(self, texts: list[str]) -> np.ndarray:
        with _load_lock:
            model = _load_model(self.model, self.base_url, os.getpid())
        vectors = model.embed(texts)
        norms = ((vectors * vectors).sum(axis=1, keepdims=True) ** 0.5).clip(1e-12)
        unit_vectors: np.ndarray = vectors / norms
        return unit_vectors


@lru_cache(maxsize=2)
def _load_model(name: str, base_url: str, pid: int) -> LocalModel | RemoteModel:
    """Load the model `name`. `pid` is in the cache key because sessions and connections are not fork-safe."""
    if base_url:
        from knowledge.embeddings.remote import RemoteModel

        return RemoteModel(name, base_url)
    from knowledge.embeddings.local import LocalModel

    return LocalModel(name)


def get_configured_embedder() -> Embedder:
    """Return the embedder that the settings specify. An existing index keeps its own until `reindex` is run."""
    model, directory = (settings.EMBEDDING_MODEL, Path(settings.EMBEDDING_MODEL).expanduser())
    if not settings.EMBEDDING_BASE_URL and directory.is_dir():
        model = str(directory.resolve())
    return Embedder(
        model, settings.EMBEDDING_BASE_URL, settings.EMBEDDING_QUERY_PREFIX, settings.EMBEDDING_PASSAGE_PREFIX
    )


def load_configured_model() -> None:
    """Download and load the configured model now, instead of at the first search."""
    get_configured_embedder().embed_queries(["ready"])
