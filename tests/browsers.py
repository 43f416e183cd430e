"""A pytest plugin: Chromium, and the checks that every page must pass in it."""

import shutil
from collections.abc import Callable, Iterator

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Browser, Page, sync_playwright

# Text that is cut off by the window or by a box around it, be that box one that scrolls.
CUT_OFF = """() => {
  const cut = [], range = document.createRange();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (!text.data.trim() || !text.parentElement.checkVisibility()) continue;
    if (text.parentElement.closest("thead")?.offsetWidth === 1) continue;  // for screen readers alone
    range.selectNodeContents(text);
    let edge = document.documentElement.clientWidth;
    for (let box = text.parentElement; box !== document.body; box = box.parentElement) {
      if (box.matches("td, th") || getComputedStyle(box).overflowX !== "visible")
        edge = Math.min(edge, box.getBoundingClientRect().right);
    }
    if (range.getBoundingClientRect().right > edge + 1) cut.push(text.data.trim());
  }
  return cut;
}"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    """For a module and not the session: while it is open, Playwright holds the thread's event loop."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if found is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(scope="session")
def assert_accessible() -> Callable[[Page], None]:
    """axe-core, with all its default rules, finds nothing on the page as it stands."""

    def check(page: Page) -> None:
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()

    return check


@pytest.fixture(scope="session")
def assert_whole() -> Callable[[Page], None]:
    """At the page's present width, nothing has to be scrolled sideways to be read."""

    def check(page: Page) -> None:
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

    return check
