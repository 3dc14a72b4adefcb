import csv
import io
import json

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from common.errors import Unavailable
from governance import jobs, lifecycle
from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from tests.underwriting.rules.helpers import build_rule, build_ruleset
from underwriting import facts
from underwriting.backtests import actions
from underwriting.book.actions import save_rates
from underwriting.evaluations.models import Backtest, BacktestRow, Evaluation
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.rules import files
from underwriting.rules.actions import draft_ruleset, edit_ruleset, publish_ruleset
from underwriting.rules.queries import get_published_ruleset

BACKTESTS_URL = "/api/v1/rulesets/PROPERTY/versions/2/backtests"
CANDIDATE = build_ruleset(
    build_rule("quotation.sumInsured >= 4000000 && quotation.sumInsured < 10000000", "MIDDLE", scoreImpact=20),
    build_rule('disaster.flood >= "RED"', "SEVERE_FLOOD", decision="REJECT", scoreImpact=60),
    build_rule('policy.occupancy == "MINE"', "MINES"),
)


@pytest.fixture
def book(operator):
    def create_policy(policy_no, sum_insured, premium, team="north", **changes):
        quotation = {"sumInsured": sum_insured, "premium": premium, "deductible": 1000}
        return PolicyFactory(policy__policyNo=policy_no, quotation=quotation, team=team, **changes)

    one_claim = {"claimCountThreeYears": 1, "paidLossThreeYears": 6000}
    return {
        policy.policy_no: policy
        for policy in (
            create_policy("STAYS", 1_000_000, 1000),
            create_policy("TIGHTER-1", 5_000_000, 6000, history=one_claim, policy__insuredName="=Quay & <Sons>"),
            create_policy("TIGHTER-2", 5_000_000, 4000, team="south"),
            create_policy("LOOSER", 20_000_000, None),
            create_policy("FLOODED", 1_000_000, 2000, disaster__flood="RED"),
            create_policy("UNRATED", 1_000_000, 500, disaster__flood="UNKNOWN"),
            create_policy("OTHER-PRODUCT", 5_000_000, 1, policy__productCode="MARINE"),
        )
    }


@pytest.fixture
def draft(curator):
    return draft_ruleset(actor=curator, definition=CANDIDATE)


def get_decision_changes(result):
    return {(cell["before"], cell["after"]): cell for cell in result["matrix"] if cell["before"] != cell["after"]}


def list_policy_numbers(client, result, query=""):
    return [row["policyNo"] for row in client.get(f"{BACKTESTS_URL}/{result['id']}/policies?{query}").json()]


def test_a_back_test_reports_decision_changes_and_writes_no_evaluation(api, curator, book, draft):
    response = api(curator).post(BACKTESTS_URL)
    result = response.json()

    assert (response.status_code, result["status"], result["policies"], result["changed"]) == (201, "SUCCEEDED", 6, 4)
    assert result["decisionsBefore"] == {"APPROVE": 3, "MANUAL_REVIEW": 3, "REJECT": 0}
    assert result["decisions"] == {"APPROVE": 2, "MANUAL_REVIEW": 3, "REJECT": 1}
    tighter, looser = (
        get_decision_changes(result)["APPROVE", "MANUAL_REVIEW"],
        get_decision_changes(result)["MANUAL_REVIEW", "APPROVE"],
    )
    assert (tighter["policies"], tighter["premium"], tighter["lossRatio"]) == (2, 10_000, 0.2)
    assert (looser["policies"], looser["withoutPremium"], looser["lossRatio"]) == (1, 1, None)
    counts = {
        rule_summary["code"]: (rule_summary["hitsBefore"], rule_summary["hits"], rule_summary["undetermined"])
        for rule_summary in result["rules"]
    }
    assert counts["MIDDLE"] == (None, 2, 0)
    assert counts["SEVERE_FLOOD"] == (1, 1, 1)
    assert counts["HIGH_SUM_INSURED"] == (1, None, None)
    assert result["neverFired"] == ["MINES"]
    assert api(curator).get(response["Location"]).json() == result
    assert not Evaluation.objects.exists()
    assert get_published_ruleset("PROPERTY").version == 1


