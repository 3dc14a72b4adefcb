"""Access to every route and admin page, for every role, another team's user and an anonymous client.

Routes are discovered, so a new one is covered as soon as it exists. The expected permissions are restated here from the
description of the roles, not read from the views.
"""

import re
from collections import defaultdict

import pytest
from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from governance.models import AuditEvent
from governance.roles import Role
from tests.config.team_records import SECRET

DECIDERS = {"underwriter", "senior"}
WRITERS = DECIDERS | {"integration"}
READERS = WRITERS | {"auditor"}
KNOWLEDGE_ROLES = READERS | {"curator"}
ALL_ROLES = set(Role.values)
PUBLIC_ROUTES = {"admin/login/", "i18n/setlang/", ""}

# The first pattern that matches "METHOD route" gives the roles that pass the permission check.
API_ROLES = {
    r"\w+ (api/schema|api/docs|metrics|mcp)$": ALL_ROLES,
    r"GET .*/attachments/<": WRITERS,  # Files cannot be masked for an auditor.
    r"GET .*/imports/<.*/file": WRITERS | {"curator"},
    r"GET api/v1/(policies|underwriting|demo|tools)": READERS,
    r"GET api/v1/prompts|POST api/v1/prompts/.*preview": {"curator", "auditor"},
    r"GET |POST api/v1/knowledge/(search|evaluations)": KNOWLEDGE_ROLES,
    r"\w+ api/v1/(knowledge|rulesets|prompts)": {"curator"},
    r"POST api/v1/imports/(hazards|rates)": {"senior", "curator"},
    r"POST .*/accept$": {"senior"},
    r"POST api/v1/sessions(/.*/messages)?$": WRITERS | {"curator"},
    r"\w+ api/v1/(policies|imports|tools|underwriting/(evaluations|tasks)$)": WRITERS,
    r"\w+ api/v1/(underwriting|sessions)": DECIDERS,
}
# The roles that may open a model's changelist.
ADMIN_ROLES = {
    "governance/auditevent": {"auditor"},
    "governance/job": ALL_ROLES,
    "governance/": {"admin", "auditor"},
    "prompts/|evaluations/prompttrial": {"curator", "auditor"},
    "book/(hazardrating|postcodezone|exchangerate|importbatch)|rules/|knowledge/|evaluations/backtest": KNOWLEDGE_ROLES,
    "book/|evaluations/|reviews/": READERS,
}
TEAM_SCOPED_ROUTE = r"api/v1/(policies|imports|sessions|knowledge/documents|underwriting/\w+)/<"


def list_routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(entry, "url_patterns"):
            yield from list_routes(entry.url_patterns, prefix + str(entry.pattern))
        elif "(?P" not in str(entry.pattern):
            yield prefix + str(entry.pattern), entry.callback


def get_allowed_roles(roles_by_pattern, name):
    return next(roles for pattern, roles in roles_by_pattern.items() if re.match(pattern, name))


def send_request(client, method, path):
    """Send a request and roll back its changes. Return the status, the response text and the audit events of writes."""
    last_event_id = AuditEvent.objects.first().pk if method != "GET" else None
    with transaction.atomic():
        content_type = "application/x-www-form-urlencoded" if path.startswith("/admin/") else "application/json"
        body = "" if method == "GET" or path.startswith("/admin/") else "{}"
        response = client.generic(method, path, body, content_type)
        text = b"".join(response.streaming_content if response.streaming else [response.content])
        write_events = last_event_id and list(
            AuditEvent.objects.filter(pk__gt=last_event_id).exclude(action__regex="(refused|exported)$")
        )
        transaction.set_rollback(True)
    return response.status_code, text.decode(errors="replace") + response.get("Location", ""), write_events


@pytest.fixture
def users_by_role(make_user, team_records):
    outsider = make_user(*Role.values, teams=["south"], username="outsider")
    return {role: make_user(role, teams=["north"], username=role) for role in Role.values} | {"outsider": outsider}


def test_every_api_route_admits_the_right_roles_and_no_other_team(team_records, users_by_role, api):
    clients, failures = {name: api(user) for name, user in users_by_role.items()}, defaultdict(list)
    for route, view in list_routes():
        if route.startswith("admin/") or route in PUBLIC_ROUTES:
            continue
        path = team_records.build_api_path(route)
        for method in (name for name in ("GET", "POST", "PUT", "PATCH", "DELETE") if hasattr(view.cls, name.lower())):
            name = f"{method} {route}"
            if (status := send_request(Client(), method, path)[0]) != 401:
                failures[name].append(f"no login: {status}")
            if route == "api/schema":  # Slow to generate, and identical for every role.
                continue
            for role, client in clients.items():
                status, text, write_events = send_request(client, method, path)
                if role == "outsider":
                    has_leak = SECRET.lower() in text.lower().replace(
                        team_records.policy_no.lower(), "" if "<" in route else SECRET.lower()
                    )
                    is_violation = has_leak or (
                        re.match(TEAM_SCOPED_ROUTE, route) and (status not in (400, 404, 415) or write_events)
                    )
                else:
                    is_violation = ('"ACCESS_DENIED"' in text) == (role in get_allowed_roles(API_ROLES, name))
                if is_violation or (status >= 500 and route != "mcp"):
                    failures[name].append(f"{role}: {status}")
    assert not failures, "\n".join(map(str, failures.items()))


def test_every_admin_page_admits_the_right_roles_and_no_other_team(team_records, users_by_role, web):
    clients, failures = {name: web(user) for name, user in users_by_role.items()}, defaultdict(list)
    for route, _view in list_routes():
        if not route.startswith("admin/") or route in PUBLIC_ROUTES or route == "admin/logout/":
            continue
        record = team_records.find_admin_record(route) if "<" in route else None
        path = "/" + re.sub("<[^>]+>", str(record.pk if record else 1), route)
        is_list = re.fullmatch(r"admin/\w+/\w+/", route) and "password_change" not in route
        for method in ("GET", "POST"):
            name = f"{method} {route}"
            status, text, _ = send_request(Client(), method, path)
            if status != 302 or "/admin/login/" not in text:
                failures[name].append(f"no login: {status}")
            for role, client in clients.items():
                if method == "POST" and role not in ("outsider", "auditor", "integration"):
                    continue  # Each page's own tests cover what the other roles may save.
                status, text, write_events = send_request(client, method, path)
                has_leak = SECRET.lower() in text.lower()
                if role == "outsider":
                    is_violation = has_leak or (hasattr(record, "team_path") and (status < 300 or write_events))
                elif is_list and method == "GET":
                    is_violation = (status == 200) != (
                        role in get_allowed_roles(ADMIN_ROLES, route.removeprefix("admin/"))
                    )
                else:
                    has_decision_event = any(
                        event.action.startswith(("review", "policy.bound", "case")) for event in write_events or ()
                    )
                    is_violation = (
                        (role == "auditor" and write_events) or (role == "admin" and has_leak) or has_decision_event
                    )
                if is_violation or status >= 500:
                    failures[name].append(f"{role}: {status}")
    assert not failures, "\n".join(map(str, failures.items()))
