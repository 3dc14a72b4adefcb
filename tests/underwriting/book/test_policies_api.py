from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from common.errors import Invalid
from common.jsonio import loads
from governance.models import AuditEvent
from tests.underwriting.book.factories import (
    PolicyDocumentFactory,
    PolicyFactory,
    capture_sql,
    gather_facts,
    get_relative_date,
)
from underwriting.book import actions
from underwriting.book.models import Policy

URL = "/api/v1/policies/P-1"


def build_document(**changes):
    return PolicyDocumentFactory(policy__policyNo="P-1", **changes)


def parse_body(response):
    return loads(response.content)


@pytest.fixture
def client(api, underwriter):
    return api(underwriter)


def test_get_returns_the_document_that_was_put(client):
    request_document = build_document(
        disaster__sinkhole="HIGH",
        locations=[{"number": "1", "buildingValue": Decimal("1000.5"), "currency": "GBP", "sprinklered": False}],
        losses=[{"lossDate": get_relative_date(-9), "paid": 10, "reserve": 0, "currency": "USD"}],
    )
    assert client.put(URL, request_document).status_code == 200
    assert parse_body(client.get(URL)) == request_document | {"status": "OPEN", "revision": 1}


def test_putting_back_what_was_read_changes_nothing(client):
    client.put(URL, build_document(locations=[{"totalValue": 5}], losses=[]))
    stored_document = parse_body(client.get(URL))
    assert parse_body(client.put(URL, stored_document)) == stored_document


def test_a_number_and_a_product_are_enough(client):
    request_document = {"policy": {"policyNo": "P-1", "productCode": "PROPERTY"}}
    assert parse_body(client.put(URL, request_document)) == request_document | {"status": "OPEN", "revision": 1}


def test_enums_and_perils_are_read_in_any_case(client):
    request_document = build_document(
        survey__fireProtectionStatus="critical defect", quotation__currency="rmb", disaster__STORM_SURGE="red"
    )
    saved_document = parse_body(client.put(URL, request_document))
    assert saved_document["survey"]["fireProtectionStatus"] == "CRITICAL_DEFECT"
    assert saved_document["quotation"]["currency"] == "CNY"
    assert saved_document["disaster"]["stormSurge"] == "RED"


def test_put_deletes_an_absent_section_but_keeps_the_schedule_and_loss_run(client):
    client.put(URL, build_document(locations=[{"totalValue": 5}], losses=[]))
    second_document = build_document()
    del second_document["survey"]
    saved_document = parse_body(client.put(URL, second_document))
    assert "survey" not in saved_document
    assert (len(saved_document["locations"]), saved_document["losses"]) == (1, [])
    assert (
        not {"locations", "losses"}
        & parse_body(client.put(URL, second_document | {"locations": [], "losses": None})).keys()
    )


