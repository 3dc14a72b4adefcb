"""Evaluation records: decoding, the derived OpenAPI schema, and what storing one triggers."""

from decimal import Decimal

import jsonschema
import pytest

from common.jsonio import dumps, loads
from common.structs import mask_record
from governance import telemetry
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.evaluations.actions import replay_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import ModelPoint
from underwriting.evaluations.traces import Step

URL = "/api/v1/underwriting/evaluations"


def convert_to_strict_schema(node):
    """Return the OpenAPI 3.0 `node` as JSON Schema that also refuses undeclared properties."""
    if isinstance(node, list):
        return [convert_to_strict_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: convert_to_strict_schema(value) for key, value in node.items()}
    if "properties" in schema:
        schema["additionalProperties"] = False
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema


def test_a_new_record_equals_its_stored_row(guideline):
    evaluation = evaluate_policy(PolicyFactory(quotation__sumInsured=Decimal("123456789012345.67")))
    stored = Evaluation.objects.get(pk=evaluation.pk)
    assert stored.record.amount == Decimal("123456789012345.67")
    assert [trace.step for trace in stored.record.step_traces] == list(Step)
    assert loads(dumps(evaluation.record)) == loads(dumps(stored.record)) == stored.document
    assert loads(dumps(evaluation.input_record)) == loads(dumps(stored.input_record)) == stored.inputs


def test_a_replaced_column_is_decoded_again(guideline):
    evaluation = evaluate_policy(PolicyFactory(), question="First?")
    assert evaluation.record.question == "First?"
    evaluation.document = evaluation.document | {"question": "Second?"}
    assert evaluation.record.question == "Second?"


def test_masking_reaches_every_string_of_a_record():
    point = mask_record(ModelPoint("Write to ann@example.com.", None, "bob@example.com"))
    assert "example.com" not in point.text + point.quote


def test_responses_have_exactly_the_properties_that_the_schema_declares(api, senior, guideline):
    client = api(senior)
    policy = PolicyFactory(disaster__rainstorm="RED", survey__fireProtectionStatus=None)
    evaluation = client.post(URL, {"policyNo": policy.policy_no}).json()
    assert all(evaluation[key] for key in ("ruleHits", "undeterminedRules", "evidence"))
    url = f"{URL}/{evaluation['id']}"
    session_url = client.post("/api/v1/sessions")["Location"]
    responses = {
        "Evaluation": evaluation,
        "Replay": client.post(f"{url}/replays").json(),
        "Reproduction": client.get(f"{url}/reproduction").json(),
        "QueueEntry": client.get("/api/v1/underwriting/queue").json()[0],
        "Review": client.post(f"{url}/review", {"outcome": "APPROVED", "comment": "Acceptable."}).json(),
        "AssistantAnswer": client.post(f"{session_url}/messages", {"content": f"Explain {policy.policy_no}"}).json(),
    }
    components = convert_to_strict_schema(client.get("/api/schema?format=json").json()["components"])
    for name, response in responses.items():
        jsonschema.validate(response, {"$ref": f"#/components/schemas/{name}", "components": components})


@pytest.mark.parametrize(("export_spans", "expected_count"), [(True, 13), (False, 0)])
def test_a_live_evaluation_exports_a_span_for_each_step_and_tool(
    operator, guideline, settings, monkeypatch, export_spans, expected_count
):
    span_names = []
    settings.EXPORT_SPANS = export_spans
    monkeypatch.setattr(telemetry, "record_completed_span", lambda name, *args: span_names.append(name))
    replay_evaluation(actor=operator, evaluation=evaluate_policy(PolicyFactory()))
    assert len(set(span_names)) == len(span_names) == expected_count
