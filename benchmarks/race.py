"""phytolab beside fastai, a stock Lightning script and Ultralytics: accuracy against wall time.

    python benchmarks/race.py DATA OUT [--sets chili beans]

DATA holds the three sets and their label tables. Every contender is a whole process on the CPU, from a cold
start, with the same training and held-out photos: fold 0, or the given split. Only the ImageNet weights are
on the disk already. OUT gets race.csv and race.svg. Run it again to carry on, and run nothing beside it.

The peers are scored on the held-out photos after every epoch, in place of validating. That draws their
curves and chooses nothing: their result is the last epoch's.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cyclopts
import pandas as pd
import timm
from contenders import MOBILENET_V2, MOBILENET_V3, PEERS, install_peers, tuned
from process import PHYTOLAB, Usage, is_recorded, measure, record
from race_chart import draw
from reference import LABELS, Sets, copy_split, photo_overrides

from phytolab.runs import open_run

FROM_SCRATCH_EPOCHS = 20


def peers(name: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each contender, its script and its options. docs/benchmarks.md says how they were chosen."""
    yield "fastai, MobileNetV3", "with_fastai.py", tuned("fastai", name, MOBILENET_V3)
    yield "fastai, MobileNetV2", "with_fastai.py", tuned("fastai", name, MOBILENET_V2)
    yield "Lightning, MobileNetV2", "with_lightning.py", tuned("lightning", name, MOBILENET_V2)
    if name == "beans":
        yield "fastai, tutorial", "with_fastai.py", []
    if name == "chili":
        scratch = ["--size=128", "--batch-size=16", f"--epochs={FROM_SCRATCH_EPOCHS}"]
        yield "Ultralytics, from scratch", "with_ultralytics.py", scratch


def ours(name: str) -> Iterator[tuple[str, list[str]]]:
    yield "phytolab", []
    if name == "beans":
        yield "phytolab, without bf16", ["trainer.precision=32-true"]
    if name == "chili":
        scratch = ["model=mobilechilinet", "data.batch_size=16", f"trainer.max_epochs={FROM_SCRATCH_EPOCHS}"]
        yield "phytolab, MobileChiliNet from scratch", scratch


def main(data: Path, out: Path, *, sets: Sets = tuple(LABELS), environment: Path | None = None) -> None:
    """`environment` is where the peers are installed; by default in OUT."""
    table, python = out / "race.csv", install_peers(environment or out / "peers")
    for backbone in MOBILENET_V2, MOBILENET_V3:
        timm.create_model(backbone, pretrained=True)
    for name in sets:
        for contender, overrides in ours(name):
            if not is_recorded(table, set=name, contender=contender):
                outcome = run_ours([*photo_overrides(data, name), *overrides], out / name / contender)
                record(table, *rows(name, contender, *outcome))
        run, split = open_run(out / name / "phytolab"), out / name / "photos"
        copy_split(run.root, run.split, split, scored_on="test")
        for contender, script, options in peers(name):
            if not is_recorded(table, set=name, contender=contender):
                record(table, *rows(name, contender, *run_peer([python, PEERS / script, split], options)))
    draw(pd.read_csv(table), out / "race.svg")


Outcome = tuple[Usage, int, list[tuple[float, float]]]  # also the model's bytes, and (seconds, accuracy)


def run_ours(overrides: list[str], folder: Path) -> Outcome:
    shutil.rmtree(folder, ignore_errors=True)  # a run that was stopped would resume, and seem quick
    with tempfile.TemporaryDirectory() as cache:
        command = [
            *PHYTOLAB,
            "train",
            *overrides,
            "trainer.accelerator=cpu",
            "logger.offline=true",
            f"output_dir={folder}",
        ]
        usage = measure(command, PHYTOLAB_CACHE=cache)
    run = open_run(folder)
    return usage, run.checkpoint.stat().st_size, [(usage.seconds, run.metrics["accuracy"])]


def run_peer(command: list[Path], options: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as out:
        usage = measure([*command, out, *options])
        clocks, accuracies = pd.read_csv(Path(out, "curve.csv"), header=None).to_numpy().T
        seconds = [*(clocks[:-1] - usage.started), usage.seconds]
        return usage, Path(out, "model.pt").stat().st_size, list(zip(seconds, accuracies, strict=True))


def rows(
    name: str, contender: str, usage: Usage, model_bytes: int, curve: list[tuple[float, float]]
) -> Iterator[dict[str, object]]:
    cost = {"peak_gb": usage.peak_gb, "model_mb": model_bytes / 1e6}
    for seconds, accuracy in curve:
        yield {"set": name, "contender": contender, "seconds": seconds, "accuracy": 100 * accuracy} | cost


if __name__ == "__main__":
    cyclopts.run(main)
