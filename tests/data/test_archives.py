"""Archives are checked before a byte of them is written."""

import io
import tarfile
import zipfile

import pytest

from phytolab.data.index import archives
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.errors import UserError


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))


def zipped(folder, members):
    with zipfile.ZipFile(folder / "set.zip", "w", zipfile.ZIP_DEFLATED) as book:
        for name, content in members.items():
            book.writestr(name, content)
    return folder / "set.zip"


def labels(archive, *tables):
    return {entry.path: entry.label for entry in index(Source(archive, tables)).entries}


def test_a_table_is_named_by_its_path_inside_the_archive(tmp_path):
    archive = zipped(tmp_path, {"x\\1.jpg": "", "é.jpg": "", "a.csv": "1.jpg,rust\né.jpg,scab"})
    assert labels(archive, archive / "a.csv") == {"x/1.jpg": "rust", "é.jpg": "scab"}


def test_a_replaced_archive_is_unpacked_again(tmp_path):
    assert labels(zipped(tmp_path, {"a/1.jpg": "", "b/2.jpg": ""})) == {"a/1.jpg": "a", "b/2.jpg": "b"}
    assert labels(zipped(tmp_path, {"a/1.jpg": "", "cc/2.jpg": ""})) == {"a/1.jpg": "a", "cc/2.jpg": "cc"}


@pytest.mark.parametrize("name", ["../../../out.jpg", "..\\..\\..\\out.jpg", "{folder}/out.jpg"])
def test_no_member_lands_outside(tmp_path, name):
    with pytest.raises(UserError, match="leads out of the archive"):
        labels(zipped(tmp_path, {"a/1.jpg": "", name.format(folder=tmp_path): ""}))
    assert not list(tmp_path.rglob("*.jpg"))


def test_a_tar_is_read_unless_it_holds_a_link(tmp_path):
    def tar(kind):
        with tarfile.open(tmp_path / f"{kind.decode()}.tar.gz", "w:gz") as file:
            file.addfile(tarfile.TarInfo("./a/1.jpg"), io.BytesIO())
            last = tarfile.TarInfo("./b/2.jpg")
            last.type, last.linkname = kind, "../a/1.jpg"
            file.addfile(last)
        return tmp_path / f"{kind.decode()}.tar.gz"

    assert labels(tar(tarfile.REGTYPE)) == {"a/1.jpg": "a", "b/2.jpg": "b"}
    with pytest.raises(UserError, match="is a link"):
        labels(tar(tarfile.SYMTYPE))


def test_sizes_are_checked_first(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 0)
    with pytest.raises(UserError, match="above the limit"):
        labels(zipped(tmp_path, {"a/1.jpg": "", "b/2.jpg": bytes(10**6)}))
    assert not list(tmp_path.rglob("*.jpg"))


def test_a_download_that_was_cut_short_is_named(tmp_path):
    archive = zipped(tmp_path, {"a/1.jpg": "", "b/2.jpg": ""})
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(UserError, match="cut short"):
        labels(archive)
