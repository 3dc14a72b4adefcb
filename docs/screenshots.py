"""Regenerate the screenshots in docs/images from a new demo desk: python -m docs.screenshots"""

import io
import re
import subprocess
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import MANAGE, ROOT, open_temporary_desk, run_desk_server
from tests.workbench.chromium import find_chromium, log_in


def save_screenshot(page: Page, name: str) -> None:
    page.wait_for_load_state()
    page.evaluate("document.fonts.ready")
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    quantized = image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    quantized.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def capture_screenshots(browser: Browser, base_url: str, password: str) -> None:
    def open_home_page(width: int = 1360, height: int = 1020, **options: Any) -> Page:
        page = browser.new_page(base_url=base_url, viewport={"width": width, "height": height}, **options)
        log_in(page, "demo-senior", password)
        return page

    page = open_home_page(height=1700)
    save_screenshot(page, "home")
    case_url = page.locator(".home-scenario").first.get_attribute("href") or ""
    page.set_viewport_size({"width": 1360, "height": 1020})
    page.goto(case_url)
    save_screenshot(page, "case")
    page.get_by_role("link", name="Approve with changes").click()
    page.get_by_label("Reason").fill("Acceptable with a higher deductible, once the drains are mended.")
    page.get_by_label("Premium").fill("84,000")
    page.get_by_label("Deductible").fill("500,000")
    with page.expect_navigation():
        page.get_by_role("button", name="Record the decision").click()
    save_screenshot(page, "decide")

    page = open_home_page(height=760, color_scheme="dark")
    page.goto("/admin/reviews/queueentry/?order=risk")
    save_screenshot(page, "queue")
    page = open_home_page(locale="zh-CN")
    page.goto(case_url)
    save_screenshot(page, "case-zh")


if __name__ == "__main__":
    open_temporary_desk()
    demo_result = subprocess.run([*MANAGE, "demo", "--no-serve"], capture_output=True, text=True, check=True)
    [senior_password] = re.findall(r"demo-senior +(\S+)", demo_result.stdout)
    with run_desk_server("--workers", "1", "--no-queue") as server_url, sync_playwright() as playwright:
        capture_screenshots(playwright.chromium.launch(executable_path=find_chromium()), server_url, senior_password)
