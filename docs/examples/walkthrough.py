"""Take a submission through the API to binding, using only the standard library.

    underwriting-desk adduser walker --role underwriter --all-teams --authority 10000000 --no-password
    TOKEN=$(underwriting-desk token walker) python docs/examples/walkthrough.py http://127.0.0.1:8000

It permanently binds a fictional policy, so run it on the demo.
"""

import json
import os
import sys
import uuid
from datetime import date, timedelta
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

BASE_URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"


def call_api(method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    headers = {
        "Authorization": f"Bearer {os.environ['TOKEN']}",
        "Content-Type": "application/json",
        # If a response is lost, a POST that is retried with the same key takes effect only once.
        "Idempotency-Key": uuid.uuid4().hex,
    }
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(f"{BASE_URL}/api/v1{path}", data, headers, method=method)) as response:
            return json.load(response)
    except HTTPError as error:
        problem = json.load(error)
        sys.exit(f"{method} {path}: {problem['errorCode']}: {problem['detail']}")


def format_date(offset_days: int) -> str:
    return str(date.today() + timedelta(days=offset_days))


policy_no = f"WALK-{uuid.uuid4().hex[:6].upper()}"
submission = {
    "policy": {
        "policyNo": policy_no,
        "productCode": "PROPERTY",
        "insuredName": f"Example Offices {policy_no}",
        "occupancy": "OFFICE",
        "startDate": format_date(14),
        "endDate": format_date(378),
    },
    "quotation": {"sumInsured": 5_000_000, "rate": 0.0012, "premium": 6000, "deductible": 50_000},
    "history": {"claimCountThreeYears": 2, "paidLossThreeYears": 9000},
    "survey": {"fireProtectionStatus": "GOOD", "drainageRemediationCompleted": True, "openIssues": []},
    "disaster": {"riskZone": "Uptown", "dataDate": format_date(-30), "rainstorm": "LOW", "flood": "LOW", "fire": "LOW"},
}
call_api("PUT", f"/policies/{policy_no}", submission)
print("Submitted", policy_no)

evaluation = call_api("POST", "/underwriting/evaluations", {"policyNo": policy_no})
evaluation_path = f"/underwriting/evaluations/{evaluation['id']}"
print("Recommended", evaluation["decision"])
for reason in evaluation["reasons"]:
    print("  ", reason)

decision = {
    "outcome": "APPROVED_WITH_CHANGES",
    "comment": "Both claims were small. A higher deductible takes them out.",
    "terms": {"deductible": 75_000},
    "conditions": [{"text": "Send the signed proposal.", "beforeBinding": True}],
}
review = call_api("POST", f"{evaluation_path}/review", decision)
print("Decided", review["outcome"])

call_api("POST", f"/underwriting/conditions/{review['conditions'][0]['id']}/clear", {"note": "Received."})
call_api("POST", f"{evaluation_path}/bind", {})
policy = call_api("GET", f"/policies/{policy_no}")
print("Now", policy["status"], "with a deductible of", policy["quotation"]["deductible"])
