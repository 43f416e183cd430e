"""Training a patch head on the transformer's cached patches."""

import numpy as np
import torch
from torch import Tensor, nn

from phytolab.data.shelf import RowsOnDisk
from phytolab.fusion.blend.frozen import PATCH_SCALE
from phytolab.fusion.blend.heads import HeadTrainer, Lesson
from phytolab.fusion.settings import PatchHeadSettings
from phytolab.models.blend import PatchHead

SCALING_PHOTOS = 64


class PatchTrainer(HeadTrainer[PatchHeadSettings]):
    name = "patch_heads"

    def train(self, lesson: Lesson, random: np.random.Generator) -> PatchHead:
        dropout, device = self.settings.dropout, self.compute.device
        sample = self._read(self.examples, random.choice(lesson.rows, SCALING_PHOTOS)).flatten(0, 1).float()
        centre, scale = (each.to(self.compute.dtype) for each in (sample.mean(0), 1 / (sample.std(0) + 1)))
        head = self._untrained(len(centre), lesson.truth.shape[1], random).to(device)

        def forward(rows: np.ndarray) -> Tensor:
            pooled = head.pool(self._read(self.examples, rows).sub_(centre).mul_(scale))
            kept = torch.from_numpy(random.random(pooled.shape) >= dropout).to(device)
            return head.classify(pooled * kept / (1 - dropout))

        self._descend(forward, [(head, 1)], lesson, random)
        head.eval().requires_grad_(False)
        lesson.objective.units.fold_into(head.classify)
        # The first layer takes over the scaling, and from here on reads patches as the network gives them.
        head.project.bias.sub_(head.project.weight.mul_(scale) @ centre.float())
        head.project.weight.mul_(PATCH_SCALE)
        return head

    def _decoded(self, array: RowsOnDisk, rows: np.ndarray) -> Tensor:
        return self._read(array, rows).div_(PATCH_SCALE)

    def _untrained(self, inputs: int, outputs: int, random: np.random.Generator) -> PatchHead:
        head = PatchHead(inputs, self.settings.width, outputs)
        start = random.uniform(-1, 1, head.project.weight.shape) / inputs**0.5
        head.project.weight.data = torch.tensor(start, dtype=torch.float32)
        for parameter in (head.project.bias, *head.classify.parameters()):
            nn.init.zeros_(parameter)
        return head
