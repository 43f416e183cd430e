"""The stored head of a fused model, which serves runs and bundles alike, without torch or scikit-learn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phytolab.fusion.handcrafted import in_column_order, measure
from phytolab.models.onnx_session import open_session
from phytolab.output.files import require_format

FORMAT = 1  # also keys the cached features: raise it when the definition of one changes
BATCH = 1024


def pack(handcrafted: Mapping[str, Any], deep: bool, graph: bytes) -> dict[str, Any]:
    """The plain values that a checkpoint or a bundle keeps, and that `FusedHead` reads."""
    return {"format": FORMAT, "features": {"handcrafted": dict(handcrafted), "deep": deep}, "onnx": graph}


class FusedHead:
    """Takes the place of a network's last layer. A vector is the handcrafted blocks, then the embedding."""

    def __init__(self, fused: Mapping[str, Any]) -> None:
        require_format(fused.get("format"), FORMAT, "The fused head")
        self.handcrafted = in_column_order(fused["features"]["handcrafted"])
        self.uses_network: bool = fused["features"]["deep"]
        self._session = open_session(fused["onnx"])

    def infer(self, pixels: np.ndarray, embeddings: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Logits, and the embeddings that verdicts are given on.

        Those are the network's, or the scaled handcrafted features where the head uses no network.
        """
        blocks = [measure(pixels, block, options) for block, options in self.handcrafted.items()]
        if self.uses_network:
            blocks.append(np.asarray(embeddings, np.float32))
        return self.classify(np.hstack(blocks))

    def classify(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same as `infer`, from features that are already extracted."""
        batches = np.split(vectors, range(BATCH, len(vectors), BATCH))
        outputs = [self._session.run(["logits", "embeddings"], {"features": batch}) for batch in batches]
        logits, embeddings = zip(*outputs, strict=True)
        return np.vstack(logits), np.vstack(embeddings)