def test_patch_changes_only_what_is_sent_and_records_who_did_it(client):
    client.put(URL, build_document())
    saved_document = parse_body(client.patch(URL, {"quotation": {"premium": 7000}, "disaster": {"flood": None}}))
    assert (saved_document["quotation"]["deductible"], saved_document["revision"]) == (50_000, 2)
    changes = {
        (change["actor"], change["path"], change["before"], change["after"])
        for change in parse_body(client.get(f"{URL}/changes"))
    }
    assert changes == {("underwriter", "quotation.premium", 6000, 7000), ("underwriter", "disaster.flood", "LOW", None)}
    assert AuditEvent.objects.filter(action="policy.saved", actor="underwriter", target="P-1").count() == 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"quotation__sumInsured": -1}, "quotation.sumInsured"),
        ({"quotation__sumInsured": Decimal("1e400")}, "quotation.sumInsured"),
        ({"quotation__sumInsured": "NaN"}, "quotation.sumInsured"),
        ({"quotation__premium": True}, "quotation.premium"),
        ({"quotation__premium": [0, [1], 0]}, "quotation.premium"),
        ({"quotation__rate": 12}, "quotation.rate"),
        ({"quotation__currency": "dollars"}, "quotation.currency"),
        ({"quotation__sumInsurd": 1}, "quotation.sumInsurd"),
        ({"history__claimCountThreeYears": Decimal("1.5")}, "history.claimCountThreeYears"),
        ({"history__claimCountThreeYears": 10**12}, "history.claimCountThreeYears"),
        ({"survey__openIssues": "roof"}, "survey.openIssues"),
        ({"survey__drainageRemediationCompleted": "maybe"}, "survey.drainageRemediationCompleted"),
        ({"disaster__flood": "WET"}, "disaster.flood"),
        ({"disaster__rainstrom": "RED"}, "disaster"),
        ({"policy__endDate": get_relative_date(-400)}, "policy.endDate"),
        ({"policy__startDate": "31/01/2027"}, "policy.startDate"),
        ({"policy__productCode": " "}, "policy.productCode"),
        ({"policy__insuredName": "x" * 501}, "policy.insuredName"),
        ({"survey": []}, "survey"),
        ({"status": "SIGNED"}, "status"),
        ({"renewalOf": "P-1"}, "renewalOf"),
        ({"locations": [{}, {"buildingValue": "TBD"}]}, "locations[1].buildingValue"),
        ({"locatons": []}, "locatons"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_saved(client, change, field):
    response = client.put(URL, build_document(**change))
    assert (response.status_code, parse_body(response)["errorCode"]) == (400, "VALIDATION_FAILED")
    assert [violation["field"] for violation in parse_body(response)["violations"]] == [field]
    assert not Policy.objects.exists()


def test_fields_that_the_book_does_not_store_are_reported(client):
    assert parse_body(client.put(URL, build_document(broker="Marsh & Moor")))["ignored"] == ["broker"]


def test_the_policy_number_in_the_url_must_match_the_document(client):
    assert client.put("/api/v1/policies/P-2", build_document()).status_code == 400


def test_another_teams_policy_is_neither_read_nor_overwritten(api, make_user):
    owner_client, other_team_client = api(make_user(teams=["north"])), api(make_user(teams=["south"]))
    assert parse_body(owner_client.put(URL, build_document()))["team"] == "north"
    for response in (
        other_team_client.get(URL),
        other_team_client.put(URL, build_document()),
        other_team_client.get(f"{URL}/changes"),
    ):
        assert (response.status_code, parse_body(response)["errorCode"]) == (404, "POLICY_NOT_FOUND")
    assert parse_body(other_team_client.get("/api/v1/policies")) == []
    assert owner_client.put(URL, build_document(team="south")).status_code == 403


def test_an_auditor_reads_without_addresses_or_contact_details(api, client, auditor):
    request_document = build_document(
        policy__address="7 Secret Lane",
        survey__conclusion="Write to kim@example.com",
        locations=[{"address": "8 Secret Lane", "latitude": Decimal("51.2345"), "totalValue": 9}],
    )
    client.put(URL, request_document)
    client.patch(URL, {"policy": {"address": "9 Secret Lane"}})
    auditor_client = api(auditor)
    response_text = b"".join(
        auditor_client.get(url).content for url in (URL, f"{URL}/changes", "/api/v1/policies")
    ).decode()
    assert "policy.address" in response_text
    assert not any(secret in response_text for secret in ("Secret", "kim@", "51.2345"))
    assert auditor_client.put(URL, request_document).status_code == 403


def test_the_list_takes_the_same_queries_for_more_policies(client):
    query_counts = []
    for _ in range(2):
        PolicyFactory.create_batch(3)
        with capture_sql() as queries:
            policies = parse_body(client.get("/api/v1/policies?status=open"))
        query_counts.append(len(queries))
    assert (len(policies), query_counts[0]) == (6, query_counts[1])


def test_a_book_is_saved_atomically(operator):
    documents = [*PolicyDocumentFactory.build_batch(2), build_document(quotation__premium="lots")]
    with pytest.raises(Invalid, match=r"Document 3 \(policy P-1\): quotation.premium"):
        actions.save_policies(actor=operator, documents=documents)
    with pytest.raises(Invalid, match="given twice"):
        actions.save_policies(actor=operator, documents=[build_document(), build_document()])
    assert not Policy.objects.exists()


def test_a_book_saved_again_is_unchanged_and_may_name_a_renewal_first(operator):
    documents = [build_document(renewalOf="P-0", status="BOUND"), PolicyDocumentFactory(policy__policyNo="P-0")]
    assert actions.save_policies(actor=operator, documents=documents).created == 2
    assert actions.save_policies(actor=operator, documents=documents).unchanged == 2
    assert Policy.objects.get(policy_no="P-1").renewal_of.policy_no == "P-0"


@pytest.mark.parametrize(
    ("period", "expected_period"),
    [
        (("2026-01-01", "2026-12-31"), ("2027-01-01", "2027-12-31")),
        (("2027-03-01", "2028-03-01"), ("2028-03-01", "2029-03-01")),
    ],
)
def test_a_renewal_is_a_linked_copy_for_the_next_period(client, period, expected_period):
    PolicyFactory(
        policy__policyNo="P-1", policy__startDate=period[0], policy__endDate=period[1], status="BOUND",
        locations=[{"totalValue": 5}], losses=[],
    )  # fmt: skip
    renewal = parse_body(client.post(f"{URL}/renewals", {"policyNo": "P-2"}))
    assert (renewal["policy"]["startDate"], renewal["policy"]["endDate"]) == expected_period
    assert (renewal["status"], renewal["renewalOf"], len(renewal["locations"]), renewal["losses"]) == (
        "OPEN",
        "P-1",
        1,
        [],
    )

    client.patch("/api/v1/policies/P-2", {"quotation": {"premium": 6600}})
    changed_paths = {change["path"] for change in parse_body(client.get("/api/v1/policies/P-2/renewal-changes"))}
    assert changed_paths == {"policy.startDate", "policy.endDate", "quotation.premium"}
    assert parse_body(client.post(f"{URL}/renewals", {"policyNo": "P-3"}))["errorCode"] == "POLICY_ALREADY_RENEWED"


def test_an_attachment_is_stored_once_and_served_only_as_a_download(api, client, auditor, settings):
    policy = PolicyFactory(policy__policyNo="P-1", status="BOUND")

    def upload_attachment(content=b"<script>1</script>"):
        data = {"file": SimpleUploadedFile("查勘.html", content), "kind": "survey_report"}
        return client.post(f"{URL}/attachments", data, format="multipart")

    upload_attachment()
    attachment_url = f"{URL}/attachments/{parse_body(upload_attachment())['id']}"
    response = client.get(attachment_url)
    assert policy.attachments.count() == 1
    assert response.getvalue() == b"<script>1</script>"
    assert response["Content-Disposition"].startswith("attachment")
    assert api(auditor).get(attachment_url).status_code == 403
    settings.ATTACHMENT_MAX_MB = 1
    assert upload_attachment(b"x" * (2**20 + 1)).status_code == 413


class TestGaps:
    @pytest.fixture
    def policy(self, operator):
        policy = PolicyFactory(policy__policyNo="P-1")
        self.replace_locations(operator, policy)
        return policy

    def replace_locations(self, actor, policy, value=70):
        gap = {
            "message": "30 is missing",
            "cell": "B2",
            "stated_value": Decimal(100),
            "currency": "USD",
            "stated_count": 2,
        }
        return actions.replace_locations(
            actor=actor, policy=policy, rows=[{"total_value": value}], stated_value=Decimal(100), gaps=[gap]
        )

    def test_a_gap_is_closed_while_the_missing_locations_are_present(self, client, policy):
        for values, is_open in (([70, 10], True), ([100], True), ([70, 30], False), ([70], True)):
            client.patch(URL, {"locations": [{"totalValue": value} for value in values]})
            assert bool(gather_facts(policy).gaps) == is_open

    def test_only_a_senior_accepts_a_gap_and_must_give_a_reason(self, api, client, senior, policy):
        accept_url = f"{URL}/gaps/{gather_facts(policy).gaps[0]['id']}/accept"
        assert client.post(accept_url, {"reason": "Sold"}).status_code == 403
        assert api(senior).post(accept_url, {"reason": " "}).status_code == 400
        assert parse_body(api(senior).post(accept_url, {"reason": "Sold"}))["acceptedBy"] == "senior"
        assert gather_facts(policy).gaps == []

    def test_an_acceptance_persists_after_the_same_import_but_not_a_different_one(self, operator, senior, policy):
        actions.accept_gap(actor=senior, gap=policy.gaps.get(), reason="Sold")
        assert not self.replace_locations(operator, policy)
        assert not gather_facts(policy).gaps
        assert self.replace_locations(operator, policy, value=7)
        assert gather_facts(policy).gaps


def test_a_policy_number_may_contain_slashes(client):
    policy_url = "/api/v1/policies/PRP%2F2027%2F001"
    assert client.put(policy_url, PolicyDocumentFactory(policy__policyNo="PRP/2027/001")).status_code == 200
    assert parse_body(client.get(f"{policy_url}/changes")) == []


@pytest.mark.parametrize("peril", ["hailstorm", "winterStorm", "iceStorm", "coastalFlooding", "heat"])
def test_a_peril_that_is_not_listed_can_be_rated_and_removed(client, peril):
    assert parse_body(client.put(URL, build_document(**{f"disaster__{peril}": "RED"})))["disaster"][peril] == "RED"
    assert peril not in parse_body(client.patch(URL, {"disaster": {peril: None}}))["disaster"]
