import pytest

from tests.underwriting.book.factories import PolicyDocumentFactory


class DeskClient:
    """A REST client that saves policies and evaluates them under the starter rules."""

    def __init__(self, client):
        self.client = client

    def put(self, document):
        return self.client.put(f"/api/v1/policies/{document['policy']['policyNo']}", document)

    def create(self, **changes):
        response = self.put(PolicyDocumentFactory(**changes))
        assert response.status_code == 200, response.text
        return response.json()["policy"]["policyNo"]

    def evaluate(self, policy_no=None, **changes):
        request = {"policyNo": policy_no or self.create(**changes)}
        response = self.client.post("/api/v1/underwriting/evaluations", request)
        assert response.status_code == 201, response.text
        return response.json()

    def get_decision(self, policy_no=None, **changes):
        return self.evaluate(policy_no, **changes)["decision"]

    def list_blocking(self, policy_no=None, **changes):
        findings = [finding for check in self.evaluate(policy_no, **changes)["checks"] for finding in check["findings"]]
        return {finding["code"] for finding in findings if finding["blocking"]}


@pytest.fixture
def desk_client(api, senior, guideline):
    return DeskClient(api(senior))
