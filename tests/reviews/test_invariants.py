"""Random REST operations by several users, checked against an independent model of the invariants.

The model covers five facts of a policy, one hazard table and the starter rules' thresholds. It imports no product
logic.
"""

import random
from dataclasses import dataclass, field

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.underwriting.book.factories import PolicyDocumentFactory, get_relative_date

MILLION = 1_000_000
LIMITS = {"junior": 6 * MILLION, "underwriter": 50 * MILLION, "senior": 400 * MILLION, "chief": 900 * MILLION}
SENIORS = ("senior", "chief")
ACCUMULATION_LIMIT = 500 * MILLION
ZONES = ("NORTH", "SOUTH")
CHOICES = {
    "fire_protection": ("GOOD", "POOR"),
    "claim_count": (0, 3),
    "sum_insured": (3 * MILLION, 5 * MILLION, 9 * MILLION, 300 * MILLION),
    "zone": ZONES,
    "scheduled_value": (2 * MILLION, 9 * MILLION),
}
STEP_COUNT = 220
EVALUATIONS = "/api/v1/underwriting/evaluations"


@dataclass
class ModelPolicy:
    number: str
    year: int
    values: dict
    # For each field, its last editor and the value that someone else had supplied before that editor's changes.
    supplied: dict = field(default_factory=dict)
    status: str = "OPEN"
    evaluation_ids: list = field(default_factory=list)

    def set_value(self, editor, name, value):
        if value != self.values[name]:
            if self.supplied.get(name, [None])[0] != editor:
                self.supplied[name] = editor, self.values[name]
            self.values[name] = value

    def revert_values(self, editor):
        return self.values | {
            name: value for name, (last_editor, value) in self.supplied.items() if last_editor == editor
        }


def get_amount(values):
    return max(values["sum_insured"], values["scheduled_value"])


