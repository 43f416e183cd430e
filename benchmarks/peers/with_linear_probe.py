"""The usual linear probe: a logistic regression on DINOv2's class token, whose features serve every fold."""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from progress import record
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BACKBONE, SIZE, BATCH = "vit_small_patch14_reg4_dinov2.lvd142m", 224, 8


@torch.inference_mode()
def class_tokens(photos: list[Path]) -> np.ndarray:
    model = timm.create_model(BACKBONE, pretrained=True, img_size=SIZE).eval()
    prepare = timm.data.create_transform(SIZE, crop_pct=1, crop_mode="squash", interpolation="bicubic")
    batches = (photos[start : start + BATCH] for start in range(0, len(photos), BATCH))
    pixels = (
        torch.stack([prepare(Image.open(photo).convert("RGB")) for photo in batch]) for batch in batches
    )
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))):
        return torch.cat([model(batch).float() for batch in pixels]).numpy()


def main(root: Path, split: Path, out: Path) -> None:
    """`split` has each photo's path, label and group, and the fold that holds it out, if any does."""
    table = pd.read_csv(split)
    features, labels = class_tokens([root / path for path in table["path"]]), table["label"].to_numpy()
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    search = GridSearchCV(probe, {"logisticregression__C": [0.003, 0.03, 0.3]}, cv=GroupKFold(3))
    right = []
    for fold in table["fold"].dropna().unique():
        held = (table["fold"] == fold).to_numpy()
        search.fit(features[~held], labels[~held], groups=table["group"][~held])
        right.extend(search.predict(features[held]) == labels[held])
    search.fit(features, labels, groups=table["group"])  # the final model
    record(out, np.mean(right))


if __name__ == "__main__":
    cyclopts.run(main)
