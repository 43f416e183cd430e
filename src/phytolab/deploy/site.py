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
from phytolab.deploy.bundle import CARD, FINGERPRINTS
from phytolab.errors import UserError
from phytolab.models.description import Fusion
from phytolab.output.checksums import CHECKSUMS
from phytolab.output.terminal import warn

PACKAGE = "onnxruntime-web@1.31.1"
PACKAGE_INTEGRITY = (
    "sha512-5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
)
RUNTIME_VARIABLE = "PHYTOLAB_ONNXRUNTIME_WEB"
NPM_SECONDS = 600

# Renamed, since some hosts serve .mjs with a type that browsers refuse.
RUNTIME = {
    "onnxruntime.js": "dist/ort.wasm.bundle.min.mjs",
    "onnxruntime.wasm": "dist/ort-wasm-simd-threaded.wasm",
}
PAGE = Path(__file__).with_name("web")
INTEGRITY, WORKER, INDEX = "integrity.json", "service-worker.js", "index.html"
FILES = (*(file.name for file in PAGE.iterdir()), *RUNTIME, INTEGRITY)

_OTHER_WAY = f"unpack the npm package {PACKAGE} yourself and set {RUNTIME_VARIABLE} to its folder"


def require_servable(fusion: Fusion | None) -> None:
    if fusion and (blocks := fusion.handcrafted):
        raise UserError(
            f"The page cannot serve this run: its handcrafted features ({', '.join(blocks)}) need OpenCV.\n"
            "Export without --web, or export a trained run, or a run fused with features=deep."
        )


def find_runtime() -> Path:
    """The folder of onnxruntime-web: the user's own, or one that npm fetched into the cache."""
    named = os.environ.get(RUNTIME_VARIABLE)
    if not named:
        return cached("onnxruntime-web", PACKAGE_INTEGRITY, _fetch)
    for source in RUNTIME.values():
        if not Path(named, source).is_file():
            raise UserError(
                f"{RUNTIME_VARIABLE} names {named}, which has no {source}. Unset it, or {_OTHER_WAY}."
            )
    return Path(named)


def write_site(folder: Path, runtime: Path) -> None:
    """Add the page to the bundle in `folder`."""
    for name, source in RUNTIME.items():
        shutil.copyfile(runtime / source, folder / name)
    model = [file for file in sorted(folder.iterdir()) if file.name not in (CARD, CHECKSUMS, FINGERPRINTS)]
    integrity = {file.name: _integrity("sha256", file.read_bytes()) for file in model}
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


def _fetch(folder: Path) -> None:
    """Through the user's npm, and so through their registry, proxy and credentials."""
    npm = shutil.which("npm")
    if npm is None:
        raise UserError(
            f"--web fetches {PACKAGE} with npm, which is not installed.\nInstall Node.js, or {_OTHER_WAY}."
        )
    warn(f"Fetching {PACKAGE} with npm, once.")
    with tempfile.TemporaryDirectory() as scratch:
        command = [npm, "pack", PACKAGE, "--ignore-scripts", "--loglevel=error", "--fetch-retries=1"]
        try:
            subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=NPM_SECONDS)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            cause = (error.stderr or b"no answer").decode(errors="replace").strip().partition("\n")[0]
            raise UserError(
                f"npm could not fetch {PACKAGE} ({cause}).\nCheck the connection, or {_OTHER_WAY}."
            ) from error
        archive = next(Path(scratch).glob("*.tgz"), None)
        if archive is None or _integrity("sha512", archive.read_bytes()) != PACKAGE_INTEGRITY:
            raise UserError(f"What npm fetched is not the published {PACKAGE}.\nTry again, or {_OTHER_WAY}.")
        (folder / "dist").mkdir()
        with tarfile.open(archive) as tar:
            for source in RUNTIME.values():
                member = tar.extractfile(f"package/{source}")
                assert member is not None
                (folder / source).write_bytes(member.read())


def _integrity(algorithm: str, content: bytes) -> str:
    """A checksum as npm and browsers write it."""
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, content).digest()).decode()}"
