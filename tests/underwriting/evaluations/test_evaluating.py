import json
from decimal import Decimal

import msgspec
import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from governance.models import AuditEvent
from tests.knowledge.factories import MENU, MOTOR
from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_guideline, publish_rules
from tests.underwriting.rules.helpers import build_rule
from underwriting.evaluations.models import Evaluation, Message, Session
from underwriting.evaluations.records import EvaluationResource
from underwriting.evaluations.traces import Step

URL = "/api/v1/underwriting/evaluations"


def list_codes(items):
    return [item["code"] for item in items]


def test_a_clean_risk_is_approved_with_a_citation_and_a_full_trace(api, underwriter, guideline):
    client, policy = api(underwriter), PolicyFactory()
    response = client.post(URL, {"policyNo": policy.policy_no})
    result = response.json()
    assert (response.status_code, result["decision"], result["riskLevel"], result["riskScore"]) == (
        201,
        "APPROVE",
        "LOW",
        10,
    )
    assert result["evidence"][0]["documentId"] == "GUIDE-1"
    assert "No language model" in result["summary"]
    assert [(trace["step"], trace["status"]) for trace in result["stepTraces"]] == [
        (step, "SUCCESS") for step in Step.values
    ]
    assert [trace["status"] for trace in result["toolTraces"]] == ["SUCCESS"] * 6
    assert [check["status"] for check in result["checks"]] == ["PASSED"] * 5
    assert result["modelResponse"]["prompt"]["code"] == "underwriting-analysis"
    assert set(result) == {field.encode_name for field in msgspec.structs.fields(EvaluationResource)}
    assert client.get(response["Location"]).json() == client.get(URL).json()[0] == result


@pytest.mark.parametrize("text", [None, MENU, MOTOR])
def test_nothing_is_approved_without_a_relevant_guideline(operator, text):
    if text:
        publish_guideline(content=text, title="Guide")
    result = evaluate_policy(PolicyFactory(), question="What about the menu, and cars?").document
    assert (result["decision"], result["evidence"], list_codes(result["floors"])) == (
        "MANUAL_REVIEW",
        [],
        ["NO_EVIDENCE"],
    )


def test_the_governing_guideline_is_always_cited(operator):
    publish_guideline("ODD-1", MENU, "Menu")
    publish_rules(guideline="ODD-1")
    result = evaluate_policy(PolicyFactory()).document
    assert (result["decision"], [passage["documentId"] for passage in result["evidence"]]) == ("APPROVE", ["ODD-1"])


def test_evidence_is_retrieved_for_the_rule_hits(guideline):
    result = evaluate_policy(PolicyFactory(disaster__rainstorm="RED")).document
    [passage] = [candidate for candidate in result["evidence"] if candidate["supports"] == ["RED_RAINSTORM"]]
    assert "stock is raised" in passage["excerpt"]
    assert "See GUIDE-1 v1" in result["reasons"][0]


def test_a_product_without_rules_is_referred(operator):
    publish_guideline(product_code="MARINE")
    result = evaluate_policy(PolicyFactory(policy__productCode="MARINE")).document
    assert (result["decision"], result["ruleSet"], list_codes(result["floors"])) == (
        "MANUAL_REVIEW",
        None,
        ["NO_RULE_SET"],
    )


def test_a_source_with_no_record_leaves_its_facts_unknown_and_named(guideline):
    result = evaluate_policy(PolicyFactory(survey=None)).document
    assert (result["decision"], result["riskScore"], result["degradations"]) == ("MANUAL_REVIEW", 10, [])
    assert "survey.drainageRemediationCompleted" in result["missingFacts"]
    assert "at least 10" in result["summary"]
    assert result["worstCaseScore"] > 10


def test_a_failed_hazard_source_degrades_and_refers(guideline, simulate_outage):
    simulate_outage("GET_DISASTER_RISK")
    result = evaluate_policy(PolicyFactory()).document
    [degradation] = result["degradations"]
    assert (degradation["toolName"], degradation["decisionFloor"]) == ("GET_DISASTER_RISK", "MANUAL_REVIEW")
    assert (result["decision"], result["stepTraces"][1]["status"]) == ("MANUAL_REVIEW", "DEGRADED")
    assert "disaster.flood" in result["missingFacts"]