@pytest.mark.parametrize("currency", ["USD", "EUR"])
def test_each_row_is_what_an_evaluation_of_that_policy_would_get(operator, book, currency):
    save_rates(
        actor=operator,
        rows=[{"from_currency": "USD", "to_currency": "EUR", "rate": "0.3", "rate_date": get_relative_date(-1)}],
    )
    for year in (1900, 2000, None):
        PolicyFactory(locations=[{"buildingValue": 9, "yearBuilt": 2010}, {"buildingValue": 9, "yearBuilt": year}])
    old_building_rule = build_rule(
        "location.yearBuilt < 1950", "OLD", scope="location", decision="REJECT", scoreImpact=7
    )
    backtest = actions.run_backtest_in_process(
        actor=operator, definition=build_ruleset(*CANDIDATE["rules"], old_building_rule, currency=currency)
    )

    def evaluate_directly(compiled_rules, policy, currency):
        snapshot = gather_facts(policy, currency)
        result = compiled_rules.run(snapshot.facts, lambda: facts.load_locations(snapshot.schedule_sha256))
        return result.decision, result.score, len(result.hits)

    assert backtest.summary["policies"] == 9
    for row in backtest.rows.all():
        assert (row.after, row.score_after, len(row.hits)) == evaluate_directly(
            backtest.candidate, row.policy, currency
        )
        assert (row.before, row.score_before, len(row.hits_before)) == evaluate_directly(
            backtest.baseline.compiled, row.policy, "USD"
        )


def test_agreement_counts_only_policies_that_a_person_decided(api, curator, book, draft, monkeypatch):
    outcomes = {"STAYS": "APPROVED", "FLOODED": "APPROVED_WITH_CHANGES", "TIGHTER-1": "REJECTED"}
    outcomes_by_policy_id = {book[policy_no].pk: outcome for policy_no, outcome in outcomes.items()}
    monkeypatch.setattr(get_review_backend(), "get_human_decisions", lambda policy_ids: outcomes_by_policy_id)
    result = api(curator).post(BACKTESTS_URL).json()
    assert result["agreement"]["after"] == {"decided": 3, "agreed": 1, "referred": 1, "disagreed": 1}
    assert list_policy_numbers(api(curator), result, "disagreed=true") == ["FLOODED"]


def test_the_drill_down_filters_by_decision_change_and_by_rule(api, curator, book, draft):
    client = api(curator)
    result = client.post(BACKTESTS_URL).json()
    assert list_policy_numbers(client, result, "before=APPROVE&after=MANUAL_REVIEW") == ["TIGHTER-1", "TIGHTER-2"]
    assert list_policy_numbers(client, result, "changed=true") == ["TIGHTER-1", "TIGHTER-2", "LOOSER", "FLOODED"]
    assert list_policy_numbers(client, result, "hit=SEVERE_FLOOD") == ["FLOODED"]
    assert list_policy_numbers(client, result, "undetermined=SEVERE_FLOOD") == ["UNRATED"]
    assert list_policy_numbers(client, result, "hit=NONESUCH") == []


def test_the_export_includes_policy_details_only_for_users_who_may_read_policies(api, curator, auditor, book, draft):
    export_url = f"{api(curator).post(BACKTESTS_URL)['Location']}/export?hit=MIDDLE"

    def get_first_row(user):
        text = api(user).get(export_url, HTTP_ACCEPT="text/csv").getvalue().decode("utf-8-sig")
        return next(csv.DictReader(io.StringIO(text)))

    assert get_first_row(auditor).items() >= {"insuredName": "'=Quay & <Sons>", "premium": "6000.00"}.items()
    assert get_first_row(curator).items() >= {"policyNo": "TIGHTER-1", "scoreAfter": "30", "hits": "MIDDLE"}.items()
    assert get_first_row(curator).keys().isdisjoint({"insuredName", "premium", "losses"})


def test_an_auditor_gets_no_contact_details_from_the_insureds_name(api, curator, auditor, draft):
    PolicyFactory(policy__insuredName="Wu Mills, wu@example.com")
    result = api(curator).post(BACKTESTS_URL).json()
    [row] = api(auditor).get(f"{BACKTESTS_URL}/{result['id']}/policies").json()
    assert row["insuredName"] == "Wu Mills, [e-mail]"


def test_a_back_test_covers_and_is_shown_within_the_actors_teams(api, web, curator, make_user, book, draft):
    south_curator = make_user("curator", teams=["south"])
    all_teams_response = api(curator).post(BACKTESTS_URL)
    assert api(south_curator).get(all_teams_response["Location"]).status_code == 404
    assert web(south_curator).get(build_admin_url(Backtest.objects.get())).status_code == 404
    assert "more teams than you may see" in web(south_curator).get(build_admin_url(draft, "publish")).text

    south_result = api(south_curator).post(BACKTESTS_URL).json()
    assert (south_result["policies"], list_policy_numbers(api(south_curator), south_result)) == (1, ["TIGHTER-2"])
    assert [backtest["id"] for backtest in api(south_curator).get(BACKTESTS_URL).json()] == [south_result["id"]]
    assert api(make_user("underwriter")).post(BACKTESTS_URL).status_code == 403


