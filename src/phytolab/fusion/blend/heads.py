"""Training a head on cached activations. It shares no random state, so several can train at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from phytolab.data.shelf import RowsOnDisk
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.settings import HeadSettings
from phytolab.models.objectives import Objective
from phytolab.parallel import stop_if_abandoned

Settings = TypeVar("Settings", bound=HeadSettings)


@dataclass(frozen=True)
class Lesson:
    rows: np.ndarray  # of the trainer's `examples`
    truth: np.ndarray
    chances: np.ndarray  # how likely each is to be in an epoch
    objective: Objective


@dataclass(frozen=True)
class HeadTrainer(ABC, Generic[Settings]):
    examples: RowsOnDisk  # to learn from
    inputs: RowsOnDisk  # to answer, by variant
    settings: Settings
    steps: int
    compute: Compute

    name: ClassVar[str]

    @abstractmethod
    def train(self, lesson: Lesson, random: np.random.Generator) -> nn.Module: ...

    @torch.inference_mode()
    def logits(self, head: nn.Module, variants: np.ndarray) -> np.ndarray:
        batches = np.array_split(variants, -(-len(variants) // self.compute.batch))
        with self._autocast():
            return torch.cat([head(self._decoded(self.inputs, batch)) for batch in batches]).cpu().numpy()

    def _descend(
        self,
        forward: Callable[[np.ndarray], Tensor],
        rates: Sequence[tuple[nn.Module, float]],
        lesson: Lesson,
        random: np.random.Generator,
    ) -> None:
        """By AdamW in one cycle. `forward` takes rows, and each module has a multiple of the rate."""
        settings, device = self.settings, self.compute.device
        groups = [{"params": module.parameters()} for module, _ in rates]
        optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        peaks = [settings.lr * multiple for _, multiple in rates]
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peaks, self.steps)
        objective, truth = lesson.objective.to(device), torch.tensor(lesson.truth).to(device)
        batches = _batches(lesson.chances, settings.batch_size, random)
        for _, batch in zip(range(self.steps), batches, strict=False):
            stop_if_abandoned()
            with self._autocast():
                logits = forward(lesson.rows[batch])
            optimizer.zero_grad()
            objective(logits, truth[batch]).mean().backward()
            optimizer.step()
            schedule.step()

    def _read(self, array: RowsOnDisk, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(array[rows]).to(self.compute.device).to(self.compute.dtype)

    def _decoded(self, array: RowsOnDisk, rows: np.ndarray) -> Tensor:
        """As the network gives them."""
        return self._read(array, rows)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.compute.device, torch.bfloat16, self.compute.dtype == torch.bfloat16)


def _batches(chances: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    waiting = np.empty(0, np.intp)
    while True:
        while len(waiting) < size:
            epoch = np.flatnonzero(random.random(len(chances)) < chances)
            waiting = np.append(waiting, random.permutation(epoch))
        batch, waiting = np.split(waiting, [size])
        yield batch
