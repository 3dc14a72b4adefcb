"""One record of every team-scoped kind, created through the API, and the URL parameters that identify them."""

import re

from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile

from governance import desk, jobs
from governance.roles import Role
from tests.knowledge.factories import ingest_document
from tests.underwriting.book.factories import PolicyFactory
from underwriting.book import actions as book
from underwriting.rules import actions as rules
from underwriting.rules import starters

# Occurs in the name, policy number and attachments of every record that only the north team may read.
SECRET = "Zanzibar"


class TeamRecords:
    def __init__(self, api, make_user):
        self.owner = make_user(*Role.values, teams=["north"], username="owner")
        self.client = api(self.owner)
        bound_policy, policy = (
            PolicyFactory(
                policy__policyNo=f"{SECRET.upper()}-{n}", policy__insuredName=f"{SECRET} {n} Mills", team="north"
            )
            for n in (1, 2)
        )
        self.policy_no = policy.policy_no
        guide = ingest_document("NORTH-GUIDE", f"# {SECRET} mills\n\nMills need sprinklers.", team=policy.team)
        rules.draft_ruleset(
            actor=desk.get_system_user(), definition=starters.load_definition("PROPERTY") | {"baseScore": 90}
        )

        bound_evaluation = self.post("underwriting/evaluations", policyNo=bound_policy.policy_no)
        self.post(f"underwriting/evaluations/{bound_evaluation['id']}/review", outcome="APPROVED", comment=SECRET)
        self.post(f"underwriting/evaluations/{bound_evaluation['id']}/bind")
        policy_path = f"policies/{policy.policy_no}"
        schedule = f"Location,Name,Building value\n1,{SECRET} shed,1000\n2,{SECRET} yard,2000\nTotal,,9000\n"
        batch = self.upload(f"{policy_path}/imports/locations", f"{SECRET}.csv", schedule)
        attachment = self.upload(f"{policy_path}/attachments", f"{SECRET}.txt", SECRET)
        policy.refresh_from_db()
        book.replace_losses(actor=self.owner, policy=policy, rows=[{"description": SECRET, "paid": 5, "reserve": 0}])
        task = self.post("underwriting/tasks", policyNo=policy.policy_no, question=f"What of {SECRET}?")
        jobs.run_due_jobs()
        evaluation = self.post("underwriting/evaluations", policyNo=policy.policy_no)
        evaluation_path = f"underwriting/evaluations/{evaluation['id']}"
        self.post(f"{evaluation_path}/review", outcome="MORE_INFORMATION_REQUIRED", comment=SECRET, conditions=[SECRET])
        self.post(f"{evaluation_path}/replays")
        backtest = self.post("rulesets/PROPERTY/versions/2/backtests")

        # The value of each URL parameter, keyed by the path segment that precedes it.
        self.values = {
            "policies": policy.policy_no,
            "scenarios": policy.policy_no,
            "evaluations": evaluation["id"],
            "tasks": task["id"],
            "sessions": evaluation["sessionId"],
            "conditions": policy.conditions.get().pk,
            "imports": batch["id"],
            "attachments": attachment["id"],
            "gaps": policy.gaps.first().pk,
            "documents": guide.key,
            "backtests": backtest["id"],
            "rulesets": "PROPERTY",
            "prompts": "underwriting-analysis",
            "tools": "GET_POLICY",
            "letters": "information",
            "versions": 1,
        }

    def post(self, path, **body):
        return self.parse_response(self.client.post(f"/api/v1/{path}", body))

    def upload(self, path, name, text):
        form = {"file": SimpleUploadedFile(name, text.encode())}
        return self.parse_response(self.client.post(f"/api/v1/{path}", form, "multipart"))

    def parse_response(self, response):
        assert response.status_code < 300, response.content
        return response.json()

    def value(self, route, segment):
        return 2 if segment == "versions" and "backtests" in route else self.values[segment]

    def build_api_path(self, route):
        return "/" + re.sub(r"([\w-]+)/<[^>]+>", lambda match: f"{match[1]}/{self.value(route, match[1])}", route)

    def find_admin_record(self, route):
        """Return the newest record of the model whose admin has `route`.

        For a team-scoped model, it is the north team's.
        """
        for model in admin.site._registry:
            if route.startswith(f"admin/{model._meta.app_label}/{model._meta.model_name}/"):
                rows = model._default_manager.order_by("-pk")
                return (rows.filter(**{model.team_path: "north"}) if hasattr(model, "team_path") else rows).first()
        return None
