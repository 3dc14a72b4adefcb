"""One policy with a large schedule, under a rule set in which one rule reads every location."""

from collections.abc import Iterator
from functools import partial

from benchmarks.features import files
from benchmarks.features.measurement import EVALUATIONS, Measurement, measure_command, start_server
from governance import desk
from governance.admin.base import build_admin_url
from tests.underwriting.evaluations.helpers import publish_guideline, publish_rules
from underwriting.book.actions import save_policy
from underwriting.intake.actions import import_file
from underwriting.rules import starters

BASE_SIZE = 1_000
RULE = {
    "code": "OLD_AND_VALUABLE",
    "scope": "location",
    "when": "location.yearBuilt < 1950 && location.totalValue > 20000000",
    "decision": "MANUAL_REVIEW",
    "scoreImpact": 10,
    "reason": "An old building holds a high value.",
}


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    publish_guideline()
    publish_rules(rules=[*starters.load_definition(files.PRODUCT)["rules"], RULE])
    for count, document in zip(sizes, files.generate_policies(range(2)), strict=True):
        policy, path = save_policy(actor=desk.get_system_user(), document=document), files.write_schedule(count)
        import_file(
            actor=desk.get_system_user(), kind="locations", name=path.name, data=path.read_bytes(), policy=policy
        )
        size, policy_no = f"{count:,} locations", policy.policy_no
        yield measure_command("Evaluate a schedule", size, "evaluate", policy_no, "--json", expect=RULE["code"])
        with start_server(size) as web:
            yield web.measure_call("Evaluate a schedule", "REST", partial(web.evaluate, policy_no))
            yield web.measure_tool("Evaluate a schedule", "evaluate", policyNo=policy_no)
            evaluation = policy.evaluations.first()
            evaluation_path = f"{EVALUATIONS}/{evaluation.pk}"
            yield web.measure_page("Its case page, the first time", build_admin_url(evaluation), repeats=1)
            yield web.measure_page("Its case page", build_admin_url(evaluation))
            yield web.measure_page("Its policy page", build_admin_url(policy))
            yield web.measure_page("Its report", f"{evaluation_path}/report")
            yield web.measure_page("Its full file", f"{evaluation_path}/export")
            yield web.measure_call("Its replay", "REST", partial(web.send, "POST", f"{evaluation_path}/replays", 201))
            yield web.measure_page("Its frozen replay", f"{evaluation_path}/reproduction")
