"""Try the page on this computer: `python serve.py [PORT]`. Export copies this file into the site.

`python -m http.server` would take the files' types from Windows' registry, where a script may be plain text,
which no browser runs. This needs nothing but Python.
"""

import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8000
TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".webmanifest": "application/manifest+json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
}


def type_of(name: str) -> str:
    return TYPES.get(Path(name).suffix, "application/octet-stream")


class Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path: object) -> str:
        return type_of(str(path))


def main(port: int) -> None:
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=Path(__file__).parent))
    except OSError as error:
        sys.exit(f"Port {port} cannot be used ({error.strerror}). Add another to the command: {port + 1}")
    print(f"The page is at http://localhost:{server.server_port}/ until you press Ctrl+C.", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else PORT)
