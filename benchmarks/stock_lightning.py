"""MobileChiliNet trained as the Lightning and torchvision tutorials would: the baseline of epoch.py.

    python benchmarks/stock_lightning.py PHOTOS OUT [--tuned-allocator]

PHOTOS holds train/ and val/, each with a folder per class. OUT/history.csv gets the seconds of each epoch.
"""

import time
from pathlib import Path

import cyclopts
import torch
from pytorch_lightning import LightningModule, Trainer, seed_everything
from pytorch_lightning.loggers import CSVLogger
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.models import MobileNetV2
from torchvision.transforms import v2

from phytolab.training.process import keep_freed_memory

STAGES = [[1, 24, 1, 1], [6, 32, 3, 2], [6, 96, 4, 2]]
WORKERS = 2


class Classifier(LightningModule):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = MobileNetV2(classes, inverted_residual_setting=STAGES)
        self.seconds: list[float] = []

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        images, labels = batch
        loss = functional.cross_entropy(self.network(images), labels)
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        images, labels = batch
        logits = self.network(images)
        self.log("val_loss", functional.cross_entropy(logits, labels))
        self.log("val_accuracy", (logits.argmax(dim=1) == labels).float().mean())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters())

    def on_train_epoch_start(self) -> None:
        self.started = time.perf_counter()

    def on_train_epoch_end(self) -> None:
        """Called after validation and before the checkpoint, which is where phytolab stops its clock."""
        self.seconds.append(time.perf_counter() - self.started)


def transforms(size: int, *augmentation: v2.Transform) -> v2.Compose:
    """Resizing comes first, so that augmentation works on as few pixels as phytolab's does."""
    normalize = v2.Normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225])
    to_tensor = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalize]
    return v2.Compose([v2.Resize((size, size)), *augmentation, *to_tensor])


def main(
    photos: Path,
    out: Path,
    *,
    epochs: int = 3,
    batch_size: int = 64,
    size: int = 128,
    tuned_allocator: bool = False,
) -> None:
    if tuned_allocator:
        keep_freed_memory()
    seed_everything(0, workers=True)
    augmentation = (
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.RandomAffine(degrees=30, scale=(0.8, 1.2)),
        v2.ColorJitter(brightness=0.2),
    )
    training = ImageFolder(photos / "train", transforms(size, *augmentation))
    validation = ImageFolder(photos / "val", transforms(size))
    options = {"batch_size": batch_size, "num_workers": WORKERS, "persistent_workers": True}

    model = Classifier(len(training.classes))
    trainer = Trainer(max_epochs=epochs, accelerator="cpu", logger=CSVLogger(out))
    trainer.fit(model, DataLoader(training, shuffle=True, **options), DataLoader(validation, **options))
    rows = [f"{epoch},{seconds}\n" for epoch, seconds in enumerate(model.seconds, 1)]
    (out / "history.csv").write_text("".join(["epoch,seconds\n", *rows]))


if __name__ == "__main__":
    cyclopts.run(main)
