"""Chromium helpers for the browser tests and the screenshots."""

import os
import shutil

EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium():
    """Return the executable in the CHROMIUM variable, or else the first one on PATH, or None."""
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, EXECUTABLE_NAMES)), None)


def log_in(page, username, password):
    page.goto("/admin/")
    page.fill("[name=username]", username)
    page.fill("[name=password]", password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/login/" not in url)
