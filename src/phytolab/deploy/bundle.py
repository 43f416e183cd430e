"""The bundle folder: the one place that knows its files."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from phytolab.data.decode import BACKGROUND, DRAFT_FLOOR, MAX_SIDE
from phytolab.errors import UserError
from phytolab.models.description import Description
from phytolab.output import files
from phytolab.output.checksums import CHECKSUMS, is_recorded

FORMAT = 2  # 1 lacks the targets and the fingerprints, and its photos are square
MANIFEST = "bundle.json"
NETWORK = "model.onnx"
HEAD = "head.onnx"
VERDICTS = "verdicts.json"
FINGERPRINTS = "fingerprints.bin"
CARD = "MODEL_CARD.md"
FILES = (MANIFEST, NETWORK, HEAD, VERDICTS, FINGERPRINTS, CARD)


@dataclass(frozen=True)
class Bundle:
    description: Description
    precision: str
    network: bytes | None  # None for a head on handcrafted features alone


def is_bundle(folder: Path) -> bool:
    """Also true of what is left of one, so that it is reported as damaged and not as something else."""
    return any((folder / name).is_file() for name in (MANIFEST, VERDICTS))


def write_bundle(folder: Path, bundle: Bundle) -> None:
    """All but the card and the checksums, which come last."""
    description = bundle.description
    assert description.verdicts
    manifest = {
        "format": FORMAT,
        **description.header(),
        "decoding": {"draft_floor": DRAFT_FLOOR, "background": BACKGROUND},
        "precision": bundle.precision,
        "fingerprints": bool(description.fingerprints),
    }
    # By way of text, a float32 is written with the digits that it has and no more.
    arrays = {name: a.astype(str).astype(float).tolist() for name, a in description.verdicts.arrays().items()}
    parts = {
        MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n",
        NETWORK: bundle.network,
        HEAD: description.fusion and description.fusion.graph,
        FINGERPRINTS: description.fingerprints,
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
        _read_checked(folder, MANIFEST)
        description = Description.read(
            manifest,
            json.loads(_read_checked(folder, VERDICTS)),
            _read_checked(folder, HEAD) if manifest["fused"] else b"",
            _read_checked(folder, FINGERPRINTS) if manifest.get("fingerprints") else b"",
        )
        _require_in_range(description)
        network = _read_checked(folder, NETWORK) if description.uses_network else None
        return Bundle(description, manifest["precision"], network)
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename).name} cannot be read ({error.strerror})") from error
    except UserError:
        raise
    except Exception as error:  # any value of any type may stand anywhere in them
        raise damaged(folder, f"{MANIFEST} or {VERDICTS} is not as export wrote it") from error


def _require_in_range(description: Description) -> None:
    """What a trial prediction would not notice, or would fill the memory with."""
    preprocess, targets = description.preprocess, description.targets
    lengths = (*preprocess.shape, preprocess.median, preprocess.clahe_tiles)
    named = all(
        _are_names(each.classes) and _are_names(set(each.display_names.values())) for each in targets
    ) and _are_names([each.name for each in targets])
    sound = all(calibration.is_sound(target.width) for target, calibration, _ in description.spans)
    if max(lengths) > MAX_SIDE or not named or not sound:
        raise ValueError("a value is out of range")


def _are_names(names: Collection[object]) -> bool:
    """Distinct texts that can be printed."""
    return len({name.encode() for name in names if isinstance(name, str)}) == len(names)


def _read_checked(folder: Path, name: str) -> bytes:
    content = (folder / name).read_bytes()
    if not is_recorded(folder, name, content):
        raise damaged(folder, f"{name} does not match its line in {CHECKSUMS}")
    return content


def damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The bundle {folder} is damaged: {cause}. Copy it again, or export it again.")
