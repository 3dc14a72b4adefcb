import io
import uuid
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import call_command
from django.test import Client
from django.utils import translation
from hypothesis import HealthCheck, is_hypothesis_test
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from config.startup import tune_garbage_collector
from governance import actions
from governance import desk as the_desk
from knowledge.embeddings.local import LocalModel
from tests.database import django_db_modify_db_settings, django_db_setup  # noqa: F401
from tests.factories import UserFactory
from tests.prompts.server import API_KEY, ModelServer
from tests.shared_fixtures import database_environment, policy, team_records  # noqa: F401
from tests.underwriting.evaluations.helpers import publish_guideline

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "open_browser" in item.fixturenames:
        item.add_marker(pytest.mark.browser)
    if is_hypothesis_test(item.obj):
        item.add_marker(pytest.mark.fuzz)


def pytest_collection_finish():
    tune_garbage_collector()


@pytest.fixture(scope="session", autouse=True)
def cached_embeddings():
    """Run the real embedding model once per text, since most tests publish the same guideline."""
    original_embed, vectors = LocalModel._embed_one, {}

    def embed_with_cache(model, text):
        key = model.directory, text
        if key not in vectors:
            vectors[key] = original_embed(model, text)
        return vectors[key].copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalModel, "_embed_one", embed_with_cache)
        yield


@pytest.fixture(autouse=True)
def english_locale():
    with translation.override("en"):
        yield


@pytest.fixture
def operator(db):
    """Return the system user of a newly initialized desk. Mark a test `django_db(transaction=True)` to commit."""
    return the_desk.get_system_user()


@pytest.fixture
def make_user(operator):
    """Return a user factory, called as `make_user("senior", teams=["north"], authority_limit=1_000_000)`."""
    return lambda *roles, **fields: UserFactory(roles=roles or ["underwriter"], **fields)


@pytest.fixture
def underwriter(make_user):
    return make_user("underwriter", username="underwriter")


@pytest.fixture
def senior(make_user):
    return make_user("senior", username="senior", authority_limit=500_000_000)


@pytest.fixture
def curator(make_user):
    return make_user("curator", username="curator")


@pytest.fixture
def publisher(make_user):
    return make_user("curator", username="publisher")


@pytest.fixture
def auditor(make_user):
    return make_user("auditor", username="auditor")


@pytest.fixture
def api(operator):
    """Return a factory: `api(user)` is a REST client that sends a real token."""

    def create_client(user):
        client = APIClient()
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {actions.issue_token(actor=operator, user=user)}")
        return client

    return create_client


@pytest.fixture
def web(operator):
    """Return a factory: `web(user)` is a test client that is logged in to the admin site."""

    def create_client(user):
        client = Client()
        client.force_login(user, backend=settings.AUTHENTICATION_BACKENDS[-1])
        return client

    return create_client


@pytest.fixture
def command(operator):
    """Return a runner: `command("evaluate", "P-1", "--json")` returns the command's standard output."""

    def run_command(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return output.getvalue()

    return run_command


@pytest.fixture
def guideline(operator):
    return publish_guideline()


@pytest.fixture
def model_server(settings):
    """Point the LLM settings at a loopback server, which returns valid responses until it is given another script."""
    with ModelServer() as server:
        settings.LLM_PROVIDER, settings.LLM_BASE_URL, settings.LLM_API_KEY = "openai-compatible", server.url, API_KEY
        # The gateway caches a server's capabilities by URL and model name, and ports are reused.
        settings.LLM_MODEL = f"loopback-{uuid.uuid4().hex[:6]}"
        yield server


@pytest.fixture(scope="session")
def shared_data():
    data_directory = settings.BASE_DIR.parent / "shared" / "data"
    if not data_directory.is_dir():
        pytest.skip("the public sample files are not in ../shared/data")
    return Path(data_directory)
