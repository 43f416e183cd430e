"""The peers' environments and tuned options. docs/benchmarks.md says how those were chosen."""

import subprocess
import venv
from pathlib import Path

PEERS = Path(__file__).with_name("peers")
MOBILENET_V2, MOBILENET_V3 = "mobilenetv2_100.ra_in1k", "mobilenetv3_large_100.ra_in1k"
EPOCHS = {"chili": 12, "beans": 6, "pomegranate": 2, "coffee": 5, "weeds": 4}  # each about 400 steps


def tuned(peer: str, photos: str, backbone: str) -> list[str]:
    epochs, network = EPOCHS[photos], ["--size=192", f"--backbone={backbone}"]
    options = {
        "lightning": [*network, f"--epochs={epochs}"],
        # fine_tune adds an epoch of its own, for the head.
        "fastai": [*network, f"--epochs={epochs - 1}", "--lr=4e-3", "--lr-mult=2", "--any-way-up"],
        "autogluon": [f"--epochs={epochs}"],  # its preset picks MobileNetV3 and the size
    }
    return ["--batch-size=16", *options[peer]]


def install_peers(folder: Path, autogluon: bool = False) -> Path:
    """The environment's Python. AutoGluon needs one of its own, for an older torch and timm."""
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    shared = ["-r", PEERS / "requirements.txt", "-c", PEERS.parents[1] / "constraints.txt"]
    wanted = ["autogluon.multimodal==1.6.3", "cyclopts"] if autogluon else shared
    subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
    return python
