import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.factories import PASSWORD
from tests.workbench.chromium import find_chromium, log_in

TIMEOUT_MS = 30_000


class BrowserSession:
    """One user's browser page. Every page that it navigates to is checked with axe."""

    def __init__(self, page, server_url):
        self.page, self.problems = page, []
        page.on("console", lambda message: message.type == "error" and self._record_problem(message.text))
        page.on("pageerror", self._record_problem)
        page.on(
            "request",
            lambda request: request.url.startswith((server_url, "data:")) or self._record_problem(request.url),
        )

    def _record_problem(self, problem):
        self.problems.append(f"{self.page.url}: {problem}")

    def check(self):
        self.page.wait_for_load_state()
        for violation in Axe().run(self.page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                self._record_problem(f"{violation['id']} in {[node['html'] for node in violation['nodes']]}")
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self._record_problem("the page is wider than the screen")

    def open(self, url):
        self.page.goto(url)
        self.check()

    def find_control(self, name):
        """Return the link or button called `name` in the page's main area.

        Unfold prefixes some names with an icon name.
        """
        main_area, name_filter = self.page.locator("#main"), {"name": re.compile(rf"^([a-z_]+ )?{re.escape(name)}$")}
        return main_area.get_by_role("link", **name_filter).or_(main_area.get_by_role("button", **name_filter)).first

    def press(self, name):
        with self.page.expect_navigation():
            self.find_control(name).click()
        self.check()

    def choose(self, menu_item):
        with self.page.expect_navigation():
            self.page.locator("#nav-sidebar").get_by_role("link", name=menu_item, exact=True).click()
        self.check()

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).last.fill(text)

    def assert_visible(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=TIMEOUT_MS)


@pytest.fixture
def open_browser(live_server, operator, monkeypatch):
    """Yield a factory: `open_browser(user)` is a session that has logged in through the login page.

    The test fails on any console error or serious accessibility violation.
    """
    executable = find_chromium()
    if executable is None:
        pytest.skip("there is no Chromium on PATH, and CHROMIUM names none")
    # Playwright keeps an event loop running in this thread, which Django would treat as an asynchronous context.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    sessions = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)

        def create_session(user, width=1400, **options):
            page = browser.new_page(base_url=live_server.url, viewport={"width": width, "height": 900}, **options)
            page.set_default_timeout(TIMEOUT_MS)
            sessions.append(BrowserSession(page, live_server.url))
            if user:
                log_in(page, user.username, PASSWORD)
            return sessions[-1]

        yield create_session
        connections.close_all()
    assert [problem for session in sessions for problem in session.problems] == []
