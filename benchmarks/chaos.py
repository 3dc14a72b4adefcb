"""Run tasks on two web and two queue instances while killing them and restarting Postgres. Linux only.

    python -m benchmarks.chaos [TASKS] [SEED]

The instances run the commands of docker-compose.yml, as plain processes with a DATABASE_URL. The script fails unless
every accepted task produces exactly one evaluation.
"""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2

from benchmarks.harness import MANAGE, find_free_port, main

DEADLINE_SECONDS = 900


def list_descendants(pid: int) -> list[int]:
    pids = []
    for children_file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, children_file.read_text().split()):
                pids += [child, *list_descendants(child)]
    return pids


def kill_processes(*pids: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Instance:
    def __init__(self, environment: dict[str, str], *arguments: str) -> None:
        self.command, self.environment = [*MANAGE, *arguments], os.environ | environment
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, env=self.environment, stdout=sys.stderr)

    def crash(self) -> None:
        kill_processes(self.process.pid, *list_descendants(self.process.pid))
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


def run_benchmark(task_count: int = 1000, seed: int = 1) -> dict[str, object]:
    from django.conf import settings
    from django.db import connection

    from config.embedded.cluster import Cluster
    from governance import actions, desk
    from governance.chain import seal_pending_records, verification
    from governance.models import Job
    from tests.factories import UserFactory
    from tests.prompts.server import API_KEY, ModelServer, build_answer_step, build_delayed_step, make_valid_answer
    from tests.underwriting.book.factories import PolicyFactory
    from tests.underwriting.evaluations.helpers import publish_guideline
    from underwriting.evaluations.models import Evaluation, Task

    publish_guideline()
    policy_numbers = [PolicyFactory().policy_no for _ in range(20)]
    token = actions.issue_token(actor=desk.get_system_user(), user=UserFactory(roles=["integration"]))
    cluster, rng = Cluster(settings.DESK_HOME, settings.DESK_CACHE), random.Random(seed)
    ports, permits, stop_event = [find_free_port(), find_free_port()], threading.Semaphore(0), threading.Event()
    client = httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60)

    def submit_task(index: int) -> str | None:
        """Submit task `index`, retrying with the same idempotency key at either instance until a request succeeds."""
        permits.acquire()
        body = {
            "policyNo": policy_numbers[index % len(policy_numbers)],
            "question": f"Task {index}: can we write this?",
        }
        while not stop_event.is_set():
            with suppress(httpx2.TransportError):
                url = f"http://127.0.0.1:{rng.choice(ports)}/api/v1/underwriting/tasks"
                response = client.post(url, json=body, headers={"Idempotency-Key": f"task-{index}"})
                if response.is_success:
                    return response.json()["id"]
            time.sleep(0.3)
        return None

    def restart_postgres(stop_signal: signal.Signals) -> None:
        connection.close()
        postmaster_pid = int((cluster.directory / "data" / "postmaster.pid").read_text().split()[0])
        os.kill(postmaster_pid, stop_signal)
        with suppress(ChildProcessError):
            os.waitpid(postmaster_pid, 0)
        time.sleep(2)
        cluster.restart_if_stopped()

    def kill_and_restart(*instances: Instance) -> None:
        for step in (Instance.crash, Instance.start):
            for instance in instances:
                step(instance)

    def wait_until_finished(count: int) -> None:
        while (
            Job.objects.exclude(finished_at=None).count() < count and time.monotonic() < start_time + DEADLINE_SECONDS
        ):
            time.sleep(0.05)

    with ModelServer() as model, ThreadPoolExecutor(8) as clients:
        model.set_script(build_delayed_step(0.05, build_answer_step(make_valid_answer())))
        environment = {
            "DATABASE_URL": f"postgresql://desk@/postgres?host={cluster.socket_directory}",
            "SECRET_KEY": settings.SECRET_KEY,
            "DESK_LOG_LEVEL": "error",
            "LLM_PROVIDER": "openai-compatible",
            "LLM_BASE_URL": model.url,
            "LLM_API_KEY": API_KEY,
            "LLM_MODEL": "loopback",
        }
        web_instances = [
            Instance(environment, "serve", f"--bind=127.0.0.1:{port}", "--no-queue", "--workers=1") for port in ports
        ]
        queue_instances = [Instance(environment, "qcluster") for _ in range(2)]

        def kill_busy_worker() -> None:
            worker_pids = {pid for queue in queue_instances for pid in list_descendants(queue.process.pid)}
            kill_processes(
                *[pid for pid in Job.objects.exclude(runner="").values_list("pid", flat=True) if pid in worker_pids][:1]
            )

        faults = {
            "a busy worker killed": kill_busy_worker,
            "a web instance killed": lambda: kill_and_restart(rng.choice(web_instances)),
            "a queue instance killed": lambda: kill_and_restart(rng.choice(queue_instances)),
            "Postgres restarted": lambda: restart_postgres(signal.SIGINT),
            "one queue's workers killed": lambda: kill_processes(
                *list_descendants(rng.choice(queue_instances).process.pid)[1:]
            ),
            "Postgres killed": lambda: restart_postgres(signal.SIGKILL),
            "every instance killed": lambda: kill_and_restart(*web_instances, *queue_instances),
        }
        start_time, batch_size = time.monotonic(), task_count // (len(faults) + 1)
        try:
            task_ids = clients.map(submit_task, range(task_count))
            for fault_index, (name, inject_fault) in enumerate(rng.sample(list(faults.items()), len(faults))):
                permits.release(batch_size // 2)
                wait_until_finished(fault_index * batch_size + batch_size // 4)
                permits.release(batch_size - batch_size // 2)  # So that the fault hits submissions and jobs.
                time.sleep(rng.uniform(0.05, 0.2))
                print(f"{time.monotonic() - start_time:6.1f} s  {name}", file=sys.stderr)
                inject_fault()
            permits.release(task_count)
            wait_until_finished(task_count)
            time.sleep(1)  # A client whose response was lost with a killed process is about to retry.
            seconds = time.monotonic() - start_time
        finally:
            stop_event.set()
            permits.release(task_count)
            for instance in (*web_instances, *queue_instances):
                instance.stop()
        accepted = set(filter(None, task_ids))

    seal_pending_records()
    evaluation_counts = Counter(Evaluation.objects.values_list("document__question", flat=True))
    succeeded = Task.objects.filter(pk__in=accepted, job__status="SUCCEEDED", evaluation__isnull=False)
    resumed = Job.objects.filter(interruptions__gt=0)
    result = {
        "tasks": task_count,
        "accepted": len(accepted),
        "succeeded": succeeded.count(),
        "lost": task_count - len(evaluation_counts),
        "doubled": sum(evaluation_counts.values()) - len(evaluation_counts) + max(0, Task.objects.count() - task_count),
        "resumed": resumed.count(),
        "longestResumeSeconds": max(
            (round((job.finished_at - job.started_at).total_seconds()) for job in resumed if job.finished), default=0
        ),
        "chainFaults": len(list(verification.find_chain_violations())),
        "faults": list(faults),
        "seconds": round(seconds),
    }
    if result["succeeded"] != task_count or result["lost"] or result["doubled"] or result["chainFaults"]:
        sys.exit(f"FAILED: {result}")
    return result


if __name__ == "__main__":
    main(run_benchmark)
