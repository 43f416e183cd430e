"""Batches of cached pixels for Lightning, the same whatever the workers or a restart."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pytorch_lightning import LightningDataModule
from pytorch_lightning.utilities.seed import isolate_rng
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from phytolab.data.splitting.parts import Parts
from phytolab.data.transforms import Augmentation, Augmenter
from phytolab.factories import Factory
from phytolab.training import hardware
from phytolab.training.recipe import Recipe

Request = tuple[int, NDArray[np.intp]]  # an epoch, and the places in a part of one batch


class PhotoDataset(Dataset):
    """Some rows of the photo table, served a batch at a time."""

    def __init__(
        self,
        parts: Parts,
        part: pd.DataFrame,
        enlargement: Augmentation,
        augmentation: Augmentation | Factory | None = None,
        seed: int = 0,
        taught: np.ndarray | None = None,
    ) -> None:
        self.pixels, self.split_seed, self.seed = parts.photos.pixels, parts.plan.seed, seed
        self.rows, self.copies = part["row"].to_numpy(), part["copy"].to_numpy()
        self.truths = [parts.photos.targets.truth(part), *([] if taught is None else [taught[self.rows]])]
        self.enlarge = Augmenter(enlargement)
        self.augment = Augmenter(augmentation) if augmentation else None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, request: Request) -> tuple[Tensor, ...]:
        epoch, places = request
        batch = self.pixels.take(self.rows[places])
        rows, copies = self.rows[places].tolist(), self.copies[places].tolist()
        with _seeded(self.seed, epoch, rows[0], copies[0]):
            for picture, row, copy in zip(batch, rows, copies, strict=True):
                if copy:
                    picture[:] = self.enlarge(picture, self.split_seed, row, copy)
                if self.augment:
                    picture[:] = self.augment(picture, self.seed, epoch, row, copy)
        return torch.from_numpy(batch), *(torch.from_numpy(each[places]) for each in self.truths)


@contextmanager
def _seeded(*seed: int) -> Iterator[None]:
    """A user's own transform may draw from the global generators, and not from albumentations'."""
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    with isolate_rng(include_cuda=False):
        for start in (random.seed, np.random.seed, torch.default_generator.manual_seed):
            start(number)
        yield


@dataclass(frozen=True)
class ShuffledBatches:
    """One process's share of an epoch, in nearly equal batches: a last batch of one breaks batch norm."""

    photos: int
    batch_size: int
    seed: int
    epoch: Callable[[], int]
    rank: int = 0
    processes: int = 1

    def __len__(self) -> int:
        share = self.photos // self.processes
        return max(1, min(math.ceil(share / self.batch_size), share // min(self.batch_size, 2)))

    def __iter__(self) -> Iterator[Request]:
        epoch = self.epoch()
        order = np.random.default_rng([self.seed, epoch]).permutation(self.photos)
        for places in np.array_split(order[self.rank :: self.processes], len(self)):
            yield epoch, places


class PhotoDataModule(LightningDataModule):
    def __init__(
        self, parts: Parts, recipe: Recipe, first_epoch: int = 0, taught: np.ndarray | None = None
    ) -> None:
        super().__init__()
        self.first_epoch = first_epoch  # on a resume, workers start before Lightning restores its own count
        self.batch_size, self.seed, self.workers = (
            recipe.batch_size,
            recipe.seed,
            hardware.workers(recipe.trainer),
        )
        self.training = PhotoDataset(
            parts, parts.part("train"), recipe.enlarge, recipe.augment, recipe.seed, taught
        )
        self.validation = PhotoDataset(parts, parts.part("val"), recipe.enlarge)

    def train_dataloader(self) -> DataLoader:
        trainer = self.trainer
        assert trainer is not None
        batches = ShuffledBatches(
            len(self.training),
            self.batch_size,
            self.seed,
            lambda: max(trainer.current_epoch, self.first_epoch),
            trainer.global_rank,
            trainer.world_size,
        )
        return self._loader(self.training, batches, self.workers)

    def val_dataloader(self) -> DataLoader:
        """Every process scores the whole part, so that no photo is padded in and all agree on the result."""
        workers = self.workers if self.validation.copies.any() else 0  # other photos are only read
        return self._loader(self.validation, in_order(len(self.validation), self.batch_size), workers)

    def _loader(
        self, dataset: PhotoDataset, batches: ShuffledBatches | list[Request], workers: int
    ) -> DataLoader:
        assert self.trainer is not None
        return DataLoader(
            dataset,
            batch_size=None,
            sampler=batches,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
            generator=torch.Generator(),  # or starting an epoch would draw from the model's random state
        )


def in_order(photos: int, batch_size: int) -> list[Request]:
    return [(0, np.arange(start, min(start + batch_size, photos))) for start in range(0, photos, batch_size)]
