"""One way to predict, for runs, checkpoints and bundles alike. Only runs and checkpoints need torch."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from phytolab.data.decode import AnyPhoto, Held, Unreadable, hold, is_one_photo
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

T = TypeVar("T")
R = TypeVar("R")
Images = NDArray[np.uint8]  # preprocessed: one photo, or a batch
Infer = Callable[[Images], tuple[np.ndarray, np.ndarray]]  # to logits and embeddings
Evidence = Callable[[Images, np.ndarray], np.ndarray | None]  # see `models.evidence`


@dataclass(frozen=True)
class Predictor:
    description: Description
    infer: Infer
    evidence: Evidence | None = None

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
            trial = predictor.predict(picture)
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
        from phytolab.models.evidence import evidence
        from phytolab.models.folding import for_inference
        from phytolab.models.network import infer

        network, description = for_inference(model.network), model.description
        answer = _with_head(partial(infer, network), description.fusion)
        return cls(description, answer, None if description.fusion else partial(evidence, network))

    def predict(self, photo: AnyPhoto) -> Prediction:
        """Raises `Unreadable`, whose text is the cause, if it is not a whole photo."""
        return self.predict_pixels(self.preprocess.load(hold(photo)))[0]

    def predict_many(self, photos: Iterable[AnyPhoto]) -> Iterator[tuple[Any, Prediction | Unreadable]]:
        """Each photo with its prediction, or the reason for none, in order. Few are in memory at a time.

        A path comes back as a `Path`, and any other photo as it was given.
        """
        if is_one_photo(photos):
            raise UserError("predict_many takes several photos. Put this one in a list, or call predict.")
        # Held in this thread, before a camera's loop can write its next frame over the last.
        loaded = in_threads(self._load, ((photo, _or_cause(hold, photo)) for photo in photos))
        while batch := list(islice(loaded, BATCH)):
            readable = [pixels for _, pixels in batch if not isinstance(pixels, Unreadable)]
            found = iter(self.predict_pixels(np.stack(readable)) if readable else ())
            for photo, pixels in batch:
                yield photo, pixels if isinstance(pixels, Unreadable) else next(found)

    def predict_pixels(self, pixels: Images) -> list[Prediction]:
        """For what `preprocess` gives: one photo or a batch."""
        assert self.description.verdicts
        shape = (*self.preprocess.shape, 3)
        if pixels.dtype != np.uint8 or shape not in (pixels.shape, pixels.shape[1:]):
            raise UserError(
                f"The model takes uint8 photos of the shape {shape}, and these are {pixels.dtype} of the "
                f"shape {pixels.shape}. Pass them through its preprocess first."
            )
        if not len(pixels):
            return []
        logits, embeddings = self.infer(pixels.reshape(-1, *shape))
        found = predictions(self.description, logits, self.description.verdicts.distance(embeddings))
        return [replace(each, embedding=own) for each, own in zip(found, embeddings, strict=True)]

    def embed(self, photos: AnyPhoto | Iterable[AnyPhoto]) -> NDArray[np.float32]:
        """A vector for one photo, and a row each for several. Raises `Unreadable` like `predict`."""
        assert self.description.verdicts
        given: Any = photos
        if is_one_photo(photos):
            return self.predict(given).embedding
        rows = []
        for place, (photo, result) in enumerate(self.predict_many(given)):
            if isinstance(result, Unreadable):
                raise Unreadable(f"{photo if isinstance(photo, Path) else f'photo {place}'}: {result}")
            rows.append(result.embedding)
        return np.array(rows, np.float32).reshape(-1, self.description.verdicts.centres.shape[1])

    def _load(self, pair: tuple[AnyPhoto, Held | Unreadable]) -> tuple[AnyPhoto, Images | Unreadable]:
        photo, held = pair
        pixels = held if isinstance(held, Unreadable) else _or_cause(self.preprocess.load, held)
        return held if isinstance(held, Path) else photo, pixels


def _or_cause(read: Callable[[T], R], photo: T) -> R | Unreadable:
    try:
        return read(photo)
    except Unreadable as cause:
        return Unreadable(str(cause))  # without the traceback, whose frames hold the image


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
