"""The stored head of a fused model, which serves runs and bundles alike, without torch or scikit-learn."""

import numpy as np

from phytolab.fusion.handcrafted import in_column_order, measure
from phytolab.models.description import Fusion
from phytolab.models.onnx_session import open_session

BATCH = 1024


class FusedHead:
    """Takes the place of a network's last layer. A vector is the handcrafted blocks, then the embedding."""

    def __init__(self, fusion: Fusion) -> None:
        self.handcrafted, self.uses_network = in_column_order(fusion.handcrafted), fusion.deep
        self._session = open_session(fusion.graph)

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
