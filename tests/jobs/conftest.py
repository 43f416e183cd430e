"""W&B's offline files, read back as `wandb sync` would send them, and a stand-in for its server."""

import gzip
import json
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

FILE_HEADER, BLOCK, CHUNK_HEADER = 7, 32768, struct.Struct("<IHB")
WHOLE, LAST = 1, 4


def records(path):
    """A .wandb file is a LevelDB log: protobuf messages, cut into chunks that never cross a block."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, message = path.read_bytes(), FILE_HEADER, b""
    while at < len(data):
        if (left := BLOCK - at % BLOCK) < CHUNK_HEADER.size:
            at += left
            continue
        _, length, kind = CHUNK_HEADER.unpack_from(data, at)
        at += CHUNK_HEADER.size + length
        message += data[at - length : at]
        if kind in (WHOLE, LAST):
            yield Record.FromString(message)
            message = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@dataclass(frozen=True)
class Logged:
    folder: Path
    records: list

    def of(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    @property
    def run(self):
        return self.of("run")[0]

    @property
    def config(self):
        return values(self.run.config.update)

    @property
    def history(self):
        return [values(row.item) for row in self.of("history")]

    @property
    def curves(self):
        return [row for row in self.history if "train_loss" in row]

    @property
    def summary(self):
        return values(item for summary in self.of("summary") for item in summary.update)

    def table(self, key):
        [path] = [row[f"{key}.path"] for row in self.history if f"{key}.path" in row]
        table = json.loads((self.folder / "files" / path).read_text())
        return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]


@pytest.fixture(scope="session")
def offline_runs():
    """The W&B runs under a folder."""
    return lambda folder: [
        Logged(path.parent, list(records(path))) for path in sorted(folder.rglob("offline-run-*/*.wandb"))
    ]


class Service(BaseHTTPRequestHandler):
    """Enough of W&B's server to open a run, take its curves and save a workspace. It stores no files."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        self.server.requests.append(request)
        answer = json.dumps(self.answer(request) if self.path == "/graphql" else {}).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def answer(self, request):
        query, given = request["query"], request.get("variables") or {}
        if "upsertBucket" in query:
            project = {"name": given.get("project"), "entity": {"name": "lab"}}
            return {
                "data": {"upsertBucket": {"bucket": {"id": "1", "name": given["name"], "project": project}}}
            }
        if "upsertView" in query:
            return {"data": {"upsertView": {"view": {"id": "1", "name": given["name"]}}}}
        if "RunResumeStatus" in query:
            return {"data": {"model": None}}
        if "viewer" in query:
            return {"data": {"viewer": {"id": "1", "entity": "lab", "username": "lab"}}}
        return {"errors": [{"message": "not in this stand-in"}]}

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    """W&B's client is free to go online, but only to this server on loopback, and has no key yet."""
    import wandb

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.status = [], 200
        server.sent = lambda word: [
            each["variables"] for each in server.requests if word in each.get("query", "")
        ]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        wandb.teardown()  # it reads the environment once
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("WANDB_MODE")
        monkeypatch.setattr("phytolab.tracking.wandb_runs._unreachable", set())
        yield server
        wandb.teardown()
        server.shutdown()


@pytest.fixture
def logged_in(service, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    return service


@pytest.fixture(scope="session")
def logged_sweep(phytolab, tiny, leaves, tmp_path_factory):
    """Two jobs, logged offline. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("runs") / "two optimizers"
    grid = ("-m", "optimizer=adamw,adam", "scheduler=poly", "logger=wandb")
    return folder, phytolab("train", *tiny, *grid, f"data.root={leaves}", f"output_dir={folder}").output


@pytest.fixture
def no_summary(monkeypatch):
    """Its charts take longer than a sweep of tiny jobs."""
    monkeypatch.setattr("phytolab.jobs.sweep.summarise", lambda runs, out: None)
    monkeypatch.setattr("phytolab.jobs.sweep.show_ranking", lambda summary: None)
