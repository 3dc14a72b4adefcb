"""Write the data that the upgrade test opens, using only a released version's commands and REST API.

    python -m tests.upgrade.write_release_data RELEASED_CHECKOUT tests/upgrade/data/format-N

RELEASED_CHECKOUT is a clone of the released commit in which `make install` has run.
"""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

from benchmarks.harness import find_free_port, run_http_server
from tests.isolation import set_isolated_environment
from tests.loopback import bind_closed_port

SCHEDULE = """Loc #,Street address,State,ZIP,Construction,Year built,Sq ft,Building value,Contents
1,12 Café Row,MA,01604,Joisted masonry,1987,12000,"$2,200,000","$300,000"
2,480 Harbor Road,ME,04101,Steel frame,2009,15500,"$2,000,000","$500,000"
Total,,,,,,,"$4,200,000","$800,000"
"""
LOSS_RUN = """Valued as of {valuation_date},,,,,
Claim no,Date of loss,Cause,Status,Paid,Reserve
C-1,{loss_date},Water damage,Closed,"$4,250.50",$0.00
"""
HAZARDS = """Postcode,Data date,Flood,Rainstorm,Fire
01604,{data_date},Low,Medium,Low
04101,{data_date},Low,Low,Low
"""
RATES = "From,To,Rate,Date\nGBP,USD,1.3,{rate_date}\n"
POLICY_NUMBERS = ("UP-APPROVED", "UP-BOUND", "UP-CANCELLED", "UP-QUEUED", "UP-RENEWAL")
# Routes whose responses are recorded. A later release may add fields to them, but not lose or change a value.
RECORDED_ROUTES = (
    *(f"policies/{policy_no}{suffix}" for policy_no in POLICY_NUMBERS for suffix in ("", "/changes", "/attachments")),
    "policies?limit=500",
    "imports",
    "knowledge/documents/UP-GUIDE/versions",
    "rulesets/PROPERTY/versions",
    "prompts/underwriting-analysis/versions",
    "underwriting/reviews?limit=500",
    "underwriting/bindings?limit=500",
    "underwriting/conditions",
    "underwriting/evaluations?limit=8",
)


def format_date(offset_days):
    return (datetime.now(UTC) + timedelta(days=offset_days)).date().isoformat()


def build_document(policy_no):
    return {
        "policy": {
            "policyNo": policy_no,
            "productCode": "PROPERTY",
            "insuredName": f"Larkfield Offices {policy_no} 鹭湾",
            "occupancy": "OFFICE",
            "address": f"1 {policy_no} Street",
            "startDate": format_date(14),
            "endDate": format_date(378),
        },
        "quotation": {"sumInsured": 5_000_000, "rate": 0.0012, "premium": 6000, "deductible": 50_000},
        "history": {"claimCountThreeYears": 0, "paidLossThreeYears": 0},
        "survey": {"fireProtectionStatus": "GOOD", "drainageRemediationCompleted": True, "openIssues": []},
        "disaster": {"riskZone": "Uptown", "dataDate": format_date(-30)}
        | dict.fromkeys(("rainstorm", "flood", "fire"), "LOW"),
    }


