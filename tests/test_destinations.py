import pytest

from phytolab.errors import UserError
from phytolab.output.destinations import whole_folder


def write(out, **texts):
    with whole_folder(out, ("a", "b")) as folder:
        for name, text in texts.items():
            (folder / name).write_text(text)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.name != "SHA256SUMS"}


def test_an_earlier_output_is_replaced_and_hidden_files_stay(tmp_path):
    (tmp_path / ".nojekyll").touch()
    write(tmp_path, a="old", b="old")
    write(tmp_path, a="new")
    assert contents(tmp_path) == {".nojekyll": "", "a": "new"}


@pytest.mark.parametrize("name", ["a", "b", "notes.txt"])
def test_a_file_that_the_user_changed_or_added_is_never_lost(tmp_path, name):
    write(tmp_path, a="old")
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} exists"):
        write(tmp_path, a="new")
    assert contents(tmp_path) == {"a": "old", name: "mine"}


def test_a_failure_leaves_nothing_new(tmp_path):
    write(tmp_path / "earlier", a="old")
    for out in (tmp_path / "earlier", tmp_path / "new"):
        with pytest.raises(TypeError):
            write(out, a="new", b=None)
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]
    assert contents(tmp_path / "earlier") == {"a": "old"}
