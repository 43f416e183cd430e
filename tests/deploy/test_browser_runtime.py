"""Getting onnxruntime-web. No test reaches a registry: npm is a script."""

import io
import tarfile
from pathlib import Path

import pytest

from phytolab.deploy import browser_runtime
from phytolab.errors import UserError


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Makes a shell script the only npm there is."""
    monkeypatch.delenv(browser_runtime.RUNTIME_VARIABLE, raising=False)
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def script(text):
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "npm").chmod(0o755)

    return script


def test_each_failure_to_get_the_runtime_says_what_to_do(npm, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="Install Node"):
        browser_runtime.find_runtime()
    npm("echo 'npm error code ENOTFOUND' >&2; exit 1")
    with pytest.raises(UserError, match=r"ENOTFOUND.*\n.*PHYTOLAB_ONNXRUNTIME_WEB"):
        browser_runtime.find_runtime()
    npm("echo something else > package.tgz")
    with pytest.raises(UserError, match="not the published"):
        browser_runtime.find_runtime()
    monkeypatch.setenv(browser_runtime.RUNTIME_VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match="has no dist/"):
        browser_runtime.find_runtime()


def test_the_runtime_is_fetched_once(npm, tmp_path, monkeypatch):
    with tarfile.open(archive := tmp_path / "package.tgz", "w:gz") as tar:
        for source in browser_runtime.FILES:
            member = tarfile.TarInfo(f"package/{source}")
            member.size = len(source)
            tar.addfile(member, io.BytesIO(source.encode()))
    monkeypatch.setattr(
        browser_runtime, "PACKAGE_INTEGRITY", browser_runtime.integrity_of("sha512", archive.read_bytes())
    )
    npm(f"/bin/cp '{archive}' .")
    first = browser_runtime.find_runtime()
    npm("exit 1")
    assert browser_runtime.find_runtime() == first
    assert all(Path(first, source).read_text() == source for source in browser_runtime.FILES)
