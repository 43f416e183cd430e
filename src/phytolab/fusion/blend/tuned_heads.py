"""Fine-tuning a small network's last blocks. Its frozen stem sees each view once, for all the heads."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phytolab.data.shelf import RowsOnDisk
from phytolab.data.survey import PixelCache
from phytolab.data.transforms import Augmentation, Augmenter
from phytolab.data.variants import changed
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.heads import HeadTrainer, Lesson
from phytolab.fusion.chunks import Arrays, Extractor, extracted
from phytolab.fusion.extraction import backbone_identity
from phytolab.fusion.settings import TunedHeadSettings
from phytolab.models.blend import Blend, TunedHead
from phytolab.models.checkpoint import Model
from phytolab.models.folding import for_inference, learned_state, with_frozen_norms_folded

MAPS = "maps"
BATCHES_IN_ONE = 4  # a stem is so quick that a small batch would spend its time in Python


@dataclass(frozen=True)
class TunedTrainer(HeadTrainer[TunedHeadSettings]):
    pretrained: TunedHead

    name = "tuned_heads"

    def train(self, lesson: Lesson, random: np.random.Generator) -> TunedHead:
        head = deepcopy(self.pretrained)
        quick = with_frozen_norms_folded(head).to(self.compute.device).eval()

        def forward(rows: np.ndarray) -> Tensor:
            return quick(self._read(self.examples, rows))

        self._descend(forward, [(quick.blocks, 1), (quick.classify, self.settings.head_rate)], lesson, random)
        head.load_state_dict(head.state_dict() | learned_state(quick))
        lesson.objective.units.fold_into(head.classify)
        return head.to(self.compute.device).eval()

    def logits(self, head: torch.nn.Module, variants: np.ndarray) -> np.ndarray:
        return super().logits(for_inference(head), variants)


def stem_maps(
    model: Model,
    pixels: PixelCache,
    rows: pd.DataFrame,
    compute: Compute,
    augment: Augmentation | None = None,
) -> RowsOnDisk:
    """Of these variants. With `augment`, each stands for a random view of its photo instead."""
    network = model.network
    assert isinstance(network, Blend) and model.architecture.blend
    stem = for_inference(network.stem).to(compute.device, compute.dtype)
    size = BATCHES_IN_ONE * compute.batch

    @torch.inference_mode()
    def describe(batch: np.ndarray) -> Arrays:
        # A short batch is rounded otherwise, and which photos are in one depends on what the cache held.
        full = torch.from_numpy(np.resize(batch, (size, *batch.shape[1:])))
        maps = stem(network.normalised(full).to(compute.device, compute.dtype))[: len(batch)]
        return {MAPS: maps.permute(0, 2, 3, 1).half().cpu().numpy()}

    stages = model.architecture.blend.tuned.stages  # whose strides no weight tells
    views = augment and augment.model_dump()
    key = [*backbone_identity(model), stages, compute.device, str(compute.dtype), views]
    alter = partial(_views, augment) if augment else changed
    extractor = Extractor("stem", key, describe, size, compute.map, alter)
    return extracted(pixels, rows, extractor).rows_of(MAPS)


def _views(augmentation: Augmentation, pixels: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    augment = Augmenter(augmentation)  # one for each batch, since threads cannot share its random state
    return np.stack(list(map(augment, pixels, rows["seed"])))
