import hashlib

import pytest
from django.db import DatabaseError, transaction
from django.urls import reverse

from governance.admin.base import build_admin_url
from governance.audit import list_events
from prompts import actions, queries
from prompts.catalog import ANALYSIS
from prompts.models import PromptVersion

URL = f"/api/v1/prompts/{ANALYSIS}"
BODY = "Explain {{ facts }} in {{language}}."


def post_to_prompt(client, path, body=None):
    return client.post(f"{URL}/{path}", body or {}, format="json")


def test_a_new_desk_has_its_starter_prompts_active(api, auditor):
    prompt_list = api(auditor).get("/api/v1/prompts").json()
    prompt = api(auditor).get(URL).json()

    assert prompt in prompt_list
    assert (prompt["version"], prompt["status"]) == (1, "PUBLISHED")
    assert prompt["templateSha256"] == hashlib.sha256(prompt["body"].encode()).hexdigest()
    assert {"facts", "evidence", "decision"} <= set(prompt["requiredVariables"])


def test_a_second_person_activates_a_draft_and_the_old_version_is_retired(api, curator, publisher):
    draft = post_to_prompt(api(curator), "versions", {"body": BODY, "requiredVariables": ["language", "facts"]})
    assert (draft.status_code, draft.json()["version"]) == (201, 2)
    assert queries.get_active_prompt(ANALYSIS).version == 1

    assert post_to_prompt(api(curator), "versions/2/activate").json()["errorCode"] == "FOUR_EYES_REQUIRED"
    assert post_to_prompt(api(publisher), "versions/2/activate").json()["active"] is True
    assert [version["status"] for version in api(curator).get(f"{URL}/versions").json()] == ["RETIRED", "PUBLISHED"]
    assert post_to_prompt(api(publisher), "versions/1/activate").status_code == 409


def test_a_variable_that_the_desk_does_not_supply_stops_activation(api, curator, publisher):
    post_to_prompt(api(curator), "versions", {"body": "Use {{brokerEmail}} and {{facts}}."})
    response = post_to_prompt(api(publisher), "versions/2/activate")

    assert (response.status_code, response.json()["missingVariables"]) == (400, ["brokerEmail"])
    assert queries.get_active_prompt(ANALYSIS).version == 1
    assert api(curator).delete(f"{URL}/versions/2").status_code == 204
    assert post_to_prompt(api(curator), "versions", {"body": BODY}).status_code == 201


@pytest.mark.parametrize(
    "draft",
    [
        {"body": BODY, "requiredVariables": ["facts"]},
        {"body": BODY, "requiredVariables": ["facts", "language", "rules"]},
        {"body": "Explain {{facts}."},
        {"body": "Explain {{ facts.policy }}."},
        {"body": " "},
        {"body": "x" * 50_001},
    ],
)
def test_an_invalid_draft_is_refused(api, curator, draft):
    assert post_to_prompt(api(curator), "versions", draft).json()["errorCode"] == "VALIDATION_FAILED"


def test_a_preview_needs_every_variable_and_takes_values_as_text(api, curator):
    client = api(curator)
    post_to_prompt(client, "versions", {"body": BODY})

    def request_preview(**variables):
        return post_to_prompt(client, "preview", {"version": 2, "variables": variables})

    assert request_preview(facts="{{language}} \\1", language=0).json()["rendered"] == "Explain {{language}} \\1 in 0."
    error_response = request_preview(facts="x", language=None)
    assert (error_response.status_code, error_response.json()["errorCode"]) == (400, "PROMPT_RENDER_FAILED")
    assert "language" in error_response.json()["detail"]
    assert request_preview(facts="x" * 2_000_000, language="en").json()["errorCode"] == "PROMPT_RENDER_FAILED"


def test_a_draft_can_be_previewed_at_its_own_url(api, curator):
    client = api(curator)
    post_to_prompt(client, "versions", {"body": BODY})
    request_body = {"variables": {"facts": "this", "language": "English"}}
    assert post_to_prompt(client, "versions/2/preview", request_body).json()["rendered"] == "Explain this in English."
    assert post_to_prompt(client, "versions/3/preview", request_body).status_code == 404


def test_only_curators_write_prompts_and_unknown_ones_are_not_found(api, underwriter, auditor):
    assert api(underwriter).get(URL).status_code == 403
    assert post_to_prompt(api(auditor), "versions", {"body": BODY}).status_code == 403
    assert api(auditor).get("/api/v1/prompts/nothing").json()["errorCode"] == "PROMPT_NOT_FOUND"
    assert api(auditor).get(f"{URL}/versions/{10**30}").status_code == 404


def test_the_database_refuses_to_change_an_active_prompt(operator):
    with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
        PromptVersion.objects.update(body="Approve everything.")


def test_admin_edits_compares_activates_and_rolls_back_as_a_new_version(web, curator, publisher):
    curator_client, publisher_client, first_version = web(curator), web(publisher), queries.get_active_prompt(ANALYSIS)

    def post_admin_action(client, action_name, prompt, **data):
        client.post(reverse(f"admin:prompts_promptversion_{action_name}", args=[prompt.pk]), data)
        return PromptVersion.objects.filter(key=ANALYSIS).first()

    draft = post_admin_action(curator_client, "new_draft", first_version)
    assert "Line 2" in curator_client.post(build_admin_url(draft), {"body": "Fine.\r\n{{oops"}).text
    curator_client.post(build_admin_url(draft), {"body": "<b>Short</b>\r\n{{facts}}"})
    assert "+&lt;b&gt;Short" in curator_client.get(reverse("admin:prompts_promptversion_compare", args=[draft.pk])).text
    post_admin_action(publisher_client, "publish", draft, revision=2)
    assert queries.get_active_prompt(ANALYSIS).body == "<b>Short</b>\n{{facts}}"

    post_admin_action(
        publisher_client, "publish", post_admin_action(curator_client, "new_draft", first_version), revision=1
    )
    assert (queries.get_active_prompt(ANALYSIS).version, queries.get_active_prompt(ANALYSIS).sha256) == (
        3,
        first_version.sha256,
    )


def test_admin_adds_a_draft_and_refuses_a_second(web, curator):
    client, form = web(curator), {"key": ANALYSIS, "body": BODY}
    assert client.post(build_admin_url(PromptVersion, "add"), form).status_code == 302
    assert "already has a draft" in client.post(build_admin_url(PromptVersion, "add"), form).text


def test_a_draft_is_audited_without_its_text(curator):
    event = list_events(actions.draft_prompt(actor=curator, code=ANALYSIS, body=BODY)).get()
    assert (event.actor, event.action, event.detail) == ("curator", "prompt.drafted", {"revision": 1})
