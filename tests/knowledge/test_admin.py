import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from governance import jobs
from governance.admin.base import build_admin_url
from knowledge import actions
from knowledge.admin import documents
from knowledge.models import DocumentVersion, GoldenQuestion
from knowledge.queries import build_passage_url
from knowledge.search import search_passages
from knowledge.texts import DocumentText
from tests.knowledge.factories import FIRE, FLOOD, MENU, ingest_document

FORM = {"key": "", "title": "", "type": "RISK_GUIDE", "product_code": "PROPERTY", "content": ""}


def add_golden_question(client, query, expected_document_ids):
    fields = {"query": query, "expected_document_ids": expected_document_ids, "product_code": "PROPERTY"}
    assert client.post(build_admin_url(GoldenQuestion, "add"), fields).status_code == 302


def publish_version(client, version):
    return client.post(build_admin_url(version, "publish"), {"revision": version.revision}, follow=True)


def test_an_uploaded_file_is_published_by_a_second_person_and_can_be_downloaded(web, curator, publisher):
    upload = SimpleUploadedFile("flood.html", b"<h1>Flood guide</h1><p>Raise the stock.</p><script>x()</script>")
    web(curator).post(build_admin_url(DocumentVersion, "add"), FORM | {"file": upload})
    version = DocumentVersion.objects.get()
    assert (version.key, version.title) == ("flood", "Flood guide")
    assert "someone else must publish" in publish_version(web(curator), version).text
    assert "flood v1 is published" in publish_version(web(publisher), version).text
    download = web(publisher).get(reverse("admin:knowledge_original", args=[version.pk]))
    assert download["Content-Disposition"].startswith("attachment")
    assert download.getvalue().endswith(b"</script>")


def test_an_unreadable_upload_is_refused_on_the_form(web, curator):
    page = web(curator).post(
        build_admin_url(DocumentVersion, "add"), FORM | {"file": SimpleUploadedFile("a.xls", b"x")}
    )
    assert "This kind of file cannot be read" in page.text
    assert not DocumentVersion.objects.exists()


def test_a_draft_keeps_its_file_until_its_text_is_edited(web, curator):
    text = DocumentText.from_file(FLOOD.encode(), "flood.md")
    draft = actions.create_document(actor=curator, id="FLOOD", text=text, type="RISK_GUIDE")
    web(curator).post(
        build_admin_url(draft), FORM | {"title": "Renamed", "content": draft.content.replace("\n", "\r\n")}
    )
    draft.refresh_from_db()
    assert (draft.title, draft.original.name, draft.chunks.count()) == ("Renamed", "flood.md", 2)
    web(curator).post(build_admin_url(draft), FORM | {"title": "Renamed", "content": FIRE})
    draft.refresh_from_db()
    assert (draft.original, draft.chunks.get().content) == (None, FIRE)


def test_versions_are_compared_retired_and_restored(web, curator, publisher):
    first_version, second_version = (
        ingest_document("GUIDE", FLOOD),
        ingest_document("GUIDE", FLOOD.replace("30 cm", "50 cm")),
    )
    client = web(curator)
    assert (
        "+1.1 Warehouses beside a river must keep stock at least 50"
        in client.get(build_admin_url(second_version, "compare")).text
    )
    client.post(build_admin_url(second_version, "retire"))
    assert search_passages(actor=curator, query="stock") == []
    client.post(build_admin_url(first_version, "new_draft"))
    publish_version(web(publisher), DocumentVersion.objects.get(version=3))
    assert "30 cm" in search_passages(actor=curator, query="stock")[0].content


def test_the_publisher_sees_which_golden_questions_would_break(web, curator, publisher):
    ingest_document("FIRE", FIRE)
    add_golden_question(web(curator), "Do factories need sprinklers?", "FIRE")
    assert "Passes" in web(curator).get(build_admin_url(GoldenQuestion, "score")).text
    draft = ingest_document("FIRE", MENU, title="Menu", publish=False)
    page = web(publisher).get(build_admin_url(draft, "publish")).text
    assert "cannot be published" in page
    assert "Do factories need sprinklers?" in page
    assert "below their threshold. It breaks 1" in publish_version(web(publisher), draft).text


@pytest.mark.parametrize(("text", "expected_text"), [(FIRE + "\n\n" + FLOOD, "Retire"), (FLOOD, "was not published")])
def test_a_large_draft_is_published_or_refused_in_the_background(
    web, curator, publisher, monkeypatch, text, expected_text
):
    monkeypatch.setattr(documents, "LARGE_DRAFT_PASSAGE_COUNT", 1)
    ingest_document("GUIDE", FIRE)
    add_golden_question(web(curator), "fire pump sprinklers", "GUIDE")
    draft = ingest_document("GUIDE", text, title="Guide", publish=False)
    assert "in the background" in publish_version(web(publisher), draft).text
    assert search_passages(actor=curator, query="fire")[0].version == 1
    jobs.run_due_jobs()
    assert expected_text in web(publisher).get(build_admin_url(draft)).text
    assert search_passages(actor=curator, query="fire")[0].version == (2 if expected_text == "Retire" else 1)


def test_the_search_page_highlights_the_matched_terms_and_escapes_html(web, underwriter):
    ingest_document("FIRE", "A sprinkler is needed if height <b> 6 m. 仓库须安装喷淋。")
    page = web(underwriter).get(reverse("admin:knowledge_search"), {"q": "sprinklers 安装喷淋"}).text
    assert "<mark>sprinkler</mark> is needed if height &lt;b&gt; 6 m. 仓库须<mark>安装喷淋</mark>" in page
    assert "Words and meaning" in page


def test_a_citation_opens_its_passage_after_retirement_but_only_for_its_team(web, make_user, operator):
    north_user, south_user = make_user(teams=["north"]), make_user(teams=["south"])
    version = ingest_document("FLOOD: 2 & 3", FLOOD, team_id="north")
    url = build_passage_url(search_passages(actor=north_user, query="drainage")[0].chunk_id)
    actions.retire_version(version, actor=operator)
    page = web(north_user).get(url).text
    assert 'knowledge-cited">2. Referral' in page
    assert "30 cm above the floor" in page
    assert "was retired on" in page
    assert web(south_user).get(url).status_code == 404
    assert web(north_user).get(build_passage_url("FLOOD: 2 & 3:v1:99")).status_code == 404
