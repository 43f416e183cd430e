"""Ultralytics' classifier from scratch, with its default recipe. It reaches no host."""

import os
import shutil
from pathlib import Path

import cyclopts
from progress import record


def main(photos: Path, out: Path, *, epochs: int, size: int, batch_size: int) -> None:
    # Read as it is imported: no usage reports, no installs, and no settings left in the home folder.
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(out))
    from ultralytics import YOLO

    def after_epoch(trainer) -> None:
        """Ultralytics calls it once more at the end, for the epoch that scored best."""
        if trainer.validator.training:
            record(out, trainer.metrics["metrics/accuracy_top1"])

    model = YOLO("yolo26n-cls.yaml")
    model.add_callback("on_fit_epoch_end", after_epoch)
    model.train(
        data=str(photos),
        epochs=epochs,
        imgsz=size,
        batch=batch_size,
        pretrained=False,
        device="cpu",
        project=out,
        plots=False,
    )
    shutil.copyfile(model.trainer.last, out / "model.pt")


if __name__ == "__main__":
    cyclopts.run(main)
