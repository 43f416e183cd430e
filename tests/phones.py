"""Three browsers at a phone's size behind one interface, and a web host on the loopback that can fail."""

import base64
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest
from axe_playwright_python.sync_playwright import Axe
from selenium import webdriver
from selenium.common import JavascriptException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from phytolab.deploy import serve

PATIENCE = 120  # seconds, enough for a busy machine to start the model
PROGRAMS = {
    "chromium": ("chromedriver", "chromium"),
    "firefox": ("geckodriver", "firefox-esr"),
    "webkit": ("WebKitWebDriver", "Xvfb"),
}
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # so that it cannot call its maker
INVISIBLE = dict.fromkeys(map(ord, "\u2068\u2069")) | {0xA0: " "}


class Host(ThreadingHTTPServer):
    """Each has its own port, and so its own storage in the browser."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requests: list[tuple[str, str, str | None]] = []  # each one's method, file and range
        self.stalls_in = ""  # a file that stops halfway, once, until the connection is `dropped`
        self.dropped = Event()
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """A page that closes in the middle of a download is no error."""

    def stop(self) -> None:
        self.dropped.set()
        self.shutdown()
        self.server_close()


class _Handler(serve.Handler):
    def __init__(self, request, address, host: Host) -> None:
        super().__init__(request, address, host, directory=host.folder)

    def log_message(self, *_: object) -> None:
        pass

    def parse_request(self) -> bool:
        if understood := super().parse_request():
            self.server.requests.append((self.command, self.path[1:], self.headers["Range"]))
        return understood

    def do_GET(self) -> None:
        host, name, wanted = self.server, self.path[1:], self.headers["Range"]
        if not (wanted or (name and name == host.stalls_in)):
            return super().do_GET()
        content = (host.folder / name).read_bytes()
        start = int(wanted.removeprefix("bytes=").partition("-")[0]) if wanted else 0
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(content) - start))
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(content[start:] if wanted else content[: len(content) // 2])
        if not wanted:
            host.stalls_in = ""
            host.dropped.wait()
        return None


@contextmanager
def _driver(browser: str, profile: Path) -> Iterator[webdriver.Remote]:
    """Given a driver's path, Selenium never starts its manager, which downloads and sends statistics."""
    driver, other = map(shutil.which, PROGRAMS[browser])
    if not (driver and other):
        pytest.skip(f"{' and '.join(PROGRAMS[browser])} are not both on PATH")
    with ExitStack() as stack:
        if browser == "chromium":
            options = webdriver.ChromeOptions()
            options.binary_location = other
            as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
            options.arguments.extend(
                ["--headless", "--disable-gpu", f"--user-data-dir={profile}", NO_NAMES, *as_root]
            )
            yield stack.enter_context(webdriver.Chrome(options, webdriver.ChromeService(driver)))
        elif browser == "firefox":
            options = webdriver.FirefoxOptions()
            options.binary_location, options.enable_bidi = other, True
            options.arguments.extend(["--headless", "--profile", str(profile)])
            options.set_preference("network.dns.disabled", True)
            options.set_preference("widget.gtk.overlay-scrollbars.enabled", True)
            yield stack.enter_context(webdriver.Firefox(options, webdriver.FirefoxService(driver)))
        else:
            command = [other, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x1024x24"]
            screen = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(screen.terminate)
            display = {
                "DISPLAY": f":{screen.stdout.readline().strip()}",
                "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            }
            service = webdriver.WebKitGTKService(driver, env=os.environ | display)
            yield stack.enter_context(webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service))


class Phone(ExitStack):
    """Whatever names an element takes a CSS selector, and waits for it to appear."""

    def __init__(self, browser: str, profile: Path) -> None:
        super().__init__()
        self.browser, self.profile = browser, profile
        self.restart()

    def restart(self) -> None:
        self.close()
        self.driver = self.enter_context(_driver(self.browser, self.profile))
        self.driver.set_script_timeout(PATIENCE)
        self.resize(360, 740)

    def resize(self, width: int, height: int) -> None:
        if self.browser == "chromium":
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        elif self.browser == "firefox":
            viewport = {"width": width, "height": height}
            self.driver.browsing_context.set_viewport(
                context=self.driver.current_window_handle, viewport=viewport
            )
        else:  # its window cannot be narrower than its toolbar
            self.driver.set_window_size(width, height + self.run("return outerHeight - innerHeight"))

    def run(self, script: str, *arguments: object):
        """The body of an async function."""
        return self.driver.execute_script(f"return (async () => {{ {script} }})()", *arguments)

    def until(self, condition, what: str = ""):
        try:
            # A script fails if the page reloads under it.
            return WebDriverWait(self.driver, PATIENCE, 0.2, [JavascriptException]).until(
                lambda _: condition()
            )
        except Exception as error:
            pytest.fail(f"Waited for {what} ({type(error).__name__}), and saw:\n{self.texts('body')}")

    def find(self, selector: str):
        return self.until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are there now."""
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
        return [text.translate(INVISIBLE) for text in self.run(script, selector)]

    def text(self, selector: str) -> str:
        return self.until(lambda: self.texts(selector), selector)[0]

    def expect(self, selector: str, text: str) -> None:
        self.until(lambda: any(text in each for each in self.texts(selector)), f"{text!r} in {selector}")

    def reach(self, selector: str):
        self.run("arguments[0].scrollIntoView({ block: 'center' })", element := self.find(selector))
        return element

    def tap(self, selector: str) -> None:
        self.reach(selector).click()

    def write(self, selector: str, text: str) -> None:
        self.run("arguments[0].value = ''", field := self.reach(selector))
        field.send_keys(text, Keys.TAB)

    def visit(self, url: str) -> None:
        self.driver.get("about:blank")
        self.driver.get(url)

    def open(self, url: str) -> None:
        """And wait until the model is ready, and the page knows whether it works offline."""
        self.visit(url)
        self.find("#offline[data-stored]")

    def go(self, screen: str) -> None:
        script = "document.querySelector('#screen').replaceChildren(); location.hash = arguments[0]"
        if self.run("return location.hash.slice(1)") != screen:
            self.run(script, screen)
        self.find("#screen h1")

    def speak(self, code: str) -> None:
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('change'))"
        self.run(script, self.find("#language"), code)
        self.find(f"html[lang={code}] #language [selected][value={code}]")

    def check(self, *photos: Path, by: str = "#gallery") -> str:
        """Gives the screen that follows."""
        self.run("document.querySelector('#screen').replaceChildren()")
        self.find(f"{by}:enabled").send_keys("\n".join(map(str, photos)))
        self.find("#screen h1")
        return self.run("return location.hash.slice(1)")

    def save(self, file: Path, then: str = "Every check") -> Path:
        """Each browser downloads in its own way, so this takes the bytes from the link that it taps."""
        self.go("history")
        self.tap("#export")
        script = """
            const [link] = arguments, reader = new FileReader();
            link.addEventListener("click", (event) => event.preventDefault());
            reader.readAsDataURL(await (await fetch(link.href)).blob());
            await new Promise((resolve) => (reader.onload = resolve));
            return reader.result.split(",")[1];
        """
        file.write_bytes(base64.b64decode(self.run(script, self.find("a#save[download$='.zip']"))))
        self.tap("#save")
        self.expect("#unsaved", then)
        return file

    @contextmanager
    def full_disk(self) -> Iterator[None]:
        """Until the page is opened again, writing to IndexedDB or the cache fails as it does without room."""
        self.run("""
            const full = () => new DOMException("No room", "QuotaExceededError");
            window.real = [IDBObjectStore.prototype.put, Cache.prototype.put];
            IDBObjectStore.prototype.put = () => { throw full(); };
            Cache.prototype.put = () => Promise.reject(full());
        """)
        yield
        self.run("[IDBObjectStore.prototype.put, Cache.prototype.put] = window.real")

    @cached_property
    def _axe(self) -> str:
        return Axe().axe_script

    def faults(self) -> list[str]:
        """What axe-core finds on the screen, and whether it scrolls sideways."""
        if not self.run("return Boolean(window.axe)"):
            self.driver.execute_script(self._axe)
        return self.run("""
            const { violations } = await window.axe.run({ preload: false });
            const { scrollWidth, clientWidth } = document.documentElement;
            const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
            return scrollWidth > clientWidth ? [...found, "too wide"] : found;
        """)
