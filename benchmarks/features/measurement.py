"""Measure a management command as a subprocess, or requests to a real `serve` process."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypedDict

import httpx2

from benchmarks.harness import MANAGE, find_free_port, open_temporary_desk, run_http_server


class Measurement(TypedDict):
    feature: str
    interface: str
    size: str
    seconds: float
    cpuSeconds: float
    peakMB: int


REPEATS = 5
EVALUATIONS = "/api/v1/underwriting/evaluations"
# A child's peak memory includes that of its parent, so a small intermediate process spawns the command.
_USAGE_WRAPPER_SCRIPT = """
import json, os, sys, time
began = time.perf_counter()
_pid, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    json.dump([time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss], file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure_group(group: str, percent: int) -> list[Measurement]:
    open_temporary_desk()
    module = import_module(f"benchmarks.features.{group}")
    base_size = max(1, module.BASE_SIZE * percent // 100)
    return list(module.measure_features((base_size, 10 * base_size)))


def build_measurement(
    feature: str, interface: str, size: str, seconds: float, cpu_seconds: float, peak_kb: int
) -> Measurement:
    """Return one result record.

    `cpu_seconds` and `peak_kb` exclude Postgres. For a server, `peak_kb` is that of its largest process.
    """
    return Measurement(
        feature=feature,
        interface=interface,
        size=size,
        seconds=round(seconds, 4),
        cpuSeconds=round(cpu_seconds, 4),
        peakMB=peak_kb // 1024,
    )


def measure_command(
    feature: str, size: str, *arguments: object, expect: str = "", repeats: int = 1, **environment: str
) -> Measurement:
    """Return the median of `repeats` runs. Raise `RuntimeError` unless each succeeds and prints `expect`."""
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile() as usage_file:
            wrapped_command = [
                sys.executable,
                "-S",
                "-c",
                _USAGE_WRAPPER_SCRIPT,
                usage_file.name,
                *MANAGE,
                *map(str, arguments),
            ]
            result = subprocess.run(wrapped_command, env=os.environ | environment, capture_output=True, text=True)
            if result.returncode or expect not in result.stdout:
                raise RuntimeError(f"{arguments} did not do its work:\n{result.stdout[:2000]}\n{result.stderr[-2000:]}")
            runs.append(json.load(usage_file))
    return build_measurement(feature, "command", size, *statistics.median_low(runs))


class ServerClient:
    """A client for a `serve` with one web process. Its user has both a login session and an API token."""

    def __init__(self, client: httpx2.Client, pid: int, token: str, size: str) -> None:
        self.client, self.pid, self.token, self.size = client, pid, token, size

    def send(self, method: str, path: str, status: int = 200, **content: Any) -> httpx2.Response:
        headers = {} if path.startswith("/admin/") else {"Authorization": f"Bearer {self.token}"}
        response = self.client.request(method, path, headers=headers, **content)
        if response.status_code != status:
            raise RuntimeError(f"{method} {path} answered {response.status_code}: {response.text[:2000]}")
        return response

    def submit(self, path: str, **content: Any) -> str:
        """Post the admin form at `path`, follow the redirect, and return the redirect's URL."""
        redirect_url = self.send("POST", path, 302, **content).headers["Location"]
        self.send("GET", redirect_url)
        return redirect_url

    def evaluate(self, policy_no: str) -> dict[str, Any]:
        return self.send("POST", EVALUATIONS, 201, json={"policyNo": policy_no}).json()

    def measure_call(
        self, feature: str, interface: str, function: Callable[[], object], repeats: int = REPEATS
    ) -> Measurement:
        """Return the median time of `function`, and the peak memory of any server process during the calls.

        The peak includes memory that earlier requests left allocated.
        """
        self._wait_until_idle()
        for process in _list_descendants(self.pid):
            (process / "clear_refs").write_text("5")  # Resets the peak.
        times, cpu_before = [], self.read_cpu_seconds()
        for _ in range(repeats):
            start_time = time.perf_counter()
            function()
            times.append(time.perf_counter() - start_time)
        cpu_seconds = (self.read_cpu_seconds() - cpu_before) / repeats
        return build_measurement(
            feature, interface, self.size, statistics.median(times), cpu_seconds, self.read_peak_kb()
        )

    def measure_page(self, feature: str, path: str, repeats: int = REPEATS) -> Measurement:
        interface = "admin" if path.startswith("/admin/") else "REST"
        return self.measure_call(feature, interface, lambda: self.send("GET", path), repeats)

    def measure_tool(self, feature: str, name: str, **arguments: Any) -> Measurement:
        def call_tool() -> None:
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            if (result := self.send("POST", "/mcp", json=body).json()["result"]).get("isError"):
                raise RuntimeError(f"{name} answered {result}")

        return self.measure_call(feature, "MCP", call_tool)

    def _wait_until_idle(self) -> None:
        """Wait until the server uses no CPU.

        A new process loads the embedding model in the background, which would slow the first requests.
        """
        for _ in range(300):
            before = self.read_cpu_seconds()
            time.sleep(0.05)
            if self.read_cpu_seconds() == before:
                return

    def read_cpu_seconds(self) -> float:
        ticks = sum(
            int(field) for process in _list_descendants(self.pid) for field in _read_stat_fields(process)[11:13]
        )
        return ticks / os.sysconf("SC_CLK_TCK")

    def read_peak_kb(self) -> int:
        statuses = "".join((process / "status").read_text() for process in _list_descendants(self.pid))
        return max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses)))


def _read_stat_fields(process: Path) -> list[str]:
    return (process / "stat").read_text().rpartition(")")[2].split()


def _list_descendants(pid: int) -> list[Path]:
    children = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(_read_stat_fields(process)[1]) == pid:
                children.append(process)
    return [descendant for child in children for descendant in (child, *_list_descendants(int(child.name)))]


def wait_for_jobs() -> None:
    from governance.models import Job

    while Job.objects.unfinished().exists():
        time.sleep(0.05)


@contextmanager
def start_server(size: str, *, teams: tuple[str, ...] = (), queue: bool = False) -> Iterator[ServerClient]:
    """Start `serve`, and yield a client whose user is a senior underwriter, a curator and an auditor."""
    from django.conf import settings
    from django.test import Client
    from django.utils.crypto import get_random_string

    from governance import actions, desk
    from governance.models import Team, User

    roles, port = ["senior", "curator", "auditor"], find_free_port()
    user = User(username=f"benchmark-{port}", roles=roles, all_teams=not teams, authority_limit=10**12)
    user = actions.save_user(actor=desk.get_system_user(), user=user, teams=list(Team.objects.filter(pk__in=teams)))
    token = actions.issue_token(actor=desk.get_system_user(), user=user)
    browser, csrf_token = Client(), get_random_string(32)
    browser.force_login(user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    cookies = {name: cookie.value for name, cookie in browser.cookies.items()} | {settings.CSRF_COOKIE_NAME: csrf_token}
    headers = {"X-CSRFToken": csrf_token, "Accept": "application/json, text/event-stream, */*"}
    options = ["--bind", f"127.0.0.1:{port}", "--workers", "1", *([] if queue else ["--no-queue"])]
    with (
        run_http_server([*MANAGE, "serve", *options], port) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", cookies=cookies, headers=headers, timeout=600) as client,
    ):
        yield ServerClient(client, process.pid, token, size)
