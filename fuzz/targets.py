"""The readers that phytolab wrote itself, each as a function of bytes, with inputs to start from.

A target returns or raises a UserError; anything else is a fault. Each gets an empty folder to work in.
"""

import io
import json
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args
from unittest import mock

import numpy as np
import openpyxl
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf
from PIL import Image

from phytolab.config.overrides import for_hydra
from phytolab.data.decode import decode
from phytolab.data.grouping import names
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.grouping.fingerprints import take_fingerprints
from phytolab.data.index.file_names import labels_in_names
from phytolab.data.index.layouts import index
from phytolab.data.index.source import LabelFrom, Source
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.seen import find_seen
from phytolab.output.checksums import write_checksums

STORED = Path(__file__).parents[1] / "tests" / "stored"
BUNDLES = sorted(STORED.glob("*/*-bundle"))
PHOTOS = ("a/1.jpg", "a/2.jpg", "b/1.jpg", "b/IMG_3.jpg", "train/é 4.png", "test/5.jpg")
TABLE_KEYS = (
    *({}, {"label_from": "combinations"}, {"columns": {"label": "2"}}, {"columns": {"fold": "fold"}}),
    *({}, {"columns": {"tags": "2"}}),
    {"columns": {"grade": "2", "amount": "3", "tags": ["4", "5"], "site": "6"}},
    {"classes": {"a": "b", "c": None}, "grades": ["b", "d"], "display_names": {"b": "B"}},
)
ODD_VALUES = (
    *(
        "null",
        "true",
        "0",
        "-1",
        "3",
        "0.5",
        "100000",
        "99999999999",
        "1e999",
        "NaN",
        '""',
        '"x"',
        '"\\ud800"',
    ),
    *("[]", "[0]", "[[]]", "[1,2,3]", "[100000,100000]", '["x"]', "{}", '{"x":1}'),
)


class Target(NamedTuple):
    read: Callable[[bytes, Path], None]
    seeds: Callable[[], Iterator[bytes]]
    words: str  # for the fuzzer to splice in, separated by spaces


def label_tables(data: bytes, folder: Path) -> None:
    """A byte that picks the keys, then one table, or a part's after each form feed."""
    for photo in PHOTOS:
        _put(folder, photo, b"")
    is_workbook = data[1:3] == b"PK"
    tables = [data[1:]] if is_workbook else data[1:].split(b"\f", 2)
    named = zip(["labels.xlsx"] if is_workbook else ["train.csv", "test.csv", "x.csv"], tables, strict=False)
    _index(folder, labels=[_put(folder, *table) for table in named], **_pick(TABLE_KEYS, data))


def table_seeds() -> Iterator[bytes]:
    texts = (
        "path,label,group,fold\na/1.jpg,rust,p1,0\n2,scab,p2,1\nIMG_3,rust,,1\n5,scab,p2,0\n",
        "Survey\n\nFoto;Doença;split\r\né 4;Saudável;train\r\n2;x;val\r\n5;Saudável;test\r\n",
        "filename, a, b\n2.jpg, 1, 0\n5.jpg, 0, 1\nIMG_3.jpg, 1, 1\nTotal, 2, 2\n",
        "id\tLabel\tSpecies\n2\t0\tx\n5\t1\ty\nIMG_3\t0\tx\n\fid\tLabel\né 4\t1\n",
        'choice,image\n"[""a""]",/data/upload/3/0a1b2c3d-IMG_3.jpg\n"{""choices"": [""a"", ""b""]}",/x?d=5\n',
        "2.jpg a\n5.jpg b\nIMG_3.jpg a|b\n",
        "image;s;area;a;b;farm\n2.jpg;1;12,5 %;1;1;x\n5.jpg;2.0;1.234,5;0;0;y\nIMG_3.jpg;NA;;1;0;\n",
        "image,label\n2.jpg,a\n5.jpg,c\nIMG_3.jpg,D\n",
    )
    for number, text in enumerate(texts):
        for encoding in ("utf-8", "cp1252", "utf-16"):
            yield bytes([number]) + text.encode(encoding)
    book = openpyxl.Workbook()
    for row in (("id", "label"), (2, 1.5), (5, True)):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    yield b"\0" + saved.getvalue()