class ReleasedDesk:
    def __init__(self, checkout):
        self.script = str(checkout / ".venv/bin/underwriting-desk")
        self.port = find_free_port()

    def run_command(self, *arguments):
        return subprocess.run([self.script, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout

    def create_client(self, username, *roles):
        """Add a user, and return a function that calls the API with their token."""
        self.run_command("adduser", username, "--role", *roles, "--all-teams", "--authority=50000000", "--no-password")
        token = self.run_command("token", username, "--days=3650").strip()

        def call_api(method, route, body=None, **options):
            url, headers = f"http://127.0.0.1:{self.port}/api/v1/{route}", {"Authorization": f"Bearer {token}"}
            response = httpx2.request(method, url, json=body, headers=headers, timeout=120, **options)
            assert response.is_success, response.text
            return response.json()

        call_api.token = token
        return call_api


def write_versions(author, publisher):
    """Leave a retired, a published and a draft version of a guideline, and replace the rule set and the prompt."""
    guideline = {"title": "Cold stores", "type": "RISK_GUIDE", "productCode": "PROPERTY"}
    versions = "knowledge/documents/UP-GUIDE/versions"
    author("POST", "knowledge/documents", guideline | {"id": "UP-GUIDE", "content": "Refer polystyrene panels."})
    publisher("POST", f"{versions}/1/publish")
    author("POST", versions, guideline | {"content": "Cold stores need ammonia leak detectors in every plant room."})
    publisher("POST", f"{versions}/2/publish")
    author("POST", versions, guideline | {"content": "Cold stores need a thermographic survey."})

    versions = "rulesets/PROPERTY/versions"
    rule_set = author("GET", versions)[-1]
    definition = {name: rule_set[name] for name in ("productCode", "currency", "guideline", "rules")}
    version = author("POST", versions, definition | {"baseScore": 12})["version"]
    author("POST", f"{versions}/{version}/backtests")
    publisher("POST", f"{versions}/{version}/publish")

    versions = "prompts/underwriting-analysis/versions"
    prompt = author("GET", "prompts/underwriting-analysis")
    body = {"body": f"{prompt['body']}\nBe brief.", "requiredVariables": prompt["requiredVariables"]}
    version = author("POST", versions, body)["version"]
    publisher("POST", f"{versions}/{version}/activate")


def import_file(client, route, content):
    client("POST", route, files={"file": ("import.csv", content.encode())})


def write_cases(underwriter, feed):
    """Return the ids of the approved evaluation and of the queued task."""
    for policy_no in POLICY_NUMBERS[:-1]:
        feed("PUT", f"policies/{policy_no}", build_document(policy_no))
    import_file(feed, "policies/UP-APPROVED/imports/locations", SCHEDULE)
    loss_run = LOSS_RUN.format(valuation_date=format_date(-10), loss_date=format_date(-1300))
    import_file(feed, "policies/UP-APPROVED/imports/losses", loss_run)
    feed("POST", "policies/UP-APPROVED/attachments", files={"file": ("survey.txt", b"Well kept.")})

    evaluation_ids = {}
    for policy_no in ("UP-BOUND", "UP-CANCELLED", "UP-APPROVED"):
        evaluation_ids[policy_no] = underwriter("POST", "underwriting/evaluations", {"policyNo": policy_no})["id"]
        evaluation_path = f"underwriting/evaluations/{evaluation_ids[policy_no]}"
        review = {"outcome": "APPROVED_WITH_CHANGES", "comment": "Clean.", "terms": {"deductible": 75_000}}
        underwriter("POST", f"{evaluation_path}/review", review | {"conditions": ["Test the alarms every year."]})
        if policy_no != "UP-APPROVED":
            underwriter("POST", f"{evaluation_path}/bind")
    underwriter("PATCH", "policies/UP-CANCELLED", {"status": "CANCELLED"})
    underwriter("POST", "policies/UP-BOUND/renewals", {"policyNo": "UP-RENEWAL"})
    task = underwriter("POST", "underwriting/tasks", {"policyNo": "UP-QUEUED"})
    return {"approvedEvaluationId": evaluation_ids["UP-APPROVED"], "taskId": task["id"]}


def main(checkout, output_directory):
    set_isolated_environment()
    os.environ["LOGNAME"] = "operator"  # The audit log names the account that runs a command.
    desk = ReleasedDesk(checkout)
    desk.run_command("demo", "--no-serve")
    underwriter = desk.create_client("upgrade-underwriter", "senior", "curator")
    publisher = desk.create_client("upgrade-publisher", "curator")
    feed = desk.create_client("upgrade-feed", "integration")
    command = [desk.script, "serve", f"--bind=127.0.0.1:{desk.port}", "--workers=1", "--no-queue"]
    with (
        bind_closed_port() as url,
        run_http_server(command, desk.port, BIND_WEBHOOK_URL=url, BIND_WEBHOOK_SECRET="secret"),
    ):
        import_file(publisher, "imports/hazards", HAZARDS.format(data_date=format_date(-30)))
        import_file(publisher, "imports/rates", RATES.format(rate_date=format_date(-1)))
        write_versions(underwriter, publisher)
        manifest = write_cases(underwriter, feed)
        responses = {route: underwriter("GET", route) for route in RECORDED_ROUTES}
    output_directory.mkdir(parents=True, exist_ok=True)
    manifest |= {
        "head": json.loads(desk.run_command("backup", output_directory / "desk.dump", "--json"))["head"],
        "writtenAt": datetime.now(UTC).isoformat(),
        "token": underwriter.token,
        "responses": responses,
    }
    (output_directory / "manifest.json").write_text(json.dumps(manifest, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
