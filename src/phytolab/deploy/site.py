"""The page for phones: static files that lie beside a bundle and run it in the browser."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from phytolab.data.cache import cached, digest
from phytolab.deploy.browser_runtime import RUNTIME, integrity_of
from phytolab.deploy.bundle import CARD, FINGERPRINTS
from phytolab.errors import UserError
from phytolab.models.description import Fusion
from phytolab.output.checksums import CHECKSUMS
from phytolab.output.terminal import warn

PAGE = Path(__file__).with_name("web")
INTEGRITY, WORKER, INDEX = "integrity.json", "service-worker.js", "index.html"
FILES = (*(file.name for file in PAGE.iterdir()), *RUNTIME, INTEGRITY)




def require_servable(fusion: Fusion | None) -> None:
    if fusion and (blocks := fusion.handcrafted):
        raise UserError(
            f"The page cannot serve this run: its handcrafted features ({', '.join(blocks)}) need OpenCV.\n"
            "Export without --web, or export a trained run, or a run fused with features=deep."
        )


def write_site(folder: Path, runtime: Path) -> None:
    """Add the page to the bundle in `folder`."""
    for name, source in RUNTIME.items():
        shutil.copyfile(runtime / source, folder / name)
    model = [file for file in sorted(folder.iterdir()) if file.name not in (CARD, CHECKSUMS, FINGERPRINTS)]
    integrity = {file.name: integrity_of("sha256", file.read_bytes()) for file in model}
    (folder / INTEGRITY).write_text(json.dumps(integrity), encoding="utf-8")
    page = {file.name: file.read_text(encoding="utf-8") for file in sorted(PAGE.iterdir())}
    # The page's own files are stored unchecked, so that a user or a host may reword them.
    stored = dict.fromkeys(["./", INTEGRITY, *(name for name in page if name not in (WORKER, INDEX))], "")
    constants = {"VERSION": digest([integrity, page]), "INTEGRITY": stored | integrity}
    preamble = "".join(
        f"const {name} = {json.dumps(value, indent=2)};\n" for name, value in constants.items()
    )
    for name, text in (page | {WORKER: f"{preamble}\n{page[WORKER]}"}).items():
        (folder / name).write_text(text, encoding="utf-8")