def folder_layouts(data: bytes, folder: Path) -> None:
    """A byte that picks `label_from`, then a line for each file: its path, and after a tab its text."""
    for line in data[1:].split(b"\n")[:30]:
        path, tab, text = line.partition(b"\t")
        _put(folder, os.fsdecode(path), text.replace(b"~", b"\n") if tab else _picture(len(path) % 2))
    _index(folder, label_from=_pick(("auto",) * 4 + get_args(LabelFrom), data))


def layout_seeds() -> Iterator[bytes]:
    layouts = (
        "set/rust/1.jpg set/rust/june/2.jpg set/Healthy/1.jpg set/3.jpg",
        "train/a/1.jpg train/b/1.jpg valid/a/2.jpg test/images/b/3.jpg",
        "a/train/1.jpg a/test/2.jpg b/train/3.jpg b/val/4.jpg",
        "a/images/1.jpg a/masks/1.png b/2.jpg b/2_gt.png",
        "color/a/1.jpg color/b/2.jpg grayscale/a/1.jpg grayscale/b/2.jpg",
        "bean/healthy/1.jpg bean/rust/2.jpg pea/healthy/3.jpg pea/rust/4.jpg",
        "rust_1.jpg leaf_spot.test.2.jpg IMG_3.jpg",
        "images/train/1.jpg labels/train/1.txt\t0 1.xml\t<bndbox>",
        "1.jpg 2.jpg train.csv\tid,label~1,a test.csv\tid,label~2,b",
        "train/1.jpg test/2.jpg train/_classes.csv\tf,a,b~1,1,0 test/_classes.csv\tf,a,b~2,0,1",
    )
    for layout in layouts:
        yield b"\0" + layout.replace(" ", "\n").encode()


def archives(data: bytes, folder: Path) -> None:
    with mock.patch.dict(os.environ, PHYTOLAB_CACHE=str(folder / "cache")):
        try:
            _index(_put(folder, "photos.zip", data))
        finally:
            assert {path.name for path in folder.iterdir()} <= {"photos.zip", "cache"}


def archive_seeds() -> Iterator[bytes]:
    members = ("a/1.jpg", "é/2.jpg", "a/b/labels.csv")
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(saved := io.BytesIO(), "w", compression) as book:
            for name in members:
                book.writestr(name, "1,a")
        yield saved.getvalue()
    for mode in ("w", "w:gz"):
        with tarfile.open(fileobj=(saved := io.BytesIO()), mode=mode) as tar:
            for name in members:
                tar.addfile(tarfile.TarInfo(name))
        yield saved.getvalue()[:4096]


def file_names(data: bytes, folder: Path) -> None:
    """A path on each line, read for a capture time, a label, and the photos that it belongs with."""
    paths = [line for line in data.decode(errors="ignore").split("\n")[:12] if line]
    labels_in_names(paths)
    names.named_copies(paths, [path[0] for path in paths])
    names.crops_of_one_shot(paths)
    if paths:
        decode(_put(folder, paths[0].replace("/", "_"), _picture(0)), 16)


def name_seeds() -> Iterator[bytes]:
    yield b"IMG_20230813_151711.jpg\nIMG_1234_1.jpg\nIMG_1234_2.jpg\nIMG_1234.jpg"
    yield b"2023-08-13 at 3.17.11 PM.jpeg\na/x_jpg.rf.0af3.jpg\na/x.jpg"
    yield b"100_0397_0406_0234_0212.jpg\n100_0012_0040_0230_0200.jpg\nhealthy_train_77.jpg\n7_masked.jpg"


