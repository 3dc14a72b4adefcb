"""No route or page shows an auditor the contact details that people typed into free text."""

import json
import re

import pytest
from django.contrib import admin

from common.masking.documents import mask_document
from tests.config.test_every_route import list_routes, send_request
from tests.reviews.helpers import build_case_url, create_case, record_decision
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_guideline
from underwriting.book import actions as book
from underwriting.book.models import Policy

TEXT = "Ring Ann on (415) 555-0132 about 12 Secret Lane.\n13800138000，上海市浦东新区世纪大道100号。"
CONTACT_DETAILS = re.compile("555-0132|Secret Lane|13800138000|世纪大道")


def test_no_route_or_page_shows_an_auditor_a_contact_detail(team_records, api, web, auditor, senior):
    policy = Policy.objects.get(policy_no=team_records.policy_no)
    team_records.post(f"policies/{policy.policy_no}/gaps/{team_records.values['gaps']}/accept", reason=TEXT)
    team_records.values["attachments"] = team_records.upload(
        f"policies/{policy.policy_no}/attachments", "13800138000 a.txt", "x"
    )["id"]
    policy.refresh_from_db()
    book.replace_losses(actor=team_records.owner, policy=policy, rows=[{"description": TEXT, "cause": TEXT, "paid": 5}])
    evaluation = evaluate_policy(Policy.objects.get(pk=policy.pk), question=TEXT)
    team_records.values["evaluations"] = evaluation.pk
    team_records.post(
        f"underwriting/evaluations/{evaluation.pk}/review",
        outcome="MORE_INFORMATION_REQUIRED",
        comment=TEXT,
        conditions=[TEXT],
    )

    api_paths = [team_records.build_api_path(route) for route, _view in list_routes() if route.startswith("api/v1/")]
    admin_paths = []
    for model in admin.site._registry:
        page = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        rows = model._default_manager.filter(**({"action": "policy.gap_accepted"} if "auditevent" in page else {}))
        admin_paths += [page, *(f"{page}{row.pk}/change/" for row in rows.order_by("-pk")[:1])]
    admin_paths += [f"/admin/book/policy/{policy.pk}/change/", "/admin/reviews/review/export/"]

    def find_leaking_paths(client, paths):
        return [path for path in paths if CONTACT_DETAILS.search(send_request(client, "GET", path)[1])]

    assert len(find_leaking_paths(api(senior), api_paths)) > 8
    assert find_leaking_paths(api(auditor), api_paths) == []
    assert find_leaking_paths(web(auditor), admin_paths) == []
    [gap] = api(auditor).get(f"/api/v1/policies/{policy.policy_no}/gaps").json()
    assert gap["reason"] == "Ring Ann on [phone] about [address].\n[phone]，[address]。"


def test_identifiers_and_amounts_that_resemble_contact_details_are_kept(api, web, auditor, make_user, guideline):
    policy_no, username, claim_number = "6222021234567890", "ann@example.com", "0123456789"
    losses = [{"claimNumber": claim_number, "paid": 13_000_000_000}]
    evaluation = create_case(policy__policyNo=policy_no, losses=losses)
    record_decision(make_user("senior", username=username), evaluation, "REJECTED")
    PolicyFactory(policy__policyNo="2027/13800138000")

    document = api(auditor).get(f"/api/v1/policies/{policy_no}").json()
    assert document["policy"]["policyNo"] == policy_no
    assert losses[0].items() <= document["losses"][0].items()
    assert api(auditor).get(build_case_url(evaluation, "review")).json()["reviewerId"] == username
    page = web(auditor).get("/admin/book/policy/").text
    assert f">{policy_no}<" in page
    assert ">2027/13800138000<" in page


def test_a_guideline_is_shown_verbatim(api, auditor):
    publish_guideline(content="Report a fire to (415) 555-0132.")
    assert "555-0132" in api(auditor).get("/api/v1/knowledge/documents/GUIDE-1").json()["content"]


@pytest.mark.parametrize(
    ("media_type", "document", "expected"),
    [
        (
            "application/json",
            json.dumps({"a": ['"人民路88号"\n13800138000', 13800138000]}),
            '{"a": ["\\"[address]\\"\\n[phone]", 13800138000]}',
        ),
        (
            "text/html",
            '<a x-if="a > b" title="o&#x27;neil@example.org" href="/13800138000">&lt;b&gt; 13800138000</a>',
            '<a x-if="a > b" title="[e-mail]" href="/13800138000">&lt;b&gt; [phone]</a>',
        ),
        ("text/csv", '13800138000,"a ""b"", 1 High St",x\r\n', '13800138000,"a ""b"", [address]",x\r\n'),
        ("text/markdown", "| a \\| 1 High St | 5 |\n", "| a \\| [address] | 5 |\n"),
    ],
)
def test_masking_keeps_a_documents_syntax(media_type, document, expected):
    assert mask_document(document, media_type, lambda candidates: ()) == expected
