"""A network trained as the Lightning and torchvision tutorials would: a timm backbone, or MobileChiliNet."""

from pathlib import Path

import cyclopts
import timm
import torch
from progress import record
from pytorch_lightning import LightningModule, Trainer, seed_everything
from pytorch_lightning.loggers import CSVLogger
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.models import MobileNetV2
from torchvision.transforms import v2

MOBILECHILINET = [[1, 24, 1, 1], [6, 32, 3, 2], [6, 96, 4, 2]]
WORKERS = 2


class Classifier(LightningModule):
    def __init__(self, network: nn.Module, lr: float, out: Path) -> None:
        super().__init__()
        self.network, self.lr, self.out = network, lr, out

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

    def on_train_epoch_end(self) -> None:
        record(self.out, self.trainer.callback_metrics["val_accuracy"].item())

    def configure_optimizers(self) -> tuple[list, list]:
        optimizer = torch.optim.AdamW(self.parameters())
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.lr, total_steps=steps)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def transforms(size: int, *augmentation: v2.Transform) -> v2.Compose:
    """Resizing comes first, so that augmentation works on as few pixels as phytolab's does."""
    normalize = v2.Normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225])
    to_tensor = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalize]
    return v2.Compose([v2.Resize((size, size)), *augmentation, *to_tensor])


def main(
    photos: Path, out: Path, *, backbone: str, epochs: int, size: int, batch_size: int, lr: float = 1e-3
) -> None:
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

    if backbone == "mobilechilinet":
        network = MobileNetV2(len(training.classes), inverted_residual_setting=MOBILECHILINET)
    else:
        network = timm.create_model(backbone, pretrained=True)
        # create_model(num_classes=...) would start the head with weights large enough to spoil the backbone.
        network.reset_classifier(len(training.classes))
    trainer = Trainer(max_epochs=epochs, accelerator="cpu", logger=CSVLogger(out))
    loaders = DataLoader(training, shuffle=True, **options), DataLoader(validation, **options)
    trainer.fit(Classifier(network, lr, out), *loaders)
    torch.save(network.state_dict(), out / "model.pt")


if __name__ == "__main__":
    cyclopts.run(main)
