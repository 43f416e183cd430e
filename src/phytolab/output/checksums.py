"""A folder's SHA256SUMS, as `sha256sum --check` reads it."""

import hashlib
from pathlib import Path

CHECKSUMS = "SHA256SUMS"


def write_checksums(folder: Path) -> None:
    others = sorted(file for file in folder.iterdir() if file.name != CHECKSUMS)
    lines = [_line(file.name, file.read_bytes()) for file in others]
    (folder / CHECKSUMS).write_bytes(b"".join(lines))


def is_recorded(folder: Path, name: str, content: bytes) -> bool:
    return _line(name, content) in (folder / CHECKSUMS).read_bytes()


def _line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()
