"""onnxruntime-web, which runs a bundle in the page."""

import base64
import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from phytolab.data.cache import cached
from phytolab.errors import UserError
from phytolab.output.terminal import warn

PACKAGE = "onnxruntime-web@1.31.1"
PACKAGE_INTEGRITY = (
    "sha512-5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
)
RUNTIME_VARIABLE = "PHYTOLAB_ONNXRUNTIME_WEB"
NPM_SECONDS = 600

SCRIPT, WASM = FILES = ("dist/ort.wasm.bundle.min.mjs", "dist/ort-wasm-simd-threaded.wasm")
_OTHER_WAY = f"unpack the npm package {PACKAGE} yourself and set {RUNTIME_VARIABLE} to its folder"


def find_runtime() -> Path:
    """The folder of onnxruntime-web: the user's own, or one that npm fetched into the cache."""
    named = os.environ.get(RUNTIME_VARIABLE)
    if not named:
        return cached("onnxruntime-web", PACKAGE_INTEGRITY, _fetch)
    for source in FILES:
        if not Path(named, source).is_file():
            raise UserError(
                f"{RUNTIME_VARIABLE} names {named}, which has no {source}. Unset it, or {_OTHER_WAY}."
            )
    return Path(named)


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
        if archive is None or integrity_of("sha512", archive.read_bytes()) != PACKAGE_INTEGRITY:
            raise UserError(f"What npm fetched is not the published {PACKAGE}.\nTry again, or {_OTHER_WAY}.")
        (folder / "dist").mkdir()
        with tarfile.open(archive) as tar:
            for source in FILES:
                member = tar.extractfile(f"package/{source}")
                assert member is not None
                (folder / source).write_bytes(member.read())


def integrity_of(algorithm: str, content: bytes) -> str:
    """A checksum as npm and browsers write it."""
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, content).digest()).decode()}"
