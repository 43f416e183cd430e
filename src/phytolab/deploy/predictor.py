"""One way to predict, for runs, checkpoints and bundles alike. Only runs and checkpoints need torch."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from phytolab.data.decode import Photo, Unreadable
from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Targets
from phytolab.deploy.bundle import Bundle, damaged, is_bundle, read_bundle
from phytolab.deploy.prediction import Prediction as Prediction
from phytolab.deploy.prediction import predictions
from phytolab.errors import UserError
from phytolab.models.description import Description, Fusion
from phytolab.models.onnx_session import open_session
from phytolab.parallel import in_threads

if TYPE_CHECKING:
    from phytolab.models.checkpoint import Model

BATCH = 8

Images = NDArray[np.uint8]  # preprocessed: one photo, or a batch
Infer = Callable[[Images], tuple[np.ndarray, np.ndarray]]  # to logits and embeddings


@dataclass(frozen=True)
class Predictor:
    description: Description
    infer: Infer

    @property
    def targets(self) -> Targets:
        return self.description.targets

    @property
    def classes(self) -> tuple[str, ...]:
        """Of the first target."""
        return self.targets.each[0].classes

    @property
    def preprocess(self) -> Preprocess:
        return self.description.preprocess

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Open a bundle, a run folder or a `best.ckpt`."""
        path = Path(model)
        if not path.exists():
            raise UserError(f"The model {path} does not exist. Name a bundle, a run folder or a best.ckpt.")
        if is_bundle(path):
            return cls._tried(path)
        if path.is_file() and is_bundle(path.parent):
            raise UserError(f"{path.name} is only a part of a bundle. Name its folder, {path.parent}.")
        if not find_spec("torch"):
            raise UserError(
                f"{path} is not a bundle, and a run needs PyTorch, which is not installed here.\n"
                "Make a bundle where the run was trained: phytolab export RUN --out BUNDLE"
            )
        from phytolab.runs import open_run

        checkpoint = open_run(path).checkpoint if path.is_dir() else path
        from phytolab.models.checkpoint import load_model

        return cls.from_model(load_model(checkpoint))

    @classmethod
    def _tried(cls, folder: Path) -> Self:
        """Checksums show that each file is whole. Only a prediction shows that they fit together."""
        bundle, picture = read_bundle(folder), Image.radial_gradient("L").convert("RGB")
        try:
            predictor = cls.from_bundle(bundle)
            pixels = predictor.preprocess.apply(Photo(picture, *picture.size, taken=None, camera=""))
            (trial,) = predictor.predict_pixels(pixels[None])
        except ModuleNotFoundError:
            raise
        except Exception as error:  # onnxruntime, OpenCV and NumPy each have their own
            raise damaged(folder, "its files do not fit together") from error
        if not all(0 <= answer.confidence <= 1 for answer in trial.answers.values()):
            raise damaged(folder, "it gives no probabilities")
        return predictor

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        network = onnx_network(bundle.network) if bundle.network else None
        return cls(bundle.description, _with_head(network, bundle.description.fusion))

    @classmethod
    def from_model(cls, model: "Model") -> Self:
        from phytolab.models.folding import for_inference
        from phytolab.models.network import infer

        network, description = for_inference(model.network), model.description
        return cls(description, _with_head(lambda pixels: infer(network, pixels), description.fusion))

    def predict(self, photo: str | os.PathLike[str]) -> Prediction:
        """Raises `Unreadable`, whose text is the cause, if the file is not a whole photo."""
        return self.predict_pixels(self.preprocess.load(Path(photo))[None])[0]

    def predict_many(
        self, photos: Iterable[str | os.PathLike[str]]
    ) -> Iterator[tuple[Path, Prediction | Unreadable]]:
        """Each photo with its prediction, or the reason for none, in order. Few are in memory at a time."""
        loaded = in_threads(self._load, map(Path, photos))
        while batch := list(islice(loaded, BATCH)):
            readable = [pixels for _, pixels in batch if not isinstance(pixels, Unreadable)]
            found = iter(self.predict_pixels(np.stack(readable)) if readable else ())
            for path, pixels in batch:
                yield path, pixels if isinstance(pixels, Unreadable) else next(found)

    def predict_pixels(self, pixels: Images) -> list[Prediction]:
        """For preprocessed photos, of shape (photos, height, width, 3)."""
        assert self.description.verdicts
        logits, embeddings = self.infer(pixels)
        return list(predictions(self.description, logits, self.description.verdicts.distance(embeddings)))

    def _load(self, path: Path) -> tuple[Path, Images | Unreadable]:
        try:
            return path, self.preprocess.load(path)
        except Unreadable as cause:
            return path, Unreadable(str(cause))  # without the traceback, whose frames hold the image


def onnx_network(graph: bytes) -> Infer:
    session = open_session(graph)

    def infer(pixels: Images) -> tuple[np.ndarray, np.ndarray]:
        # One photo at a time is the fastest, since its activations stay in the processor's cache.
        outputs = [session.run(["logits", "embeddings"], {"pixels": photo[None]}) for photo in pixels]
        logits, embeddings = zip(*outputs, strict=True)
        return np.vstack(logits), np.vstack(embeddings)

    return infer


def _with_head(network: Infer | None, fusion: Fusion | None) -> Infer:
    if fusion is None:
        assert network
        return network
    from phytolab.fusion.head import FusedHead

    head = FusedHead(fusion)
    return lambda pixels: head.infer(pixels, network(pixels)[1] if network and fusion.deep else None)
