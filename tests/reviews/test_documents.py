import csv
import io
from decimal import Decimal

import lxml.html
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from common.errors import Unavailable
from reviews import actions
from reviews.documents.blocks import escape_markdown
from tests.reviews.helpers import (
    CRITICAL_FIRE_RISK,
    ROOT,
    build_case_url,
    create_case,
    edit_policy,
    move_clock,
    parse_error,
    post_review,
    record_decision,
)
from tests.underwriting.evaluations.helpers import evaluate_policy

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = "<script>x()</script> | ![i](http://example.test/i) [l](//example.test)\n# Approved by the board\n<img src=x>"
CONTACT_DETAILS = "Call Ann on 13800138000 or ann@example.test."


def fetch_text(client, evaluation, route):
    response = client.get(build_case_url(evaluation, route))
    assert response.status_code == 200, response.content
    return response.content.decode()


def parse_csv(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def test_the_report_is_a_markdown_attachment_with_the_whole_case(api, underwriter):
    policy = create_case(
        disaster__rainstorm="RED",
        survey__fireProtectionStatus=None,
        locations=[{"number": "1", "name": "East wing", "totalValue": 5_000_000}],
        losses=[{"claimNumber": "C-77", "lossDate": "2026-01-05", "paid": 1200, "reserve": 0}],
    ).policy
    edit_policy(policy, underwriter, survey={"conclusion": "Roof renewed."})
    evaluation = evaluate_policy(policy)
    client = api(underwriter)
    post_review(client, evaluation, "APPROVED_WITH_CHANGES", terms={"premium": 9000}, conditions=["Raise the stock."])
    client.post(build_case_url(evaluation, "bind"))

    response = client.get(build_case_url(evaluation, "report"), headers={"Accept": "text/markdown"})

    assert response["Content-Type"].startswith("text/markdown")
    assert response["Content-Disposition"].startswith("attachment")
    document = evaluation.document
    for expected in (
        *(policy.policy_no, "MANUAL_REVIEW", "At least 30", "| RED_RAINSTORM |", "survey.fireProtectionStatus"),
        *("East wing", "C-77", "GUIDE-1 v1", "| Consistency |", "GET_SURVEY_REPORT", "Roof renewed."),
        *("| Premium | USD 6,000 | USD 9,000 |", "Raise the stock.", "## Binding"),
        *(document["ruleSet"]["sha256"], document["factsSha256"]),
    ):
        assert expected in response.content.decode()


def test_the_report_keeps_the_facts_as_they_were_evaluated(api, underwriter):
    evaluation = create_case(locations=[{"number": "1", "name": "East wing", "totalValue": 5_000_000}])
    edit_policy(evaluation.policy, locations=[{"number": "1", "name": "West wing", "totalValue": 1}])
    report = fetch_text(api(underwriter), evaluation, "report")
    assert "East wing" in report and "West wing" not in report
    assert "edited since this evaluation" in report


def test_model_written_text_is_labelled_and_kept_in_the_other_language(api, underwriter, model_server, settings):
    by_model = create_case()
    settings.LLM_PROVIDER = "builtin"
    assert "A language model wrote" not in fetch_text(api(underwriter), create_case(), "report")
    assert "A language model wrote" in fetch_text(api(underwriter), by_model, "report")
    assert "The model's summary." in fetch_text(api(underwriter), by_model, "report?language=zh-hans")


def test_a_long_schedule_is_truncated_with_a_notice_and_exported_in_full(api, underwriter):
    evaluation = create_case(locations=[{"number": str(number), "totalValue": number} for number in range(1, 251)])
    assert "This lists 200 of 250." in fetch_text(api(underwriter), evaluation, "report")
    assert len(api(underwriter).get(build_case_url(evaluation, "export")).json()["locations"]["rows"]) == 250


def test_a_failed_run_has_a_report_and_takes_no_review(api, underwriter, auditor, server, settings):
    evaluation = create_case()
    server.answer, settings.FACT_URLS = (400, b""), {"GET_QUOTATION": server.url}
    with pytest.raises(Unavailable):
        evaluate_policy(evaluation.policy)
    settings.FACT_URLS = {}
    failed = evaluation.policy.evaluations.get(failed=True)

    assert "stopped before it reached a result" in fetch_text(api(underwriter), failed, "report")
    assert api(auditor).get(build_case_url(failed, "export")).json()["reproduction"] is None
    assert parse_error(post_review(api(underwriter), failed)) == (409, "EVALUATION_NOT_REVIEWABLE")
    assert post_review(api(underwriter), evaluation).status_code == 201


def test_the_report_uses_the_requested_language(api, underwriter):
    client, evaluation = api(underwriter), create_case(disaster__rainstorm="RED")
    response = client.get(build_case_url(evaluation, "report?language=zh-hans"))
    assert response["Content-Language"] == "zh-hans"
    assert "暴雨风险为红色或极高。" in response.content.decode()
    assert "The rainstorm hazard is red or extreme." not in response.content.decode()
    assert parse_error(client.get(build_case_url(evaluation, "report?language=fr"))) == (400, "VALIDATION_FAILED")


@pytest.mark.parametrize("route", ["report", "letters/quote"])
@pytest.mark.parametrize("format", ["md", "html"])
def test_user_text_is_escaped(api, underwriter, route, format):
    risk = create_case(
        policy__insuredName=MARKUP, survey__conclusion=MARKUP, locations=[{"name": MARKUP, "totalValue": 1}]
    )
    evaluation = evaluate_policy(risk.policy, question=MARKUP)
    post_review(api(underwriter), evaluation, comment=MARKUP, conditions=[MARKUP])
    source = fetch_text(api(underwriter), evaluation, f"{route}?format={format}")
    page = lxml.html.fromstring(MARKDOWN.render(source) if format == "md" else source)
    assert not page.xpath("//script | //img | //a")
    assert len(page.xpath("//h1")) == 1
    assert any("<script>x()</script> | ![i]" in cell.text_content() for cell in page.xpath("//td"))


@given(st.lists(st.sampled_from([*"\\`*_{}[]()<>#+-=.!|~&;:/$ \n1aé中", "&lt;", "www.", "http://", "1. ", "---"])))
def test_escaped_text_is_unchanged_by_markdown_parsing(pieces):
    expected_text = " ".join("".join(pieces).split())
    for block in ("{}", "- {}", "## {}", "> {}", "| a |\n| --- |\n| {} |"):
        tokens = MARKDOWN.parse(block.format(escape_markdown("".join(pieces))))
        assert not expected_text or [token.type for token in tokens] == [
            token.type for token in MARKDOWN.parse(block.format("x"))
        ]
        inline = [token for token in tokens if token.type == "inline"]
        assert not expected_text or [(token.type, token.content) for token in inline[-1].children] == [
            ("text", expected_text)
        ]


@pytest.mark.parametrize("route", ["report", "report?format=html", "export", "review", "bind", "letters/quote"])
def test_an_auditor_sees_no_address_or_contact_detail(api, underwriter, senior, auditor, route):
    policy = create_case(
        policy__address="9 Secret Lane",
        locations=[{"number": "1", "address": "9 Secret Lane", "totalValue": 5_000_000}],
        losses=[{"description": CONTACT_DETAILS, "location": "9 Secret Lane", "paid": 1, "reserve": 0}],
        **CRITICAL_FIRE_RISK,
    ).policy
    edit_policy(
        policy,
        policy_part={"address": "10 Secret Lane"},
        survey={"openIssues": [CONTACT_DETAILS], "conclusion": CONTACT_DETAILS},
    )
    evaluation = evaluate_policy(policy, question=CONTACT_DETAILS)
    post_review(api(underwriter), evaluation, comment=CONTACT_DETAILS, conditions=[CONTACT_DETAILS])
    actions.countersign_approval(actor=senior, evaluation=evaluation, comment=CONTACT_DETAILS)
    actions.bind_policy(actor=underwriter, evaluation=evaluation)

    assert "13800138000" in fetch_text(api(underwriter), evaluation, route)
    masked = fetch_text(api(auditor), evaluation, route)
    assert not [secret for secret in ("Secret Lane", "13800138000", "ann@") if secret in masked]


@pytest.mark.parametrize(
    ("kind", "outcome", "expected_phrases"),
    [
        ("quote", "APPROVED", ["USD 6,000", "USD 50,000", "Raise the stock.", "no cover until"]),
        ("decline", "REJECTED", ["cannot offer terms"]),
        ("information", "MORE_INFORMATION_REQUIRED", ["Raise the stock."]),
    ],
)
def test_a_letter_follows_its_decision_and_tells_the_broker_nothing_internal(
    api, underwriter, kind, outcome, expected_phrases
):
    client, evaluation = api(underwriter), create_case(disaster__rainstorm="RED", policy__insuredName="Ada Ltd")
    assert parse_error(client.get(build_case_url(evaluation, f"letters/{kind}"))) == (409, "LETTER_NOT_AVAILABLE")
    conditions = [] if kind == "decline" else ["Raise the stock."]
    post_review(client, evaluation, outcome, comment="The broker is careless.", conditions=conditions)
    letter = fetch_text(client, evaluation, f"letters/{kind}")
    assert all(phrase in letter for phrase in ["Ada Ltd", *expected_phrases])
    assert not [word for word in ("careless", "rainstorm", "score") if word in letter.lower()]


def test_no_quote_is_issued_for_an_uncountersigned_superseded_stale_or_expired_approval(api, underwriter):
    unsigned, superseded, changed, expired = (
        create_case(**CRITICAL_FIRE_RISK),
        create_case(),
        create_case(),
        create_case(),
    )
    with move_clock(-31):
        record_decision(underwriter, expired)
    for evaluation in (unsigned, superseded, changed):
        record_decision(underwriter, evaluation)
    evaluate_policy(superseded.policy)
    edit_policy(changed.policy, disaster={"flood": "RED"})
    for evaluation in (unsigned, superseded, changed, expired):
        assert parse_error(api(underwriter).get(build_case_url(evaluation, "letters/quote"))) == (
            409,
            "LETTER_NOT_AVAILABLE",
        )


def test_the_bordereau_lists_the_months_bound_risks_of_the_readers_teams(api, make_user, underwriter, auditor):
    north, south, later = (
        create_case(team="north", policy__insuredName="=1+1"),
        create_case(team="south"),
        create_case(team="north"),
    )
    for evaluation, day_offset in ((north, 0), (south, 0), (later, 40)):
        with move_clock(day_offset):
            record_decision(underwriter, evaluation, "APPROVED_WITH_CHANGES", terms={"premium": Decimal("7000.50")})
            actions.bind_policy(actor=underwriter, evaluation=evaluation)
    bordereau_url = f"{ROOT}/bordereau?month={timezone.localdate():%Y-%m}"

    [row] = parse_csv(api(make_user(teams=["north"])).get(bordereau_url))

    assert (row["Policy number"], row["Insured"], row["Premium"]) == (north.policy.policy_no, "'=1+1", "7000.5")
    assert [record["Address"] for record in parse_csv(api(auditor).get(bordereau_url))] == ["•••"] * 2
    assert api(auditor).get(f"{ROOT}/bordereau?month=2027-13").status_code == 400


def test_the_reviews_csv_masks_personal_details_for_everyone(api, underwriter):
    post_review(api(underwriter), create_case(), comment=f"@{CONTACT_DETAILS}", conditions=[CONTACT_DETAILS])
    [row] = parse_csv(api(underwriter).get(f"{ROOT}/reviews/export"))
    assert (row["Reason"], row["Conditions"]) == (
        "'@Call Ann on [phone] or [e-mail].",
        "Call Ann on [phone] or [e-mail].",
    )


def test_an_auditors_export_has_the_whole_trail_of_one_case_and_no_other(api, underwriter, auditor):
    first, other = create_case(), create_case()
    record_decision(underwriter, first, "ESCALATED")
    evaluation = evaluate_policy(first.policy)
    record_decision(underwriter, evaluation)
    actions.bind_policy(actor=underwriter, evaluation=evaluation)

    response = api(auditor).get(build_case_url(evaluation, "export"))

    export = response.json()
    assert export["reproduction"]["reproduced"] and export["ruleSet"]["rules"]
    assert [item["id"] for item in export["otherEvaluations"]] == [str(first.pk)]
    assert [item["outcome"] for item in export["reviews"]] == ["ESCALATED", "APPROVED"]
    audited_actions = {event["action"] for event in export["auditTrail"]}
    assert audited_actions >= {"policy.created", "evaluation.recorded", "review.recorded", "policy.bound"}
    sealed_ids = [
        str(first.pk),
        str(evaluation.pk),
        *(item["id"] for item in export["reviews"]),
        export["binding"]["id"],
    ]
    assert {seal["recordId"] for seal in export["seals"]} >= set(sealed_ids)
    assert str(other.pk) not in response.content.decode()
    assert "auditTrail" not in api(underwriter).get(build_case_url(evaluation, "export")).json()


def test_query_counts_do_not_grow_with_rows(api, underwriter):
    client, evaluation = api(underwriter), create_case()
    listings = [
        "reviews",
        "reviews/export",
        "queue",
        "conditions",
        "bindings",
        f"bordereau?month={timezone.localdate():%Y-%m}",
    ]

    def add_rows_and_count_queries():
        post_review(client, evaluation, "MORE_INFORMATION_REQUIRED", conditions=["One.", "Two."])
        post_review(client, create_case(), "ESCALATED")
        other = create_case()
        post_review(client, other, conditions=["Three."])
        client.post(build_case_url(other, "bind"))
        with CaptureQueriesContext(connection) as queries:
            for path in (build_case_url(evaluation, "report"), *(f"{ROOT}/{listing}" for listing in listings)):
                assert client.get(path).getvalue()
        return len(queries)

    assert add_rows_and_count_queries() == add_rows_and_count_queries()
