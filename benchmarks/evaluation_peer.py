"""The baseline that a team would assemble: a seven-node LangGraph, LlamaIndex and ZEN behind FastAPI and uvicorn.

It reads facts with the desk's fact reader and embeds with the desk's model, so neither affects the comparison. It does
less than the desk: one search, and no authentication, checks, queue entry or audit row.
"""

import json
import uuid
from functools import cache
from typing import Any, TypedDict

import zen
from django.db import connection
from django.utils import timezone
from fastapi import FastAPI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

from benchmarks import backtest, llama
from benchmarks.evaluation import PRODUCT, STORE_NAME
from config.startup import start_process

start_process(set_up=False)

from common.jsonio import dumps  # noqa: E402
from governance import desk  # noqa: E402
from underwriting import facts  # noqa: E402
from underwriting.book import queries  # noqa: E402

RULES = backtest.build_definition(1)["rules"]
get_cached_operator = cache(desk.get_system_user)
zen_decision = zen.ZenEngine().create_decision(json.dumps(backtest.build_zen_graph(RULES, "expressionNode")))
retriever = llama.build_hybrid_retriever(llama.open_index(STORE_NAME), 4, product=PRODUCT)
pool = ConnectionPool(
    "host='{HOST}' dbname={NAME} user={USER}".format(**connection.settings_dict),
    max_size=20,
    kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
    open=True,
)


class State(TypedDict, total=False):
    id: str
    policyNo: str
    question: str
    facts: dict[str, Any]
    evidence: list[dict[str, Any]]
    ruleHits: list[dict[str, Any]]
    decision: str
    riskScore: int
    summary: str


def normalize_question(state: State) -> State:
    return {"question": state["question"].strip()}


def collect_facts(state: State) -> State:
    policy = queries.get_policy(get_cached_operator(), state["policyNo"])
    return {"facts": json.loads(dumps(facts.gather_facts(policy, currency="USD", today=timezone.localdate()).facts))}


def retrieve_evidence(state: State) -> State:
    nodes = retriever.retrieve(state["question"])
    return {"evidence": [{"chunkId": node.node_id, "excerpt": node.text, "score": node.score} for node in nodes]}


def evaluate_rules(state: State) -> State:
    results = zen_decision.evaluate(state["facts"])["result"]
    return {"ruleHits": [RULES[int(key[1:])] for key, hit in results.items() if hit]}


def compute_decision(state: State) -> State:
    return {
        "decision": max((rule["decision"] for rule in state["ruleHits"]), default="APPROVE"),
        "riskScore": min(100, 10 + sum(rule["scoreImpact"] for rule in state["ruleHits"])),
    }


def build_summary(state: State) -> State:
    return {"summary": " ".join([state["decision"], *(rule["reason"] for rule in state["ruleHits"])])}


def persist_result(state: State) -> State:
    with pool.connection() as database:
        database.execute("INSERT INTO peer_evaluation VALUES (%s, %s)", [state["id"], Jsonb(state)])
    return {}


builder = StateGraph(State).add_sequence(
    [
        normalize_question,
        collect_facts,
        retrieve_evidence,
        evaluate_rules,
        compute_decision,
        build_summary,
        persist_result,
    ]
)
graph = (
    builder.add_edge(START, "normalize_question")
    .add_edge("persist_result", END)
    .compile(checkpointer=PostgresSaver(pool))
)
app = FastAPI()


@app.get("/health")
def get_health() -> dict[str, str]:
    return {}


@app.post("/api/v1/underwriting/evaluations", status_code=201)
def create_evaluation(request: dict[str, str]) -> dict[str, Any]:
    run_id = str(uuid.uuid4())
    return graph.invoke({"id": run_id, **request}, {"configurable": {"thread_id": run_id}})
