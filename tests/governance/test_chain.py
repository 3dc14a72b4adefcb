import hashlib
import json
import threading
from contextlib import closing

import psycopg
import pytest
from django.core.management import CommandError
from django.db import connection, transaction
from prometheus_client.parser import text_string_to_metric_families

from governance import audit, chain
from governance.models import AuditEvent, Seal
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_rules

INSERT_EVENT = "INSERT INTO governance_auditevent (actor, action, target_type, target_id, target, detail, trace_id)"
INSERT_FORGED_EVENT = f"{INSERT_EVENT} VALUES ('senior', 'review.recorded', '', '', '', '{{}}', '')"


def execute_without_triggers(*statements):
    with connection.cursor() as cursor:
        for sql in ("SET session_replication_role = replica", *statements, "RESET session_replication_role"):
            cursor.execute(sql)


@pytest.fixture
def evaluation(api, senior, policy, command):
    evaluation = evaluate_policy(policy)
    review = {"outcome": "APPROVED", "comment": "A sound risk."}
    assert api(senior).post(f"/api/v1/underwriting/evaluations/{evaluation.pk}/review", review).status_code == 201
    assert "intact" in command("verify_audit")
    return evaluation


@pytest.mark.parametrize(
    ("sql", "expected_message"),
    [
        ("UPDATE evaluations_evaluation SET decision = 'REJECT'", r"Evaluation [-\w]{36} .* was edited"),
        ("UPDATE evaluations_evaluation SET amount = amount + 0.01", "Evaluation .* was edited"),
        ("UPDATE evaluations_evaluation SET document = jsonb_set(document, '{evidence}', '[]')", "was edited"),
        ("UPDATE evaluations_message SET content = 'x'", "Message .* was edited"),
        ("UPDATE reviews_review SET comment = 'Unsound.'", "Review .* was edited"),
        ("UPDATE governance_auditevent SET created_at = created_at - interval '1 microsecond'", "was edited"),
        ("UPDATE knowledge_documentversion SET content = content || '.'", "DocumentVersion .* was edited"),
        ("UPDATE rules_ruleset SET definition = '{}'", "RuleSet .* was edited"),
        ("DELETE FROM reviews_review", "Review .* was removed"),
        ("DELETE FROM governance_seal WHERE position = 3", "seal number 3 was removed"),
        ("UPDATE governance_seal SET sha256 = repeat('0', 64) WHERE position = 3", "seal of .* was altered"),
        (INSERT_FORGED_EVENT, r"AuditEvent \d+ .* inserted"),
    ],
)
def test_a_superusers_change_is_detected_and_named(command, evaluation, sql, expected_message):
    execute_without_triggers(sql)
    with pytest.raises(CommandError, match=expected_message):
        command("verify_audit")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("embedded", "options"), [(True, ""), (False, "-c desk.writer=guessed")])
def test_a_row_inserted_by_another_client_is_detected_with_the_triggers_on(command, settings, embedded, options):
    settings.EMBEDDED_DATABASE = embedded
    command("verify_audit")
    with psycopg.connect(connection.connection.info.dsn, options=options) as external_connection:
        external_connection.execute(INSERT_FORGED_EVENT)
    with pytest.raises(CommandError, match="inserted from outside"):
        command("verify_audit")


def test_a_record_removed_before_it_was_sealed_is_reported(command, operator):
    audit.record_event(operator, "soon.gone")
    execute_without_triggers("DELETE FROM governance_auditevent WHERE action = 'soon.gone'")
    with pytest.raises(CommandError, match="was removed"):
        command("verify_audit")


def test_a_saved_head_verifies_as_the_chain_grows_and_detects_truncation(command, operator):
    audit.record_event(operator, "last")
    head = json.loads(command("verify_audit", "--json"))["head"]
    publish_rules(baseScore=11)  # Retiring a version alters nothing that is sealed.
    assert head not in command("verify_audit", "--head", head)

    last_event_id = AuditEvent.objects.get(action="last").pk
    execute_without_triggers(
        f"DELETE FROM governance_seal WHERE position >= {head.partition(':')[0]}",
        f"DELETE FROM governance_auditevent WHERE id >= {last_event_id}",
        "DELETE FROM rules_ruleset WHERE key = 'PROPERTY' AND version = 2",
    )
    command("verify_audit")
    with pytest.raises(CommandError, match="cut short"):
        command("verify_audit", "--head", head)


@pytest.mark.django_db(transaction=True)
def test_a_late_commit_is_sealed_and_blocks_no_other_writer(command, operator):
    written, released = threading.Event(), threading.Event()

    def record_in_slow_transaction():
        with closing(connection), transaction.atomic():
            audit.record_event(operator, "slow")
            written.set()
            released.wait(60)

    thread = threading.Thread(target=record_in_slow_transaction)
    thread.start()
    written.wait(60)
    audit.record_event(operator, "quick")
    command("verify_audit")
    released.set()
    thread.join()
    command("verify_audit")
    late, early = (AuditEvent.objects.get(action=action) for action in ("slow", "quick"))
    assert late.pk < early.pk
    late_seal, early_seal = chain.list_seals([late, early])
    assert late_seal["position"] > early_seal["position"]


def test_a_seal_can_be_recomputed_from_what_is_exported(policy):
    evaluation = evaluate_policy(policy)
    [seal] = chain.list_seals([evaluation])
    assert hashlib.sha256(chain.serialize_record(evaluation).encode()).hexdigest() == seal["sha256"]
    text = "{previous} {position} {kind} {recordId} {sha256} {byDesk:d} {sealedAt}".format(**seal)
    assert hashlib.sha256(text.encode()).hexdigest() == seal["link"] == Seal.objects.get(pk=seal["position"]).link


def test_metrics_count_each_record_once_and_contain_no_policy_number(api, senior, evaluation, model_server):
    client = api(senior)
    client.post(f"/api/v1/underwriting/evaluations/{evaluation.pk}/replays")
    client.post("/api/v1/underwriting/tasks", {"policyNo": "P-1"})
    client.get("/metrics")
    text = client.get("/metrics", HTTP_ACCEPT="application/openmetrics-text").text
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    for series in [
        ("desk_submissions_total", "SUCCEEDED"),
        ("desk_decisions_total", "APPROVE", "LOW"),
        ("desk_evaluation_duration_seconds_count",),
        ("desk_reviews_total", "APPROVED", "CONFIRMED"),
        ("desk_review_delay_seconds_bucket", "+Inf"),
        ("desk_replays_total", "APPROVE"),
        ("desk_tasks", "PENDING"),
    ]:
        assert values[series] == 1, series
    assert values["desk_model_tokens_total",] == 1000
    assert "P-1" not in text
