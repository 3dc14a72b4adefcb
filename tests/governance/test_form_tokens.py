"""An admin form that is submitted twice does its work once."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from governance import actions, idempotency
from governance.admin.base import build_admin_url
from governance.models import ApiToken, IdempotencyKey
from reviews.models import Condition
from tests.html_forms import read_form
from tests.knowledge.factories import FIRE, ingest_document
from tests.prompts.server import build_answer_step, make_valid_answer
from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy
from tests.workbench.helpers import build_decision_form, get_page_text
from underwriting.book.models import Location, Loss
from underwriting.evaluations.models import Evaluation

ADD_LOSS = "/admin/book/loss/add/"


@pytest.fixture
def client(web, underwriter):
    return web(underwriter)


def fill_loss_form(client, policy):
    return read_form(client.get(ADD_LOSS), policy=policy.pk, loss_date=get_relative_date(-1), paid="3")


def post_in_thread(client, url, data):
    with closing(connection):
        return client.post(url, data)


@pytest.mark.parametrize("received_first_response", [True, False])
def test_a_repeat_gets_the_first_redirect_and_its_message_once(client, received_first_response):
    data = fill_loss_form(client, PolicyFactory())
    cookies = deepcopy(client.cookies)
    first = client.post(ADD_LOSS, data)
    if not received_first_response:
        client.cookies = cookies
    repeat = client.post(ADD_LOSS, data, follow=True)
    assert repeat.redirect_chain == [(first.url, 302)]
    assert get_page_text(repeat).count("was added successfully") == 1
    assert Loss.objects.count() == 1


def test_a_new_form_changed_data_or_no_token_is_a_new_submission(client):
    policy = PolicyFactory()
    data = fill_loss_form(client, policy)
    tokenless = {name: value for name, value in data.items() if name != "form_token"}
    for form_data in (data, data | {"paid": "4"}, fill_loss_form(client, policy), tokenless, tokenless):
        assert client.post(ADD_LOSS, form_data).status_code == 302
    assert Loss.objects.count() == 5


def test_an_invalid_or_refused_submission_frees_the_token(client):
    url = build_admin_url(Location, "add")
    data = read_form(client.get(url), policy=PolicyFactory(status="BOUND").pk, total_value="1")
    assert "frozen" in get_page_text(client.post(url, data))
    assert "Write a number" in get_page_text(client.post(url, data | {"total_value": "many"}))
    assert not IdempotencyKey.objects.exists()


def test_an_information_request_is_added_once(client, guideline):
    url = build_admin_url(evaluate_policy(PolicyFactory()), "decide")
    data = build_decision_form("MORE_INFORMATION_REQUIRED", **{"conditions-0-text": "Send a survey"})
    data["form_token"] = read_form(client.get(url))["form_token"]
    assert client.post(url, data).url == client.post(url, data).url
    assert Condition.objects.count() == 1


def test_uploads_are_compared_by_content(client):
    policy = PolicyFactory()
    url = build_admin_url(policy, "attach")
    data = read_form(client.get(url), kind="SURVEY_REPORT")
    for content in (b"one", b"one", b"two"):
        assert client.post(url, data | {"file": SimpleUploadedFile("survey.txt", content)}).status_code == 302
    assert sorted(bytes(attachment.content) for attachment in policy.attachments.all()) == [b"one", b"two"]


def test_publishing_twice_reports_success_and_a_later_attempt_reports_the_status(web, publisher):
    client, url = web(publisher), build_admin_url(ingest_document("FIRE", FIRE, publish=False), "publish")
    data, other_tab = read_form(client.get(url)), read_form(client.get(url))
    for _ in range(2):
        assert "FIRE v1 is published" in get_page_text(client.post(url, data, follow=True))
    assert "FIRE v1 is not a draft" in get_page_text(client.post(url, other_tab, follow=True))


def test_reloading_the_token_page_shows_the_same_secret_which_is_not_stored(web, make_user, underwriter):
    client, url = web(make_user("admin")), build_admin_url(ApiToken, "add")
    data = read_form(client.get(url), user=underwriter.pk, name="Feed")
    first, repeat = (re.search(r"uwd_[\w-]+", client.post(url, data).text)[0] for _ in range(2))
    assert (repeat, ApiToken.objects.count()) == (first, 1)
    key = IdempotencyKey.objects.get()
    stored = repr([bytes(key.answer), key.context, key.key, key.request_sha256])
    assert first not in stored
    assert data["form_token"] not in stored


def test_a_response_is_not_replayed_to_a_user_who_lost_the_role(web, make_user, operator, underwriter):
    administrator = make_user("admin")
    client, url = web(administrator), build_admin_url(ApiToken, "add")
    data = read_form(client.get(url), user=underwriter.pk, name="Feed")
    client.post(url, data)
    administrator.roles = ["auditor"]
    actions.save_user(actor=operator, user=administrator, teams=[])
    text = get_page_text(client.post(url, data, follow=True))
    assert "your roles have changed since" in text
    assert "uwd_" not in text


@pytest.mark.django_db(transaction=True)
def test_simultaneous_repeats_add_one_claim(web, underwriter):
    clients = [web(underwriter) for _ in range(4)]
    policy = PolicyFactory()
    data = fill_loss_form(clients[0], policy)
    with ThreadPoolExecutor(len(clients)) as pool:
        urls = set(pool.map(lambda client: post_in_thread(client, ADD_LOSS, data).url, clients))
    assert (urls, Loss.objects.count()) == ({build_admin_url(policy)}, 1)


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_during_a_model_call_and_a_repeat_is_told_to_wait(
    web, underwriter, guideline, model_server, monkeypatch
):
    called, released = threading.Event(), threading.Event()

    def block_until_released(handler, request):
        called.set()
        released.wait(60)
        build_answer_step(make_valid_answer())(handler, request)

    model_server.set_script(block_until_released)
    client, url = web(underwriter), build_admin_url(Evaluation, "evaluate")
    data = read_form(client.get(url), policy=PolicyFactory().policy_no)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post_in_thread, web(underwriter), url, data)
        assert called.wait(60)
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity"
                " WHERE datname = current_database() AND state = 'idle in transaction'"
            )
            [(transaction_count,)] = cursor.fetchall()
        monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0.1)
        early_repeat = client.post(url, data)
        released.set()
    assert (transaction_count, early_repeat.status_code) == (0, 409)
    assert "still being processed" in early_repeat.text
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 30)
    assert client.post(url, data).url == first.result().url == build_admin_url(Evaluation.objects.get())