def build_parts(values):
    return {
        "quotation": {"sumInsured": values["sum_insured"], "premium": values["sum_insured"] // 1000, "rate": None},
        "survey": {"fireProtectionStatus": values["fire_protection"]},
        "history": {"claimCountThreeYears": values["claim_count"]},
        "disaster": {"riskZone": values["zone"]},
        "locations": [{"totalValue": values["scheduled_value"]}],
    }


class Simulation:
    def __init__(self, seed, clients):
        self.rng, self.clients = random.Random(seed), clients
        self.policies, self.extreme_zones = [], set()
        self.displayed = {}  # By evaluation id: the values and adverse findings that it showed.
        self.approvals = {}  # By evaluation id: the signer, and the countersigner if any.
        self.last_read = {}  # By user and policy number: the revision and the model's state at that time.
        self.binding_count = 0

    def find_adverse_findings(self, policy, values):
        same_zone_policies = [
            other
            for other in self.policies
            if other.status == "BOUND" and (other.year, other.values["zone"]) == (policy.year, values["zone"])
        ]
        conditions = {
            "fire protection": values["fire_protection"] == "POOR",
            "claims": values["claim_count"] >= 2,
            "size": get_amount(values) >= 10 * MILLION,
            "earthquake": values["zone"] in self.extreme_zones,
            "accumulation": sum(get_amount(other.values) for other in same_zone_policies) + get_amount(values)
            > ACCUMULATION_LIMIT,
        }
        return {name for name, applies in conditions.items() if applies}

    def add_policy(self):
        values = {name: self.rng.choice([options[0], *options]) for name, options in CHOICES.items()}
        policy = ModelPolicy(f"P-{len(self.policies)}", 0, values)
        document = PolicyDocumentFactory(policy__policyNo=policy.number)
        for part, content in build_parts(values).items():
            document[part] = document[part] | content if part in document else content
        assert self.clients["feed"].put(f"/api/v1/policies/{policy.number}", document).status_code == 200
        self.policies.append(policy)

    def read_policy(self, user, policy):
        """Assert that the book holds every accepted edit and nothing else."""
        document = self.clients[user].get(f"/api/v1/policies/{policy.number}").json()
        stored = {
            "fire_protection": document["survey"]["fireProtectionStatus"],
            "claim_count": document["history"]["claimCountThreeYears"],
            "sum_insured": document["quotation"]["sumInsured"],
            "zone": document["disaster"]["riskZone"],
            "scheduled_value": document["locations"][0]["totalValue"],
        }
        assert (stored, document["status"]) == (policy.values, policy.status)
        self.last_read[user, policy.number] = document["revision"], dict(policy.values)

    def edit(self, user, policy):
        """Send every field as `user` last read it, with one changed, as a program with a cached copy would."""
        if (user, policy.number) not in self.last_read or self.rng.random() < 0.6:
            self.read_policy(user, policy)
        revision, values = self.last_read.pop((user, policy.number))
        name = self.rng.choice(list(CHOICES))
        value = self.rng.choice(CHOICES[name])
        document = build_parts(values | {name: value}) | {"revision": revision}
        response = self.clients[user].patch(f"/api/v1/policies/{policy.number}", document)
        if response.status_code == 200:
            assert values == policy.values, "An edit from a stale copy was accepted."
            assert policy.status == "OPEN" or value == values[name], "A bound policy was edited."
            policy.set_value(user, name, value)
        else:
            assert response.json()["errorCode"] in ("POLICY_CHANGED", "POLICY_BOUND")

    def import_schedule(self, user, policy):
        value = self.rng.choice(CHOICES["scheduled_value"])
        if value != policy.values["scheduled_value"]:
            upload = {"file": SimpleUploadedFile("schedule.csv", f"Location,Total insured value\n1,{value}\n".encode())}
            route = f"/api/v1/policies/{policy.number}/imports/locations"
            if self.clients[user].post(route, upload, format="multipart").status_code < 300:
                policy.set_value(user, "scheduled_value", value)

    def change_table(self, user, policy):
        zone, rating = policy.values["zone"], self.rng.choice(["LOW", "LOW", "EXTREME"])
        upload = {
            "file": SimpleUploadedFile(
                "hazards.csv", f"Zone,Date,Earthquake\n{zone},{get_relative_date(-1)},{rating}\n".encode()
            )
        }
        assert self.clients["curator"].post("/api/v1/imports/hazards", upload, format="multipart").status_code < 300
        (self.extreme_zones.add if rating == "EXTREME" else self.extreme_zones.discard)(zone)

    def record_evaluation(self, policy, evaluation_id):
        if evaluation_id not in self.displayed:
            policy.evaluation_ids.append(evaluation_id)
            self.displayed[evaluation_id] = dict(policy.values), self.find_adverse_findings(policy, policy.values)

    def evaluate(self, user, policy):
        evaluation = self.clients[user].post(EVALUATIONS, {"policyNo": policy.number}).json()
        if policy.status == "OPEN":
            assert evaluation["decision"] != "APPROVE" or not self.find_adverse_findings(policy, policy.values)
            self.record_evaluation(policy, evaluation["id"])

    def post_to_case(self, user, policy, route, body=None):
        """Act on the latest evaluation or, sometimes, from a stale tab."""
        if not policy.evaluation_ids:
            self.evaluate(user, policy)
        evaluation_id = self.rng.choice([*policy.evaluation_ids[-1:] * 5, *policy.evaluation_ids[-2:]])
        response = self.clients[user].post(f"{EVALUATIONS}/{evaluation_id}/{route}", body or {})
        assert response.status_code < 500
        return evaluation_id, response

    def approve(self, user, policy):
        if self.rng.random() < 0.7:
            self.evaluate(user, policy)
        evaluation_id, response = self.post_to_case(user, policy, "review", {"outcome": "APPROVED", "comment": "Fine."})
        if response.status_code == 201:
            self.approvals[evaluation_id] = [user]

    def reconfirm(self, user, policy):
        approved_ids = [evaluation_id for evaluation_id in policy.evaluation_ids if evaluation_id in self.approvals]
        displayed_id, response = self.post_to_case(user, policy, "reconfirm")
        if evaluation_id := response.json().get("evaluationId"):
            self.record_evaluation(policy, evaluation_id)
        if response.status_code == 201:
            assert self.find_adverse_findings(policy, policy.values) <= self.displayed[approved_ids[-1]][1]
            for name in ("sum_insured", "scheduled_value"):
                assert policy.values[name] == self.displayed[displayed_id][0][name], "Unseen terms were signed."
            self.approvals[evaluation_id] = [user]
        elif (
            latest := self.clients[user].get(f"{EVALUATIONS}?policyNo={policy.number}").json()
        ) and policy.status == "OPEN":
            self.record_evaluation(policy, latest[0]["id"])

    def countersign(self, user, policy):
        evaluation_id, response = self.post_to_case(user, policy, "countersign", {"comment": "Agreed."})
        if response.status_code == 201:
            assert user in SENIORS and user not in self.approvals[evaluation_id]
            self.approvals[evaluation_id].append(user)

    def bind(self, user, policy):
        evaluation_id, response = self.post_to_case(user, policy, "bind")
        if response.status_code != 201:
            return
        signer, *countersigners = self.approvals[evaluation_id]
        displayed_values, accepted = self.displayed[evaluation_id]
        assert policy.status == "OPEN"
        assert policy.values == displayed_values
        assert response.json()["terms"]["sumInsured"] == displayed_values["sum_insured"]
        assert self.find_adverse_findings(policy, policy.values) <= accepted
        assert all(get_amount(policy.values) <= LIMITS[name] for name in (signer, user, *countersigners))
        reverted = policy.revert_values(signer)
        if not self.find_adverse_findings(policy, reverted) <= accepted or get_amount(reverted) > LIMITS[signer]:
            assert countersigners, f"{signer} bound alone after changing {policy.supplied}."
        policy.status = "BOUND"
        self.binding_count += 1

    def renew(self, user, policy):
        number = f"P-{len(self.policies)}"
        if (
            self.clients["feed"].post(f"/api/v1/policies/{policy.number}/renewals", {"policyNo": number}).status_code
            == 201
        ):
            self.policies.append(ModelPolicy(number, policy.year + 1, dict(policy.values)))

    def cancel(self, user, policy):
        request = {"effectiveDate": get_relative_date(0), "reason": "Sold."}
        if self.clients[user].post(f"/api/v1/policies/{policy.number}/cancellation", request).status_code == 201:
            assert policy.status == "BOUND" and get_amount(policy.values) <= LIMITS[user]
            policy.status = "CANCELLED"

    def run_step(self):
        open_policies = [policy for policy in self.policies if policy.status == "OPEN"]
        if len(open_policies) < 2:
            return self.add_policy()
        weights = {
            self.edit: 5,
            self.import_schedule: 1,
            self.change_table: 1,
            self.evaluate: 1,
            self.approve: 5,
            self.reconfirm: 2,
            self.countersign: 2,
            self.bind: 6,
        }
        if self.rng.random() < 0.08:
            operation, policy = self.rng.choice([self.renew, self.cancel, self.edit]), self.rng.choice(self.policies)
        else:
            [operation], policy = (
                self.rng.choices(list(weights), list(weights.values())),
                self.rng.choice(open_policies[:3]),
            )
        operation(self.rng.choice(list(LIMITS)), policy)
        return self.read_policy("feed", policy)


@pytest.mark.fuzz
@pytest.mark.parametrize("seed", range(3))
def test_no_binding_is_unsafe_and_no_edit_is_lost(api, make_user, seed):
    clients = {"feed": api(make_user("integration")), "curator": api(make_user("curator"))}
    for name, limit in LIMITS.items():
        clients[name] = api(make_user("senior" if name in SENIORS else "underwriter", authority_limit=limit))
    simulation = Simulation(seed, clients)
    for _step in range(STEP_COUNT):
        simulation.run_step()
    assert simulation.binding_count >= 3
