"""A model behind an OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence
from typing import Any

import httpx2
import numpy as np
import openai
from django.conf import settings
from django.utils.translation import gettext as _

from common.errors import Unavailable
from governance.db import release_connection
from governance.openai_http import clear_environment_options, replace_headers

BATCH_SIZE = 10  # The smallest limit among the common hosted services.
TIMEOUT = openai.Timeout(60, connect=5)


class _HttpClient(httpx2.Client):
    def __init__(self, api_key: str) -> None:
        super().__init__(follow_redirects=True)
        self._api_key = api_key

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return super().send(replace_headers(request, self._api_key), **options)


class RemoteModel:
    def __init__(self, name: str, base_url: str) -> None:
        self.name = name
        # The index may still use a previously configured server, which must not receive the current server's API key.
        api_key = settings.EMBEDDING_API_KEY if base_url == settings.EMBEDDING_BASE_URL else ""
        client = openai.OpenAI(base_url=base_url, api_key="unused", timeout=TIMEOUT, http_client=_HttpClient(api_key))
        self.client = clear_environment_options(client)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        release_connection()
        try:
            batches = [
                self._request_embeddings(list(texts[start : start + BATCH_SIZE]))
                for start in range(0, len(texts), BATCH_SIZE)
            ]
            return np.concatenate(batches)
        except (openai.OpenAIError, ValueError, TypeError, AttributeError) as error:
            # The server's error text is omitted, because some servers echo the API key in it.
            cause = getattr(error, "status_code", type(error).__name__)
            message = _(
                "The embedding server gave no usable answer (%(cause)s). "
                "Check EMBEDDING_BASE_URL, EMBEDDING_MODEL and EMBEDDING_API_KEY."
            )
            raise Unavailable("EMBEDDING_UNAVAILABLE", message % {"cause": cause}) from None

    def _request_embeddings(self, texts: list[str]) -> np.ndarray:
        response = self.client.embeddings.create(model=self.name, input=texts, encoding_format="float")
        vectors = np.array([item.embedding for item in sorted(response.data, key=lambda item: item.index)], np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all() or not vectors.any():
            raise ValueError
        return vectors
