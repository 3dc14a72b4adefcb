import threading

import pytest

from tests.loopback import LoopbackServer, bind_closed_port
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date, rate_zones
from underwriting.facts.connectors import PART_BY_TOOL

HAZARD = {"policyNo": "P 1", "riskZone": "DELTA", "dataDate": get_relative_date(-1), "flood": "red", "vendor": "Acme"}


class ConnectorServer(LoopbackServer):
    """A loopback server that sends each item of `responses` in order, then repeats the last one."""

    def __init__(self):
        super().__init__()
        self.responses, self.requests = [], []
        self.before_response = lambda: None

    def respond(self, exchange):
        self.requests.append(exchange)
        status, body = self.responses[min(len(self.requests), len(self.responses)) - 1]
        self.before_response()
        exchange.send(status, body, {"Location": "/elsewhere"})


@pytest.fixture
def service(settings):
    with ConnectorServer() as server:
        settings.FACT_URLS = {"GET_DISASTER_RISK": server.url + "/hazard/{policyNo}"}
        yield server


@pytest.fixture
def policy(operator):
    return PolicyFactory(policy__policyNo="P 1")


def test_a_connector_replaces_the_book_as_the_fact_source(service, policy, settings):
    settings.FACT_HEADERS = {"GET_DISASTER_RISK": {"X-Api-Key": "secret"}}
    service.responses = [(200, HAZARD)]
    facts = gather_facts(policy).facts
    assert facts["disaster"] == {"flood": "RED", "riskZone": "DELTA", "dataDate": get_relative_date(-1), "ageDays": 1}
    assert facts["accumulation"]["zone"] == "DELTA"
    assert (service.requests[0].path, service.requests[0].headers["X-Api-Key"]) == ("/hazard/P%201", "secret")


@pytest.mark.parametrize(
    ("response", "status", "code", "attempt_count"),
    [
        ((404, b""), "NO_RECORD", None, 1),
        ((503, b""), "FAILED", "SOURCE_HTTP_503", 3),
        ((401, b""), "FAILED", "SOURCE_HTTP_401", 1),
        ((302, b""), "FAILED", "SOURCE_HTTP_302", 1),
        ((200, b"<html>"), "FAILED", "SOURCE_INVALID_ANSWER", 1),
        ((200, [HAZARD]), "FAILED", "SOURCE_INVALID_ANSWER", 1),
        ((200, {"error": "down"}), "FAILED", "SOURCE_INVALID_ANSWER", 1),
        ((200, HAZARD | {"flood": "WET"}), "FAILED", "SOURCE_INVALID_ANSWER", 1),
        ((200, HAZARD | {"policyNo": "P 2"}), "FAILED", "SOURCE_WRONG_POLICY", 1),
        ((200, b" " * 2_000_000), "FAILED", "SOURCE_ANSWER_TOO_LARGE", 1),
    ],
    ids=lambda value: str(value)[:30],
)
def test_without_a_valid_response_there_is_no_fallback_to_the_book(
    service, operator, response, status, code, attempt_count
):
    rate_zones(A="LOW")
    service.responses = [response]
    snapshot = gather_facts(PolicyFactory(policy__policyNo="P 1", locations=[{"zone": "A"}]))
    assert (snapshot.calls[-1].status, snapshot.calls[-1].error_code, len(service.requests)) == (
        status,
        code,
        attempt_count,
    )
    assert snapshot.facts["disaster"] == {}
    assert (code or "no hazard rating on record") in snapshot.get_unknown_reason("disaster.flood")


def test_a_transient_error_is_retried(service, policy):
    service.responses = [(500, b""), (200, HAZARD)]
    assert gather_facts(policy).calls[-1].status == "FOUND"


def test_an_unresponsive_service_times_out(service, policy, settings):
    settings.FACT_TIMEOUT, settings.FACT_MAX_ATTEMPTS = 0.1, 1
    release_event = threading.Event()
    service.responses, service.before_response = [(200, HAZARD)], release_event.wait
    assert gather_facts(policy).calls[-1].error_code == "SOURCE_TIMEOUT"
    release_event.set()


def test_a_service_that_is_down_is_a_failure(policy, settings):
    with bind_closed_port() as url:
        settings.FACT_URLS = {"GET_QUOTATION": url + "/{policyNo}"}
        snapshot = gather_facts(policy)
    assert snapshot.calls[1].error_code == "SOURCE_UNREACHABLE"
    assert "amount" not in snapshot.facts["exposure"]


def test_connectors_are_called_concurrently(service, policy, settings):
    settings.FACT_URLS = {tool: f"{service.url}/{tool}" for tool in PART_BY_TOOL}
    settings.FACT_MAX_ATTEMPTS = 1
    service.responses, service.before_response = [(404, b"")], threading.Barrier(len(PART_BY_TOOL), timeout=4).wait
    assert {call.status for call in gather_facts(policy).calls} == {"NO_RECORD"}