def typed_values(data: bytes, folder: Path) -> None:
    """A path or a name reaches the config as it was typed, whatever it means to Hydra's grammar."""
    key = _pick(("data.root", "data.labels", "data.name"), data)
    value = os.fsdecode(data[1:].replace(b"\0", b""))
    with chdir(folder):
        override = for_hydra(f"{key}={value}")
    if value not in ("null", "???") and value[0] not in "'\"[{~":
        parsed = OverridesParser.create().parse_override(override).value()
        assert OmegaConf.create({"value": parsed}).value in (value, str(Path(value)))


def value_seeds() -> Iterator[bytes]:
    yield from (b"\0a b,c=${x}\\", b"\1[a.csv, b.csv]", b"\0022024_01", "\0é's (1)".encode())


def overrides(data: bytes, folder: Path) -> None:
    """A byte that picks the verb and -m, then an override on each line."""
    from phytolab.config.schema import TrainSettings, check  # torch, which the other targets do without
    from phytolab.jobs.launch import launch

    typed = os.fsdecode(data[1:].replace(b"\0", b"")).split("\n")[:4]
    if any(word in override for override in typed for word in ("_target_", "searchpath", "run=")):
        return  # these import the code, or search the folder, that they name
    verb, multirun = _pick((("train", False), ("train", False), ("train", True), ("fuse", False)), data)
    with chdir(folder), redirect_stdout(shown := io.StringIO()):
        launch(verb, typed, multirun=multirun, again=None, config_dir=None, show=True)
    if verb == "train":
        with suppress(yaml.YAMLError):  # the terminal leaves out control characters
            check(TrainSettings, yaml.safe_load(shown.getvalue()))


def override_seeds() -> Iterator[bytes]:
    yield "\0data.root=~/a b,[é]=${x}\ndata.labels=[a.csv,b.csv]".encode()
    yield b"\0data.columns={label:x}\ndata.size=[32,48]\nfold=none"
    yield b"\0model=mobilechilinet\nmodel.stages=[[1,8,1,2]]\n+optimizer.eps=1e-3"
    yield b"\0~data.columns.fold\n++seed=${fold}\nscheduler=step"
    yield b"\2optimizer=sgd,rmsprop\nseed=range(3)\ndata.columns.label=a,b"
    yield "\0data.classes={é a: 'b, c', 0: null}\ndata.columns.tags=[a,b]\ndata.grades=[0,no]".encode()
    yield b"\3classifier=dense\nfusion.alpha=0.5"


def settings(data: bytes, folder: Path) -> None:
    """What follows Hydra, which is slow: a dotted key, and on the next line its value."""
    from phytolab.config.schema import TrainSettings, check

    key, _, value = data.partition(b"\n")
    config = json.loads(_default_config())
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if b"_target_" not in data:
            _replaced(config, key.decode(), _value(value))
    check(TrainSettings, config)


def setting_seeds() -> Iterator[bytes]:
    for key, value in _members(json.loads(_default_config())):
        if key and "_target_" not in key and not isinstance(value, dict):
            yield f"{key}\n{json.dumps(value)}".encode()


@cache
def _default_config() -> str:
    from phytolab.config.composition import composer, resolve

    with composer("train", None) as hydra:
        return json.dumps(resolve(hydra.compose([])))


def bundles(data: bytes, folder: Path) -> None:
    """A byte that picks a stored bundle, then lines: a file's name, a dotted key or none, and its value.

    The checksums are made anew, or nothing would get past them.
    """
    bundle = shutil.copytree(_pick(BUNDLES, data), folder / "bundle")
    name, key, value = [*data[1:].split(b"\n", 2), b"", b""][:3]
    file = next((f for f in bundle.iterdir() if f.name.encode() == name), bundle / "bundle.json")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        value = json.dumps(_replaced(json.loads(file.read_bytes()), key.decode(), _value(value))).encode()
    file.write_bytes(value)
    if file.name != "SHA256SUMS":
        write_checksums(bundle)
    prediction = Predictor.load(bundle).predict(_put(folder, "leaf.png", _picture(1)))
    assert isinstance(prediction.label, str) and 0 <= prediction.confidence <= 1


