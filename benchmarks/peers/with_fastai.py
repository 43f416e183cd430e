"""fastai's vision tutorial. The defaults here are its own."""

from pathlib import Path

import cyclopts
import fastai.callback.schedule  # noqa: F401 (gives a Learner its fine_tune)
import torch
from fastai.learner import Callback, Recorder
from fastai.metrics import accuracy
from fastai.torch_core import set_seed
from fastai.vision.augment import Resize, aug_transforms
from fastai.vision.data import ImageDataLoaders
from fastai.vision.learner import vision_learner
from progress import record


def main(
    photos: Path,
    out: Path,
    *,
    backbone: str = "mobilenetv2_100.ra_in1k",
    epochs: int = 5,
    size: int = 224,
    batch_size: int = 64,
    lr: float = 2e-3,
    lr_mult: float = 100,
    any_way_up: bool = False,
) -> None:
    class Curve(Callback):
        order = Recorder.order + 1

        def after_epoch(self) -> None:
            record(out, self.final_record[-1])

    set_seed(0)
    loaders = ImageDataLoaders.from_folder(
        photos,
        valid="val",
        bs=batch_size,
        device=torch.device("cpu"),
        item_tfms=Resize(size),
        batch_tfms=aug_transforms(flip_vert=any_way_up),
    )
    learner = vision_learner(loaders, backbone, metrics=accuracy, cbs=Curve(), path=out)
    with learner.no_bar():
        learner.fine_tune(epochs, base_lr=lr, lr_mult=lr_mult)
    torch.save(learner.model.state_dict(), out / "model.pt")


if __name__ == "__main__":
    cyclopts.run(main)
