"""Time evaluations over HTTP against the peer in evaluation_peer.py: python -m benchmarks.evaluation [REQUESTS]

Both servers have the same Postgres, 3,000 chunks, 1,000 policies, 30 rules and number of web processes. They alternate
on the same requests, each of which has a question that neither has cached, and they must agree on every score.
"""

import http.client
import json
import random
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

from benchmarks import backtest, corpus, llama, search
from benchmarks.harness import find_free_port, main, run_desk_server, run_http_server

PRODUCT = "PROPERTY"
STORE_NAME = "evaluation"
CHUNK_COUNT, POLICY_COUNT = 3000, 1000
CLIENT_COUNTS = (1, 8)
ROUNDS = 9  # Many short rounds, so that a change in machine speed affects both servers equally.
WARM_UP_REQUESTS = 200


def prepare_data() -> str:
    """Load the data of both servers, and return an API token."""
    from django.db import connection
    from langgraph.checkpoint.postgres import PostgresSaver

    from governance import actions, desk
    from governance.models import User
    from underwriting.book.actions import save_policies
    from underwriting.rules.actions import draft_ruleset, publish_ruleset

    guidelines = list(corpus.generate_documents(CHUNK_COUNT))
    corpus.publish_corpus(guidelines)
    llama.load_index(STORE_NAME, corpus.iter_rows(guidelines))

    actor = desk.get_system_user()
    definition = backtest.build_definition(1) | {"productCode": PRODUCT}
    publish_ruleset(actor=actor, ruleset=draft_ruleset(actor=actor, definition=definition))
    documents = backtest.generate_documents(range(POLICY_COUNT))
    save_policies(
        actor=actor,
        documents=(document | {"policy": document["policy"] | {"productCode": PRODUCT}} for document in documents),
    )
    with PostgresSaver.from_conn_string(
        "host='{HOST}' dbname={NAME} user={USER}".format(**connection.settings_dict)
    ) as saver:
        saver.setup()
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE peer_evaluation (id uuid PRIMARY KEY, result jsonb)")
        cursor.execute("VACUUM ANALYZE")
    user = User(username="benchmark", roles=["integration"], all_teams=True)
    return actions.issue_token(actor=actor, user=actions.save_user(actor=actor, user=user, teams=[]))


def generate_request_bodies() -> Iterator[bytes]:
    rng, questions = random.Random(0), [text for texts in search.load_questions().values() for text in texts]
    for number in count():
        question = f"{rng.choice(questions)} ({number})"
        yield json.dumps({"policyNo": f"BENCH-{rng.randrange(POLICY_COUNT)}", "question": question}).encode()


def time_requests(base_url: str, token: str, bodies: list[bytes], client_count: int) -> tuple[float, list[int]]:
    """Post `bodies` from `client_count` threads. Return the wall-clock milliseconds per evaluation, and the scores."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def send_batch(batch: list[bytes]) -> list[bytes]:
        connection, responses = http.client.HTTPConnection(base_url.removeprefix("http://"), timeout=120), []
        for body in batch:
            connection.request("POST", "/api/v1/underwriting/evaluations", body, headers)
            response = connection.getresponse()
            responses.append(response.read())
            if response.status != 201:
                raise RuntimeError(f"{base_url} answered {response.status}: {responses[-1]!r}")
        connection.close()
        return responses

    start_time = time.perf_counter()
    with ThreadPoolExecutor(client_count) as executor:
        batches = list(executor.map(send_batch, [bodies[offset::client_count] for offset in range(client_count)]))
    elapsed = time.perf_counter() - start_time
    return elapsed * 1000 / len(bodies), [json.loads(response)["riskScore"] for batch in batches for response in batch]


def run_benchmark(request_count: int = 160) -> dict[str, object]:
    from config.server.supervisor import DEFAULT_WORKERS

    token, body_iterator, port = prepare_data(), generate_request_bodies(), find_free_port()
    peer_command = [sys.executable, "-m", "uvicorn", "benchmarks.evaluation_peer:app", "--no-access-log"]
    peer_command += ["--port", str(port), "--workers", str(DEFAULT_WORKERS), "--timeout-worker-healthcheck", "60"]
    results = {}
    with run_desk_server() as desk_url, run_http_server(peer_command, port):
        base_urls = {"ours": desk_url, "peer": f"http://127.0.0.1:{port}"}
        for _round in range(2):
            bodies = list(islice(body_iterator, WARM_UP_REQUESTS))
            for base_url in base_urls.values():
                time_requests(base_url, token, bodies, max(CLIENT_COUNTS))
        for client_count in CLIENT_COUNTS:
            times: dict[str, list[float]] = {side: [] for side in base_urls}
            for _round in range(ROUNDS):
                bodies, scores = list(islice(body_iterator, request_count)), []
                for side, base_url in base_urls.items():
                    milliseconds, round_scores = time_requests(base_url, token, bodies, client_count)
                    times[side].append(milliseconds)
                    scores.append(round_scores)
                if scores[0] != scores[1]:
                    raise AssertionError("The peer and the desk do not give the same scores.")
            medians = {f"{side}Ms": round(statistics.median(samples), 2) for side, samples in times.items()}
            results[f"clients{client_count}"] = medians | {"ratio": round(medians["peerMs"] / medians["oursMs"], 2)}
    return {"webProcesses": DEFAULT_WORKERS, **results, "ratio": min(result["ratio"] for result in results.values())}


if __name__ == "__main__":
    main(run_benchmark)
