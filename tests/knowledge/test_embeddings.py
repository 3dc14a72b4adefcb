import json

import pytest

from common.errors import Unavailable
from knowledge import actions, embeddings
from knowledge.embeddings.remote import RemoteModel
from knowledge.index.snapshot import embed_query
from knowledge.models import Entry, Index
from knowledge.search import search_passages
from tests.knowledge.factories import FIRE, FLOOD, MENU, ingest_document
from tests.loopback import LoopbackServer


class EmbeddingServer(LoopbackServer):
    """An OpenAI-compatible embedding endpoint.

    It truncates the local model's vectors to fewer dimensions, so that they differ from that model's.
    """

    def __init__(self, settings):
        super().__init__()
        self.settings, self.local_model = settings, embeddings.get_configured_embedder()
        self.status, self.answer, self.keys, self.dimension_slice = 200, None, set(), slice(256)

    def respond(self, exchange):
        self.last_headers = dict(exchange.headers)
        self.keys.add(exchange.headers["Authorization"])
        vectors = self.local_model.embed_queries(json.loads(exchange.body)["input"])
        data = [
            {"index": index, "embedding": vector[self.dimension_slice].tolist()} for index, vector in enumerate(vectors)
        ]
        exchange.send(self.status, self.answer or {"data": data[::-1]})

    def configure_settings(self):
        self.settings.EMBEDDING_BASE_URL = f"{self.url}/v1"
        self.settings.EMBEDDING_MODEL, self.settings.EMBEDDING_API_KEY = "hosted", "sk-secret"


@pytest.fixture
def server(settings):
    with EmbeddingServer(settings) as embedding_server:
        yield embedding_server


def get_top_document_id(operator, query):
    return search_passages(actor=operator, query=query)[0].document_id


@pytest.mark.parametrize("value", ["foreign", "foreign-组织"])
@pytest.mark.parametrize("api_key", ["sk-secret", ""])
def test_openai_variables_do_not_reach_the_embedding_server(server, settings, monkeypatch, api_key, value):
    server.configure_settings()
    settings.EMBEDDING_API_KEY = api_key
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {value}\nAuthorization: Bearer {value}")
    assert RemoteModel("hosted", settings.EMBEDDING_BASE_URL).embed([FIRE]).shape == (1, 256)
    assert "foreign" not in str(server.last_headers)
    assert server.keys == {f"Bearer {api_key}" if api_key else None}


def test_a_texts_vector_does_not_depend_on_its_batch():
    embedder = embeddings.get_configured_embedder()
    assert (embedder.embed_passages([FIRE, FLOOD * 50, MENU] * 3)[0] == embedder.embed_passages([FIRE])[0]).all()


def test_a_directory_without_a_model_raises_an_error_that_names_the_setting(settings, tmp_path):
    settings.DESK_CACHE, settings.EMBEDDING_MODEL = tmp_path / "cache", str(tmp_path)
    with pytest.raises(Unavailable, match=r"model\.safetensors.*EMBEDDING_MODEL"):
        embeddings.load_configured_model()


@pytest.mark.django_db(transaction=True)
def test_a_new_model_is_used_only_after_reindex_which_includes_concurrent_publications(operator, server):
    ingest_document("FIRE", FIRE)
    menu = ingest_document("MENU", MENU)
    server.configure_settings()
    assert get_top_document_id(operator, "喷淋") == "FIRE"
    assert server.keys == set()

    def publish_during_reindex(done, total):
        if menu.status == "PUBLISHED":
            actions.retire_version(menu, actor=operator)
            ingest_document("FLOOD", FLOOD)
            assert get_top_document_id(operator, "暴雨排水") == "FLOOD"

    actions.rebuild_index(actor=operator, progress=publish_during_reindex)
    assert list(Index.objects.values_list("model", "dimensions")) == [("hosted", 256)]
    assert Entry.objects.count() == 3
    assert (get_top_document_id(operator, "暴雨排水"), get_top_document_id(operator, "喷淋")) == ("FLOOD", "FIRE")
    assert server.keys == {"Bearer sk-secret"}


@pytest.mark.parametrize(
    ("status", "response_body"),
    [(401, {"error": "bad key sk-secret"}), (200, {"data": None}), (200, {"data": [{"index": 0, "embedding": []}]})],
)
def test_when_embedding_fails_the_old_version_stays(operator, server, command, status, response_body):
    server.configure_settings()
    ingest_document("GUIDE", FIRE)
    server.status, server.answer = status, response_body
    with pytest.raises(Unavailable, match="EMBEDDING_BASE_URL") as exc_info:
        ingest_document("GUIDE", FLOOD)
    assert "sk-secret" not in str(exc_info.value)
    server.status, server.answer = 200, None
    assert [hit.content for hit in search_passages(actor=operator, query="flood")] == [FIRE]


def test_a_server_that_changes_its_model_is_refused_until_reindex(operator, server, command):
    server.configure_settings()
    ingest_document("FIRE", FIRE)
    server.dimension_slice = slice(128, None)
    embed_query.cache_clear()  # Simulate a process that starts after the change.
    with pytest.raises(Unavailable, match="reindex"):
        get_top_document_id(operator, "喷淋")
    assert "hosted" in command("reindex")
    assert get_top_document_id(operator, "喷淋") == "FIRE"
