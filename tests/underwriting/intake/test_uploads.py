"""Uploads through REST and admin."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance import jobs
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.intake.conftest import summarize_import
from underwriting.book.models import ImportBatch
from underwriting.intake import admin

IMPORT_URL = "/api/v1/policies/P-1/imports/locations"
ADMIN_ADD_URL = "/admin/book/importbatch/add/"
SCHEDULE = b"Loc,Address,Building,Widgets\n1,1 Ash St,100000,5000\n2,<b>2 Elm St</b>,200000,7000\nNote: 9 Secret Lane"


def upload_file(client, route=IMPORT_URL, content=SCHEDULE, **fields):
    return client.post(route, {"file": SimpleUploadedFile("values.csv", content), **fields}, format="multipart")


def create_preview(client, content=SCHEDULE, policy_no="P-1"):
    fields = {"kind": "locations", "policy_no": policy_no, "file": SimpleUploadedFile("values.csv", content)}
    return client.post(ADMIN_ADD_URL, fields)["Location"]


def test_rest_previews_imports_and_returns_the_original_file(api, underwriter, policy):
    client = api(underwriter)
    dry_run_response = upload_file(client, dryRun="true")
    assert (dry_run_response.status_code, summarize_import(dry_run_response.json()), policy.locations.count()) == (
        200,
        "2 USD 300000 GAP",
        0,
    )
    import_response = upload_file(client, column=["D=contents"], currency="GBP")
    assert (import_response.status_code, summarize_import(import_response.json())) == (201, "2 GBP 312000")
    assert [batch["policyNo"] for batch in client.get("/api/v1/imports").json()] == ["P-1"]
    assert b"".join(client.get(f"/api/v1/imports/{import_response.json()['id']}/file").streaming_content) == SCHEDULE


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"currency": "POUNDS?"}, "VALIDATION_FAILED"),
        ({"skipRows": "1-9999999"}, "VALIDATION_FAILED"),
        ({"sheet": "\0"}, "VALIDATION_FAILED"),
        ({"column": ["D=nonsense"]}, "IMPORT_UNREADABLE"),
        ({"content": b"\x00\x01\x02"}, "IMPORT_NO_TABLE"),
    ],
)
def test_rest_refuses_bad_input_with_a_problem(api, underwriter, policy, fields, code):
    response = upload_file(api(underwriter), **fields)
    assert (response.status_code, response.json()["errorCode"]) == (400, code)


def test_imports_follow_roles_and_teams(api, web, make_user, underwriter, auditor, curator, policy):
    batch_id = upload_file(api(underwriter)).json()["id"]
    other_team_user = make_user("underwriter", teams=["south"])
    assert [upload_file(api(user)).status_code for user in (other_team_user, auditor, curator)] == [404, 403, 403]
    for user in (other_team_user, curator):
        assert api(user).get(f"/api/v1/imports/{batch_id}").status_code == 404
        assert web(user).get(f"/admin/book/importbatch/{batch_id}/file/").status_code == 404
    rate_upload = {"route": "/api/v1/imports/rates", "content": b"From,To,Rate\nEUR,USD,1.1", "date": "2026-06-30"}
    assert [upload_file(api(user), **rate_upload).status_code for user in (underwriter, curator)] == [403, 201]


def test_an_auditor_sees_the_import_without_the_files_own_text(api, web, underwriter, auditor, policy):
    batch_id = upload_file(api(underwriter)).json()["id"]
    for response in (
        api(auditor).get(f"/api/v1/imports/{batch_id}"),
        web(auditor).get(f"/admin/book/importbatch/{batch_id}/change/"),
    ):
        assert response.status_code == 200
        assert b"Secret Lane" not in response.content
        assert b"Ash St" not in response.content
    assert api(auditor).get(f"/api/v1/imports/{batch_id}/file").status_code == 403


def test_admin_imports_only_what_was_previewed_and_remembers_the_correction(web, underwriter, policy, import_content):
    client = web(underwriter)
    preview_url = create_preview(client)
    preview_html = client.get(preview_url).content.decode()
    assert "USD 300,000" in preview_html
    assert "<b>2 Elm" not in preview_html
    client.post(preview_url, {"column_D": "contents", "import": ""})
    assert not policy.locations.exists()
    assert "USD 312,000" in client.get(preview_url).content.decode()
    for _double_click in range(2):
        client.post(preview_url, {"column_D": "contents", "import": ""})
    assert (policy.locations.count(), policy.gaps.count(), ImportBatch.objects.count()) == (2, 0, 1)
    assert (
        summarize_import(import_content("locations", "Loc,Address,Building,Widgets\n5,5 Fir St,1000,2000"))
        == "1 USD 3000"
    )
    assert "USD 312,000" in client.get("/admin/book/importbatch/").content.decode()


def test_a_correction_is_not_applied_to_another_teams_files(web, api, underwriter, policy):
    client = web(underwriter)
    preview_url = create_preview(client)
    for _preview_then_import in range(2):
        client.post(preview_url, {"column_D": "contents", "import": ""})
    PolicyFactory(policy__policyNo="P-2", team="south")
    assert (
        summarize_import(upload_file(api(underwriter), IMPORT_URL.replace("P-1", "P-2")).json()) == "2 USD 300000 GAP"
    )


def test_admin_lets_the_user_map_the_columns_of_an_unrecognized_file(web, underwriter, policy):
    client = web(underwriter)
    preview_url = create_preview(client, b"Where,Widgets\nA,5000")
    assert "No table was found" in client.get(preview_url).content.decode()
    for _preview_then_import in range(2):
        client.post(preview_url, {"column_A": "name", "column_B": "building", "import": ""})
    assert policy.locations.get().building_value == 5000


def test_a_preview_is_visible_only_to_its_uploader(web, underwriter, senior, policy):
    assert web(senior).get(create_preview(web(underwriter))).status_code == 404


@pytest.mark.django_db(transaction=True)
def test_a_large_import_runs_as_a_job(web, underwriter, policy, monkeypatch):
    monkeypatch.setattr(admin, "MAX_SYNCHRONOUS_ROWS", 1)
    client = web(underwriter)
    assert "/job/" in client.post(create_preview(client), {"import": ""})["Location"]
    assert not policy.locations.exists()
    jobs.run_due_jobs()
    assert policy.locations.count() == 2


def test_a_message_names_an_option_as_the_interface_that_shows_it_does(api, web, make_user, policy):
    user = make_user("underwriter", teams=["north"])
    content = b"Loc,TIV,Widgets\n1,100000,250000\n2,-5,0\n"
    url = "/api/v1/policies/P-1/imports/locations"
    assert (
        "(skipRows 3)"
        in api(user).post(url, {"file": SimpleUploadedFile("a.csv", content)}, "multipart").json()["detail"]
    )
    result = api(user).post(url, {"file": SimpleUploadedFile("a.csv", content), "skipRows": "3"}, "multipart").json()
    assert "(column C=ignore)" in result["issues"][0]["message"]
    assert "(“Columns” C=ignore)" in policy.gaps.get().message
    form = {"kind": "locations", "policy_no": "P-1", "file": SimpleUploadedFile("a.csv", content)}
    assert "(“Rows to leave out” 3)" in web(user).post("/admin/book/importbatch/add/", form, follow=True).text
