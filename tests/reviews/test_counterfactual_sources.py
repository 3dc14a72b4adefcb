"""The counterfactual follows a signer's changes through earlier policies, copies, imported files and list cells."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.reviews.helpers import CRITICAL_FIRE_RISK, build_case_url, list_bind_failures, record_decision
from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book import actions as book
from underwriting.book.models import Loss, Policy

CLAIMS = [{"lossDate": get_relative_date(-age), "paid": 1_500_000, "status": "CLOSED"} for age in (30, 60, 90)]
RISK = {"policy__insuredName": "Quay Offices", "policy__address": "1 Quay Street"}
CLEAN_FIRE = {"survey": {"fireProtectionStatus": "GOOD"}, "disaster": {"fire": "LOW"}}
LOCATION = {"number": "1", "zone": "HARBOUR", "totalValue": 5_000_000}
CLAIM = {"claimNumber": "C1", "lossDate": get_relative_date(-200), "paid": 900, "reserve": 100, "status": "OPEN"}


@pytest.fixture
def junior(make_user):
    return make_user("underwriter", username="junior", authority_limit=6_000_000)


@pytest.fixture
def patch_policy(api, junior):
    def send_patch(policy, change, actor=junior):
        response = api(actor).patch(f"/api/v1/policies/{policy}", change)
        assert response.status_code == 200, response.text

    return send_patch


def get_reasons(signer, policy):
    return record_decision(signer, evaluate_policy(policy)).countersign_reasons


def create_expiring_policy():
    return PolicyFactory(
        **RISK, status="BOUND", policy__startDate=get_relative_date(-351), policy__endDate=get_relative_date(13)
    )


def omit_key(row, key):
    return {name: value for name, value in row.items() if name != key}


@pytest.mark.parametrize("losses", [None, [], [CLAIMS[0] | {"paid": 1}]])
@pytest.mark.parametrize("route", ["linked", "unlinked", "renewed before", "renewed after"])
def test_removing_claims_from_the_expiring_policy_counts(patch_policy, junior, senior, route, losses):
    expiring = create_expiring_policy()
    patch_policy(expiring, {"losses": CLAIMS}, senior)
    if route == "renewed before":
        renewal = book.renew_policy(actor=junior, policy=expiring, policy_no="NEXT")
    patch_policy(expiring, {"losses": losses})
    if route == "renewed after":
        renewal = book.renew_policy(actor=junior, policy=expiring, policy_no="NEXT")
    elif route != "renewed before":
        renewal = PolicyFactory(**RISK, renewalOf=expiring.policy_no if route == "linked" else None)
    assert get_reasons(junior, renewal) == ["OWN_EDIT"]
    assert expiring.losses.count() == len(losses or [])


def test_removing_claims_that_arrived_after_the_approval_prevents_binding(api, patch_policy, junior, senior):
    expiring = create_expiring_policy()
    evaluation = evaluate_policy(PolicyFactory(**RISK))
    assert record_decision(junior, evaluation).countersign_reasons == []
    patch_policy(expiring, {"losses": CLAIMS}, senior)
    patch_policy(expiring, {"losses": None})
    assert list_bind_failures(api(junior), evaluation) == ["COUNTERSIGNATURE_REQUIRED_SINCE"]


def test_recording_a_claim_on_the_expiring_policy_needs_no_countersignature(api, patch_policy, junior):
    expiring = create_expiring_policy()
    patch_policy(expiring, {"losses": [CLAIM]})
    evaluation = evaluate_policy(book.renew_policy(actor=junior, policy=expiring, policy_no="NEXT"))
    assert record_decision(junior, evaluation).countersign_reasons == []
    assert api(junior).post(build_case_url(evaluation, "bind")).status_code == 201


def test_an_earlier_edit_does_not_hide_the_removal_of_a_colleagues_claim(patch_policy, junior, senior):
    policy = PolicyFactory(history=None, losses=[CLAIM])
    patch_policy(policy, {"losses": [CLAIM | {"cause": "Leak"}]})
    claim = Loss(policy=policy, loss_date=get_relative_date(-9), paid=3_000_000, status="CLOSED")
    book.save_item(actor=senior, item=claim)
    book.remove_item(actor=junior, item=claim)
    assert get_reasons(junior, policy) == ["OWN_EDIT"]


def test_removing_a_small_loss_in_the_period_counts(patch_policy, junior):
    period = {"policy__startDate": get_relative_date(-10), "policy__endDate": get_relative_date(354)}
    policy = PolicyFactory(**period, history=None, losses=[CLAIM | {"lossDate": get_relative_date(-3)}])
    patch_policy(policy, {"losses": []})
    assert get_reasons(junior, policy) == ["OWN_EDIT"]


@pytest.mark.parametrize("edits_source", [False, True])
def test_an_unlinked_copy_is_still_a_copy(patch_policy, junior, edits_source):
    source = PolicyFactory(**CRITICAL_FIRE_RISK)
    if edits_source:
        patch_policy(source, CLEAN_FIRE)
    copy = book.renew_policy(actor=junior, policy=source, policy_no="COPY")
    patch_policy(
        copy,
        {
            "renewalOf": None,
            "policy": {"startDate": get_relative_date(14), "endDate": get_relative_date(378)},
            **CLEAN_FIRE,
        },
    )
    assert get_reasons(junior, copy) == ["OWN_EDIT"]


def test_linking_a_submission_to_hide_accumulation_counts(patch_policy, junior):
    large = PolicyFactory(
        policy__insuredName="Quay Offices",
        status="BOUND",
        quotation__sumInsured=499_000_000,
        policy__startDate=get_relative_date(-340),
        policy__endDate=get_relative_date(24),
    )
    policy = PolicyFactory(policy__insuredName="Quay Offices")
    patch_policy(policy, {"renewalOf": large.policy_no})
    assert get_reasons(junior, policy) == ["OWN_EDIT"]


@pytest.mark.parametrize(
    ("imported_amounts", "is_patched", "expected"),
    [
        ([9_000_000], True, ["OWN_SCHEDULE"]),
        ([1, 9_000_000], True, ["OWN_SCHEDULE"]),
        ([9_000_000, 5_000_000], False, []),
    ],
)
def test_an_imported_book_is_another_source(api, patch_policy, junior, imported_amounts, is_patched, expected):
    for amount in imported_amounts:
        content = f"Policy no,Insured,Sum insured,Currency\nB-1,Quay Offices,{amount},USD\n".encode()
        upload = {"file": SimpleUploadedFile("book.csv", content)}
        assert api(junior).post("/api/v1/imports/book", upload, format="multipart").status_code == 201
    if is_patched:
        patch_policy("B-1", {"quotation": {"sumInsured": 5_000_000}})
    assert get_reasons(junior, Policy.objects.get()) == expected


@pytest.mark.parametrize("removes_first", [False, True])
def test_a_file_of_added_rows_is_another_source_and_replaces_nothing(api, junior, removes_first):
    policy = PolicyFactory(actor=junior)

    def import_rows(rows):
        upload = {"file": SimpleUploadedFile("sov.csv", f"Loc,Address,Building value\n{rows}".encode()), "add": "true"}
        response = api(junior).post(f"/api/v1/policies/{policy}/imports/locations", upload, format="multipart")
        assert response.status_code == 201

    large_row = "2,2 Elm St,4000000\n"
    import_rows("1,1 Ash St,5000000\n" + (large_row if removes_first else ""))
    if not removes_first:
        import_rows(large_row)
    book.remove_item(actor=junior, item=policy.locations.get(number="2"))
    if removes_first:
        import_rows("3,3 Oak St,1000\n")
    assert "OWN_SCHEDULE" in get_reasons(junior, policy)


@pytest.mark.parametrize("is_evaluated", [False, True])
@pytest.mark.parametrize(
    ("name", "row", "key"),
    [("losses", CLAIM, "reserve"), ("losses", CLAIM, "lossDate"), ("locations", LOCATION, "totalValue")],
)
def test_filling_a_blank_cell_needs_no_countersignature(patch_policy, junior, name, row, key, is_evaluated):
    policy = PolicyFactory(**{"history": None, "losses": [], name: [omit_key(row, key)]})
    if is_evaluated:
        evaluate_policy(policy)
    patch_policy(policy, {name: [row]})
    assert get_reasons(junior, policy) == []


def test_filling_a_cell_of_an_imported_file_and_renaming_the_row_needs_no_countersignature(junior):
    policy = PolicyFactory()
    book.replace_locations(actor=junior, policy=policy, rows=[omit_key(LOCATION, "totalValue") | {"name": "Ofice"}])
    location = policy.locations.get()
    for name, value in (("name", "Office"), ("total_value", 5_000_000)):
        setattr(location, name, value)
        book.save_item(actor=junior, item=location)
    assert get_reasons(junior, policy) == []


@pytest.mark.parametrize(("supplied", "expected"), [({"contentsValue": 1_000_000}, []), ({}, ["OWN_EDIT"])])
def test_clearing_value_incomplete_is_free_only_with_the_value(patch_policy, junior, supplied, expected):
    row = {"number": "1", "zone": "HARBOUR", "buildingValue": 4_000_000}
    policy = PolicyFactory(locations=[row | {"valueIncomplete": True}])
    patch_policy(policy, {"locations": [row | supplied]})
    assert get_reasons(junior, policy) == expected


def test_filling_a_cell_does_not_hide_an_overwritten_one(patch_policy, junior):
    policy = PolicyFactory(history=None, losses=[omit_key(CLAIM, "lossDate") | {"paid": 3_000_000}])
    patch_policy(policy, {"losses": [CLAIM]})
    assert get_reasons(junior, policy) == ["OWN_EDIT"]


@pytest.mark.parametrize("placeholder", ["TBC", "t.b.a.", "待定"])
def test_replacing_a_placeholder_needs_no_countersignature(patch_policy, junior, placeholder):
    policy = PolicyFactory(policy__insuredName=placeholder)
    patch_policy(policy, {"policy": {"insuredName": "Quay Offices"}})
    assert get_reasons(junior, policy) == []