def test_any_other_failed_source_stops_the_run_which_is_stored_with_its_trace(
    api, underwriter, guideline, simulate_outage
):
    simulate_outage("GET_QUOTATION")
    client = api(underwriter)
    response = client.post(URL, {"policyNo": PolicyFactory().policy_no})
    assert (response.status_code, response.json()["errorCode"]) == (503, "CRITICAL_TOOL_UNAVAILABLE")
    stored_evaluation = client.get(f"{URL}/{response.json()['evaluationId']}").json()
    assert (stored_evaluation["status"], stored_evaluation["decision"]) == ("FAILED", None)
    assert [trace["status"] for trace in stored_evaluation["stepTraces"]] == ["SUCCESS", "FAILED", "SUCCESS"]
    assert client.get(URL).json() == []


def test_the_evaluation_its_messages_and_its_audit_row_commit_together(guideline):
    def count_stored_rows():
        audit_events = AuditEvent.objects.filter(action="evaluation.recorded")
        return [queryset.count() for queryset in (Evaluation.objects, Session.objects, Message.objects, audit_events)]

    with pytest.raises(ZeroDivisionError):
        evaluate_policy(PolicyFactory(), on_commit=lambda evaluation: 1 / 0)
    assert count_stored_rows() == [0, 0, 0, 0]
    evaluate_policy(PolicyFactory())
    assert count_stored_rows() == [1, 1, 2, 1]