def bundle_seeds() -> Iterator[bytes]:
    for number, bundle in list(enumerate(BUNDLES))[-2:]:
        for file in sorted(bundle.glob("*.json")):
            for key, value in _members(json.loads(file.read_bytes())):
                yield bytes([number]) + f"{file.name}\n{key}\n{json.dumps(value)}".encode()[:2000]
        for name in ("model.onnx", "head.onnx", "SHA256SUMS"):
            yield bytes([number]) + f"{name}\n\n\b".encode()


def fingerprints(data: bytes, folder: Path) -> None:
    """A bundle's record of its training photos, which the stored bundles are too old to have."""
    find_seen(data, folder, [_put(folder, "leaf.png", _picture(1)).name])


def fingerprint_seeds() -> Iterator[bytes]:
    yield take_fingerprints(np.random.default_rng(0).integers(0, 256, (2, THUMBNAIL, THUMBNAIL, 3), np.uint8))


def _members(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    yield key, value
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
            yield from _members(item, f"{key}.{name}".lstrip("."))


def _value(text: bytes) -> object:
    """Few mutations leave JSON whole, so the others stand for one of the odd values."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(ODD_VALUES[sum(text) % len(ODD_VALUES)])


def _replaced(tree: object, key: str, value: object) -> object:
    if not key:
        return value
    step, _, rest = key.partition(".")
    place = int(step) if isinstance(tree, list) else step
    tree[place] = _replaced(tree[place], rest, value) if rest else value
    return tree


def _index(root: Path, **keys: object) -> None:
    listing = index(Source.of({"root": root, **keys}))
    paths = [entry.path for entry in listing.entries]
    assert paths and paths == sorted(set(paths))
    assert all(entry.label.encode() and (listing.root / entry.path).is_file() for entry in listing.entries)


def _put(folder: Path, path: str, content: bytes) -> Path:
    """Never outside the folder. A name that the file system refuses makes no file."""
    file = folder.joinpath(*(step for step in path.split("/") if step != ".."))
    with suppress(OSError, ValueError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return file


def _pick(choices, data: bytes):
    return choices[data[0] % len(choices) if data else 0]


@cache
def _picture(colourful: int) -> bytes:
    ramp = Image.linear_gradient("L").resize((12, 12))
    bands = (ramp, ramp.rotate(90), ramp) if colourful else (ramp,) * 3
    Image.merge("RGB", bands).save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


_JSON = " ".join(ODD_VALUES)
TARGETS = {
    "label_tables": Target(
        label_tables,
        table_seeds,
        "path label class group fold split train val test dropped xmin #N/A sep= 1.0 yes " + " ".join(PHOTOS),
    ),
    "folder_layouts": Target(
        folder_layouts,
        layout_seeds,
        "train/ val/ test/ images/ masks/ healthy/ color/ segmented/ .jpg .png .csv .txt .json labels _mask",
    ),
    "archives": Target(archives, archive_seeds, "../ ./ \\ // .jpg"),
    "file_names": Target(file_names, name_seeds, ".rf. _jpg IMG_ PM 20230229 235960 ² ٣ train .jpg"),
    "typed_values": Target(typed_values, value_seeds, "${ \\ ??? null"),
    "overrides": Target(
        overrides,
        override_seeds,
        f"data.root= data.labels= data.name= model= model. trainer. split. logger hydra. ${{ ??? {_JSON}",
    ),
    "settings": Target(settings, setting_seeds, _JSON),
    "bundles": Target(bundles, bundle_seeds, _JSON),
    "fingerprints": Target(fingerprints, fingerprint_seeds, "0 2 999999999"),
}