def test_a_large_book_is_split_into_jobs_and_gives_the_same_result(api, web, curator, book, draft, monkeypatch):
    client = api(curator)
    synchronous_result = client.post(BACKTESTS_URL).json()
    monkeypatch.setattr(actions, "PART_SIZE", 2)
    start_response = client.post(BACKTESTS_URL)
    assert (start_response.status_code, start_response.json()["status"]) == (202, "RUNNING")
    assert "0 of 3 parts" in web(curator).get(build_admin_url(Backtest.objects.first())).text

    assert jobs.run_due_jobs() == 3

    background_result = client.get(start_response["Location"]).json()
    assert {name for name in synchronous_result if background_result[name] != synchronous_result[name]} == {
        "id",
        "createdAt",
        "finishedAt",
    }


def test_a_part_that_fails_fails_the_back_test_visibly(api, curator, book, draft, monkeypatch):
    def raise_unavailable(policy_ids):
        raise Unavailable("DOWN", "Reviews cannot be read.")

    monkeypatch.setattr(actions, "PART_SIZE", 4)
    monkeypatch.setattr(get_review_backend(), "get_human_decisions", raise_unavailable)
    backtest_url = api(curator).post(BACKTESTS_URL)["Location"]
    jobs.run_due_jobs()
    result = api(curator).get(backtest_url).json()
    assert (result["status"], result["failure"]["errorCode"], "policies" in result) == ("FAILED", "DOWN", False)


def test_the_publisher_sees_that_exact_drafts_back_test_or_that_there_is_none(web, curator, publisher, book, draft):
    def get_publish_page():
        return web(publisher).get(build_admin_url(draft, "publish")).text

    assert "There is no back-test" in get_publish_page()
    report = web(curator).post(build_admin_url(draft, "backtest"), follow=True)
    assert "Never fires" in report.text
    assert "4 of 6 decisions change" in get_publish_page()
    edit_ruleset(actor=curator, ruleset=draft, definition=CANDIDATE | {"baseScore": 11})
    assert "There is no back-test" in get_publish_page()


def test_a_back_test_warns_when_its_baseline_is_no_longer_published(web, curator, book, draft):
    backtest = actions.start_backtest(actor=curator, ruleset=draft)
    assert "Run it again" not in web(curator).get(build_admin_url(backtest)).text
    lifecycle.retire_version(get_published_ruleset("PROPERTY"), actor=curator)
    assert "Run it again" in web(curator).get(build_admin_url(backtest)).text


def test_the_drill_down_page_escapes_html_and_has_a_constant_query_count(web, curator, auditor, book, draft):
    drill_down_url = build_admin_url(actions.start_backtest(actor=curator, ruleset=draft), "policies")
    client, query_counts = web(auditor), []
    for query in ("", "?hit=SEVERE_FLOOD", "?changed=true"):
        with CaptureQueriesContext(connection) as queries:
            page = client.get(drill_down_url + query).text
        query_counts.append(len(queries))
    assert query_counts[1] == query_counts[2]
    assert "Quay &amp; &lt;Sons&gt;" in page
    assert "Quay" not in web(curator).get(drill_down_url).text


def test_the_command_tests_a_file(command, book, tmp_path):
    file = tmp_path / "rules.yaml"
    file.write_text(files.dump_yaml(CANDIDATE))
    result = json.loads(command("backtest", file, "--json"))
    assert (result["policies"], result["changed"], result["decisions"]["REJECT"]) == (6, 4, 1)
    assert "APPROVE → MANUAL_REVIEW: 2, with premium USD 10,000 and loss ratio 20.0%" in command("backtest", file)

    file.write_text(files.dump_yaml(build_ruleset(build_rule("quotation.premum > 1"))))
    with pytest.raises(CommandError, match=r"RULE: At character 1: .* Did you mean quotation\.premium"):
        command("backtest", file)


def test_a_product_without_rules_was_all_referred_and_one_without_policies_is_empty(operator, book):
    marine = actions.run_backtest_in_process(actor=operator, definition=build_ruleset(productCode="MARINE")).summary
    assert (marine["decisionsBefore"]["MANUAL_REVIEW"], marine["decisions"]["APPROVE"]) == (1, 1)
    assert (
        actions.run_backtest_in_process(actor=operator, definition=build_ruleset(productCode="AVIATION")).summary[
            "policies"
        ]
        == 0
    )


def test_old_back_tests_are_pruned_except_those_of_published_rule_sets(operator, book, draft, monkeypatch):
    monkeypatch.setattr(actions, "RETAINED_BACKTESTS", 1)
    published_backtest = actions.start_backtest(actor=operator, ruleset=draft)
    publish_ruleset(actor=operator, ruleset=draft)
    *_, latest_backtest = (
        actions.run_backtest_in_process(actor=operator, definition=build_ruleset(baseScore=score)) for score in range(3)
    )
    assert list(Backtest.objects.all()) == [latest_backtest, published_backtest]
    assert BacktestRow.objects.count() == 12
