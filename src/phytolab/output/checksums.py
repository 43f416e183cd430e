"""Checksums of files, as `sha256sum --check` reads them."""

import hashlib
from pathlib import Path

CHECKSUMS = "SHA256SUMS"


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def names_under(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def write_checksums(folder: Path, record: str = CHECKSUMS) -> None:
    lines = [f"{checksum(folder / name)}  {name}\n" for name in names_under(folder) if name != record]
    (folder / record).write_bytes("".join(lines).encode(errors="surrogateescape"))


def is_recorded(folder: Path, name: str, content: bytes) -> bool:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode() in (folder / CHECKSUMS).read_bytes()
