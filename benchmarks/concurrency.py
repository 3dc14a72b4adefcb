"""Run concurrent evaluations against a model with a two-second latency, and time other requests meanwhile.

python -m benchmarks.concurrency [EVALUATIONS]
"""

import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks.harness import main, run_desk_server


def run_benchmark(evaluation_count: int = 50) -> dict[str, object]:
    from governance import actions, desk
    from tests.factories import UserFactory
    from tests.prompts.server import API_KEY, ModelServer, build_answer_step, build_delayed_step, make_valid_answer
    from tests.underwriting.book.factories import PolicyFactory
    from tests.underwriting.evaluations.helpers import publish_guideline

    publish_guideline()
    policy_numbers = [PolicyFactory().policy_no for _ in range(evaluation_count)]
    token = actions.issue_token(actor=desk.get_system_user(), user=UserFactory())
    settings = {"LLM_PROVIDER": "openai-compatible", "LLM_API_KEY": API_KEY, "LLM_MODEL": "loopback"}
    with (
        ModelServer() as model,
        run_desk_server("--workers=1", "--no-queue", LLM_BASE_URL=model.url, **settings) as url,
        httpx2.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=120) as client,
        ThreadPoolExecutor(evaluation_count) as executor,
    ):

        def post_evaluation(policy_no: str) -> str:
            response = client.post("/underwriting/evaluations", json={"policyNo": policy_no})
            return "byModel" if response.json().get("writtenByModel") else f"other{response.status_code}"

        post_evaluation(policy_numbers[0])
        model.set_script(build_delayed_step(2, build_answer_step(make_valid_answer())))
        start_time, read_times_ms = time.perf_counter(), []
        pending = [executor.submit(post_evaluation, policy_no) for policy_no in policy_numbers]
        while not all(future.done() for future in pending):
            request_start = time.perf_counter()
            client.get(f"/policies/{policy_numbers[0]}").raise_for_status()
            read_times_ms.append((time.perf_counter() - request_start) * 1000)
            time.sleep(0.02)
        return {
            "outcomes": Counter(future.result() for future in pending),
            "seconds": round(time.perf_counter() - start_time, 2),
            "otherRequests": len(read_times_ms),
            "otherMedianMs": round(statistics.median(read_times_ms), 1),
            "otherSlowestMs": round(max(read_times_ms), 1),
        }


if __name__ == "__main__":
    main(run_benchmark)