@pytest.mark.parametrize("sql", ["UPDATE {} SET decision = 'APPROVE'", "DELETE FROM {}"])
def test_the_database_refuses_to_alter_an_evaluation(operator, sql):
    evaluate_policy(PolicyFactory())
    with pytest.raises(DatabaseError, match="pgtrigger"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(sql.format("evaluations_evaluation"))


def test_other_teams_policies_and_other_peoples_sessions_are_not_found(api, make_user, underwriter):
    policy, other_team_client = PolicyFactory(team="north"), api(make_user(teams=["south"]))
    evaluation = evaluate_policy(policy, underwriter)
    assert other_team_client.post(URL, {"policyNo": policy.policy_no}).json()["errorCode"] == "POLICY_NOT_FOUND"
    assert other_team_client.get(f"{URL}/{evaluation.id}").json()["errorCode"] == "EVALUATION_NOT_FOUND"
    assert other_team_client.get(URL).json() == []
    request = {"policyNo": policy.policy_no, "sessionId": evaluation.session_id}
    assert api(make_user()).post(URL, request).json()["errorCode"] == "SESSION_NOT_FOUND"
    assert api(underwriter).post(URL, request).json()["sessionId"] == str(evaluation.session_id)


def test_an_auditor_reads_the_question_without_its_contact_details(api, auditor):
    evaluation = evaluate_policy(PolicyFactory(), question="Call the broker on +44 20 7946 0958?")
    assert "7946" not in api(auditor).get(f"{URL}/{evaluation.id}").text


def test_an_auditor_reads_the_locations_that_hit_without_their_contact_details(api, auditor):
    publish_rules(rules=[build_rule("location.totalValue > 1", scope="location")])
    evaluation = evaluate_policy(
        PolicyFactory(locations=[{"number": "1", "name": "Mill, wu@example.com", "buildingValue": 100}])
    )
    [hit] = api(auditor).get(f"{URL}/{evaluation.id}").json()["ruleHits"]
    assert hit["locations"] == ["1 Mill, [e-mail]"]


@pytest.mark.parametrize(
    ("changes", "check", "status", "decision"),
    [
        ({"quotation__premium": 600}, "TERMS", "BLOCKED", "MANUAL_REVIEW"),
        ({"quotation__premium": 6500}, "TERMS", "ADVISORY", "APPROVE"),
        ({"quotation__deductible": 5_000_000}, "TERMS", "BLOCKED", "MANUAL_REVIEW"),
        (
            {"quotation__premium": Decimal("2991.78"), "policy__endDate": get_relative_date(196)},
            "TERMS",
            "PASSED",
            "APPROVE",
        ),
        ({"disaster__earthquake": "EXTREME"}, "RISK", "BLOCKED", "MANUAL_REVIEW"),
        ({"disaster__flood": "HIGH"}, "RISK", "ADVISORY", "APPROVE"),
        ({"history__priorDecisions": ["Declined in 2025"]}, "RISK", "BLOCKED", "MANUAL_REVIEW"),
    ],
)
def test_a_blocking_finding_refers_and_an_advisory_one_changes_nothing(guideline, changes, check, status, decision):
    result = evaluate_policy(PolicyFactory(**changes)).document
    statuses = {check_result["name"]: check_result["status"] for check_result in result["checks"]}
    assert (statuses[check], result["decision"], result["riskScore"]) == (status, decision, 10)


def test_a_rule_set_that_cites_an_unpublished_guideline_refers(guideline):
    publish_rules(guideline="GONE-1")
    result = evaluate_policy(PolicyFactory()).document
    assert (result["decision"], list_codes(result["floors"])) == ("MANUAL_REVIEW", ["GUIDELINE_NOT_PUBLISHED"])


def test_a_check_that_cannot_run_refers(guideline, monkeypatch):
    from underwriting.evaluations.checks import CHECKS

    monkeypatch.setitem(CHECKS, "TERMS", lambda case: 1 / 0)
    result = evaluate_policy(PolicyFactory()).document
    assert (result["decision"], result["stepTraces"][3]["status"]) == ("MANUAL_REVIEW", "DEGRADED")


def test_tools_return_a_trace_and_distinguish_no_record_from_failure(api, underwriter, simulate_outage):
    client, request = api(underwriter), {"policyNo": PolicyFactory(survey=None).policy_no}
    assert len(client.get("/api/v1/tools").json()) == 6

    def invoke_tool(name):
        return client.post(f"/api/v1/tools/{name}/invoke", request)

    assert invoke_tool("GET_QUOTATION").json()["result"]["sumInsured"] == 5_000_000
    assert invoke_tool("VALIDATE_RULES").json()["result"]["decision"] == "MANUAL_REVIEW"
    survey = invoke_tool("GET_SURVEY_REPORT").json()
    assert (survey["result"], survey["trace"]["status"], survey["trace"]["outcome"]) == (None, "SUCCESS", "NO_RECORD")
    assert invoke_tool("GET_WEATHER").status_code == 404
    simulate_outage("GET_SURVEY_REPORT")
    assert invoke_tool("GET_SURVEY_REPORT").status_code == 503


def test_evaluating_all_says_how_many_policies_were_left_out(operator, capsys):
    PolicyFactory(status="BOUND")
    call_command("evaluate", "--all", "--json")
    output = capsys.readouterr()
    assert output.out == ""
    assert "not open: 1." in output.err


def test_the_command_prints_one_evaluation_per_line_and_names_an_unknown_policy(command, guideline):
    policy_numbers = [PolicyFactory().policy_no for _ in range(2)]
    assert [
        json.loads(line)["policyNo"] for line in command("evaluate", "--all", "--json").splitlines()
    ] == policy_numbers
    with pytest.raises(CommandError, match="NOPE"):
        command("evaluate", policy_numbers[0], "NOPE")
    assert Evaluation.objects.count() == 2


def test_a_real_schedule_is_referred_with_its_value_and_its_missing_facts(command, shared_data):
    wording_path = shared_data / "guidelines/nfip-sfip-general-property.txt"
    command("ingest", wording_path, "--product", "PROPERTY", "--type", "PRODUCT_CLAUSE", "--publish")
    command("import_book", shared_data / "oed/SourceLocOEDPiWind10.csv")
    output = command("evaluate", "A11111")
    for expected in (
        "MANUAL_REVIEW",
        "10 locations",
        "GBP 3,400,000",
        "survey.fireProtectionStatus",
        wording_path.stem,
    ):
        assert expected in output
