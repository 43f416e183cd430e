"""The fuzzer's targets on seeded changes of its seeds: each input ends in a result or a UserError."""

import runpy
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.errors import UserError

TARGETS = runpy.run_path(str(Path(__file__).parents[1] / "fuzz" / "targets.py"))["TARGETS"]


@cache
def seeds(name):
    return list(TARGETS[name].seeds())


def read(name, data):
    with tempfile.TemporaryDirectory() as folder:
        TARGETS[name].read(data, Path(folder))


@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"overrides"}))  # Hydra takes 0.3 s for each
@settings(max_examples=40)
@given(data=st.data())
def test_any_input_ends_in_a_result_or_a_message(name, data):
    content = bytearray(data.draw(st.sampled_from(seeds(name))))
    pieces = st.binary(max_size=3) | st.sampled_from(TARGETS[name].words.encode().split())
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        content[start : start + data.draw(st.integers(0, 4))] = data.draw(pieces)
    with suppress(UserError):
        read(name, bytes(content))


@pytest.mark.parametrize(
    "change",
    [
        "model.onnx\n\n",
        "model.onnx\n\nnot a graph",
        "bundle.json\nclasses\n[1, 2, 3]",
        'bundle.json\nclasses\n["one"]',
        "bundle.json\ntemperature\n-1",
        "bundle.json\npreprocess.size\n100000",
        "verdicts.json\n\n3",
        "verdicts.json\ncentres\n[[0]]",
    ],
)
def test_a_bundle_whose_files_do_not_fit_together_is_refused(change):
    with pytest.raises(UserError, match="is damaged"):
        read("bundles", b"\1" + change.encode())
