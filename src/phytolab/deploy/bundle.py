"""The bundle folder: the one place that knows its files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from phytolab.data.decode import BACKGROUND, DRAFT_FLOOR
from phytolab.data.preprocess import Preprocess
from phytolab.errors import UserError
from phytolab.evaluation.verdicts import Verdicts
from phytolab.output import files
from phytolab.output.checksums import CHECKSUMS, is_recorded

FORMAT = 1
MANIFEST = "bundle.json"
NETWORK = "model.onnx"
HEAD = "head.onnx"
VERDICTS = "verdicts.json"
CARD = "MODEL_CARD.md"
FILES = (MANIFEST, NETWORK, HEAD, VERDICTS, CARD)


@dataclass(frozen=True)
class Bundle:
    classes: tuple[str, ...]
    preprocess: Preprocess
    temperature: float
    verdicts: Verdicts
    precision: str
    network: bytes | None  # None for a head on handcrafted features alone
    fused: dict[str, Any] | None


def is_bundle(folder: Path) -> bool:
    """Also true of what is left of one, so that it is reported as damaged and not as something else."""
    return any((folder / name).is_file() for name in (MANIFEST, VERDICTS))


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """All but the card and the checksums, which come last."""
    manifest = {
        "format": FORMAT,
        "classes": bundle.classes,
        "preprocess": asdict(bundle.preprocess),
        "decoding": {"draft_floor": DRAFT_FLOOR, "background": BACKGROUND},
        "temperature": bundle.temperature,
        "precision": bundle.precision,
        "fused": bundle.fused and {key: value for key, value in bundle.fused.items() if key != "onnx"},
    }
    # By way of text, a float32 is written with the digits that it has and no more.
    arrays = {name: a.astype(str).astype(float).tolist() for name, a in bundle.verdicts.arrays().items()}
    parts = {
        MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n",
        NETWORK: bundle.network,
        HEAD: bundle.fused and bundle.fused["onnx"],
        VERDICTS: json.dumps(arrays, separators=(",", ":")).encode(),
    }
    for name, content in parts.items():
        if content:
            (folder / name).write_bytes(content)


def read_bundle(folder: Path) -> Bundle:
    try:
        # The version comes first, since a newer format may keep its checksums in another way.
        manifest = json.loads((folder / MANIFEST).read_bytes())
        files.require_format(manifest["format"], FORMAT, f"The bundle {folder}")
        fused = manifest["fused"]
        _read_checked(folder, MANIFEST)
        return Bundle(
            classes=tuple(manifest["classes"]),
            preprocess=Preprocess(**manifest["preprocess"]),
            temperature=manifest["temperature"],
            verdicts=Verdicts.from_arrays(json.loads(_read_checked(folder, VERDICTS))),
            precision=manifest["precision"],
            network=_read_checked(folder, NETWORK) if not fused or fused["features"]["deep"] else None,
            fused=fused and fused | {"onnx": _read_checked(folder, HEAD)},
        )
    except OSError as error:
        raise _damaged(folder, f"{Path(error.filename).name} cannot be read ({error.strerror})") from error
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} is not as export wrote it") from error


def _read_checked(folder: Path, name: str) -> bytes:
    content = (folder / name).read_bytes()
    if not is_recorded(folder, name, content):
        raise _damaged(folder, f"{name} does not match its line in {CHECKSUMS}")
    return content


def _damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The bundle {folder} is damaged: {cause}. Copy it again, or export it again.")
