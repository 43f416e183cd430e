"""How soon the page for phones shows a long history, in headless Chromium with the CPU slowed down.

python benchmarks/page_history.py SITE PHOTO [--checks 1000] [--plots 40] [--slowdown 4]
"""

import shutil
import statistics
import tempfile
import time
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import cyclopts
from playwright.sync_api import sync_playwright

from phytolab.deploy.serve import Handler

REPEATS = 5
COPY_THE_CHECK = """async ([count, plots]) => {
    const { addCheck, allChecks, findPictures } = await import("./history.js");
    const [check] = await allChecks();
    const [picture] = await findPictures([check.id]);
    for (let i = 1; i < count; i++) {
        const own = { id: `${i}`, time: check.time - 3e6 * i, plot: `Plot ${i % plots}` };
        await addCheck({ ...check, ...own }, picture);
    }
}"""
# The time from the start of the navigation to the end of the first frame that has the list in it.
WATCH = """window.shown = new Promise((resolve) => {
    const painted = () => setTimeout(() => resolve(performance.now()));
    const look = () => (document.querySelector(".checks li") ? painted() : requestAnimationFrame(look));
    look();
})"""
TAP = f"""async () => {{
    const start = performance.now();
    location.hash = "history";
    return await ({WATCH}) - start;
}}"""


class QuietHandler(Handler):
    def log_message(self, *_: object) -> None:
        pass


def main(site: Path, photo: Path, checks: int = 1000, plots: int = 40, slowdown: float = 4) -> None:
    """Each check is a copy of that of `photo`, with its picture."""
    with (
        tempfile.TemporaryDirectory() as profile,
        sync_playwright() as playwright,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server,
    ):
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True}
        browser = playwright.chromium.launch_persistent_context(
            profile, executable_path=shutil.which("chromium"), **phone
        )
        page = browser.new_page()
        page.goto(url)
        page.wait_for_selector("#offline[data-stored=true]")
        page.set_input_files("#gallery", photo)
        page.wait_for_selector(".answer")
        page.evaluate(COPY_THE_CHECK, [checks, plots])
        browser.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        page.add_init_script(WATCH)

        cold, tapped = [], []
        for _ in range(REPEATS):
            page.goto("about:blank")
            page.goto(f"{url}#history")
            cold.append(page.evaluate("window.shown") / 1000)
            page.click("nav a")
            page.wait_for_selector("#offline[data-stored=true]")
            tapped.append(page.evaluate(TAP) / 1000)
        start = time.perf_counter()
        page.click("#export")
        page.wait_for_selector("#save", timeout=600_000)
        packing, packed = time.perf_counter() - start, page.text_content("dialog p")
        browser.close()
        server.shutdown()
    print(
        f"{checks:,} checks in {plots} plots, CPU slowed {slowdown:g} times, median of {REPEATS}: "
        f"{statistics.median(tapped):.2f} s from a tap on History, {statistics.median(cold):.2f} s from "
        f"opening the page there. Packed in {packing:.1f} s: {packed}"
    )


if __name__ == "__main__":
    cyclopts.run(main)
