"""Training a patch head on cached patches. It shares no random state, so several can train at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.frozen import PATCH_SCALE
from phytolab.fusion.chunks import RowsOnDisk
from phytolab.fusion.settings import PatchHeadSettings
from phytolab.models.blend import PatchHead
from phytolab.models.objectives import Objective
from phytolab.parallel import stop_if_abandoned

SCALING_PHOTOS = 64


@dataclass(frozen=True)
class PatchTrainer:
    patches: RowsOnDisk
    settings: PatchHeadSettings
    steps: int
    compute: Compute

    def train(
        self, variants: np.ndarray, truth: np.ndarray, chances: np.ndarray, objective: Objective, seed: int
    ) -> PatchHead:
        """`chances` is how likely each variant is to be in an epoch."""
        settings, device, random = self.settings, self.compute.device, np.random.default_rng(seed)
        sample = self._read(random.choice(variants, SCALING_PHOTOS)).flatten(0, 1).float()
        centre, scale = (each.to(self.compute.dtype) for each in (sample.mean(0), 1 / (sample.std(0) + 1)))
        head = self._untrained(len(centre), truth.shape[1], random).to(device)
        optimizer = torch.optim.AdamW(head.parameters(), weight_decay=settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, settings.lr, self.steps)
        objective, wanted = objective.to(device), torch.tensor(truth).to(device)
        for _, batch in zip(range(self.steps), _batches(chances, settings.batch_size, random), strict=False):
            stop_if_abandoned()
            with self._autocast():
                pooled = head.pool(self._read(variants[batch]).sub_(centre).mul_(scale))
            kept = torch.from_numpy(random.random(pooled.shape) >= settings.dropout).to(device)
            logits = head.classify(pooled * kept / (1 - settings.dropout))
            loss = objective(logits, wanted[batch]).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        head.eval().requires_grad_(False)
        objective.units.fold_into(head.classify)
        # The first layer takes over the scaling, and from here on reads patches as the network gives them.
        head.project.bias.sub_(head.project.weight.mul_(scale) @ centre.float())
        head.project.weight.mul_(PATCH_SCALE)
        return head

    @torch.inference_mode()
    def logits(self, head: PatchHead, variants: np.ndarray) -> np.ndarray:
        found = []
        for batch in np.array_split(variants, -(-len(variants) // self.compute.batch)):
            with self._autocast():
                pooled = head.pool(self._read(batch).div_(PATCH_SCALE))
            found.append(head.classify(pooled))
        return torch.cat(found).cpu().numpy()

    def _read(self, variants: np.ndarray) -> Tensor:
        return torch.from_numpy(self.patches[variants]).to(self.compute.device).to(self.compute.dtype)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.compute.device, torch.bfloat16, self.compute.dtype == torch.bfloat16)

    def _untrained(self, inputs: int, outputs: int, random: np.random.Generator) -> PatchHead:
        head = PatchHead(inputs, self.settings.width, outputs)
        start = random.uniform(-1, 1, head.project.weight.shape) / inputs**0.5
        head.project.weight.data = torch.tensor(start, dtype=torch.float32)
        for parameter in (head.project.bias, *head.classify.parameters()):
            nn.init.zeros_(parameter)
        return head


def _batches(chances: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    waiting = np.empty(0, np.intp)
    while True:
        while len(waiting) < size:
            epoch = np.flatnonzero(random.random(len(chances)) < chances)
            waiting = np.append(waiting, random.permutation(epoch))
        batch, waiting = np.split(waiting, [size])
        yield batch
