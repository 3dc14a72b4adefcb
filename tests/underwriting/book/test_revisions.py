"""A document with a `revision` is saved only if that is the policy's current revision."""

import json

import pytest
from django.core.management import CommandError

from tests.underwriting.book.factories import PolicyFactory

URL = "/api/v1/policies/P-1"


@pytest.fixture
def client(api, senior):
    PolicyFactory(policy__policyNo="P-1", team="north")
    return api(senior)


@pytest.mark.parametrize("method", ["put", "patch"])
@pytest.mark.parametrize(
    "change", [{"survey": {"fireProtectionStatus": "POOR"}}, {"status": "DECLINED"}, {"team": None}]
)
def test_a_stale_document_is_refused(client, method, change):
    stale_document = client.get(URL).json()
    current_document = client.patch(URL, change).json()
    response = getattr(client, method)(URL, stale_document)
    assert (response.status_code, response.json()["errorCode"]) == (409, "POLICY_CHANGED")
    assert client.get(URL).json() == current_document
    assert getattr(client, method)(URL, stale_document | {"revision": current_document["revision"]}).status_code == 200


def test_a_revision_must_be_a_whole_number_and_may_be_null(client):
    assert [client.patch(URL, {"revision": value}).status_code for value in ("x", 2, None)] == [400, 409, 200]


def test_an_import_may_be_repeated_but_not_over_a_newer_edit(client, command, tmp_path):
    document = client.get(URL).json()
    document["policy"]["occupancy"] = "RETAIL"
    (path := tmp_path / "book.json").write_text(json.dumps(document))
    command("import_book", path)
    command("import_book", path)
    client.patch(URL, {"survey": {"fireProtectionStatus": "POOR"}})
    with pytest.raises(CommandError, match="P-1 has changed"):
        command("import_book", path)
