"""Background embedding of a query, concurrent with the lookup of its terms or of an evaluation's facts."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from knowledge.embeddings import Embedder
from knowledge.index import snapshot

_pending_futures: dict[tuple[int, Embedder, str], Future[np.ndarray]] = {}


@lru_cache(maxsize=1)
def _get_executor(pid: int) -> ThreadPoolExecutor:
    """Return the thread pool of process `pid`.

    Like `_pending_futures`, it is keyed by process id because threads do not survive a fork.
    """
    return ThreadPoolExecutor(os.cpu_count())


def start_embedding(question: str) -> None:
    """Start embedding `question` in a background thread.

    Do nothing before the first search of this process, or if the embedder is remote.
    """
    embedder = snapshot.get_cached_embedder()
    if embedder and not embedder.base_url:
        key = (os.getpid(), embedder, question)
        _pending_futures[key] = future = _get_executor(os.getpid()).submit(snapshot.embed_query, embedder, question)
        future.add_done_callback(lambda _future: _pending_futures.pop(key, None))


def get_query_vector(embedder: Embedder, question: str) -> np.ndarray:
    future = _pending_futures.get((os.getpid(), embedder, question))
    return future.result() if future else snapshot.embed_query(embedder, question)
