"""app.tflite: the network, its calibration and its verdict, by Google's converter of torch models."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from phytolab.deploy.app.graphs import graph_after
from phytolab.deploy.app.in_torch import TorchGraph
from phytolab.deploy.card import Candidate
from phytolab.deploy.precisions import Reference
from phytolab.deploy.predictor import Images, Predictor
from phytolab.errors import UserError, needs_extra
from phytolab.models.checkpoint import Model
from phytolab.models.description import Description
from phytolab.models.folding import for_inference
from phytolab.models.graph import GraphNetwork, Unconvertible, quiet
from phytolab.models.verdicts import VERDICTS

NETWORK_OUTPUTS = ("logits", "embedding")

Runner = Callable[[NDArray[np.uint8]], dict[str, np.ndarray]]


class _App(nn.Module):
    """It also gives the network's own outputs, by which it is compared with the run."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = for_inference(model.network).cpu().to(memory_format=torch.contiguous_format)
        self.after = TorchGraph(graph_after(model.description), VERDICTS)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        logits, embeddings = self.network.outputs(image[None].float())
        answers = self.after(logits=logits, embeddings=embeddings)
        answers["verdict"] = answers["verdict"].reshape(1).int()
        answers |= zip(NETWORK_OUTPUTS, (logits[0], embeddings[0]), strict=True)
        return {name: each for name, each in answers.items() if each.numel()}


def require_convertible(model: Model) -> None:
    description = model.description
    obstacles = {
        "fused head": description.fusion,
        "network of your own": isinstance(model.network, GraphNetwork),
        "median filter": description.preprocess.median,
        "CLAHE": description.preprocess.clahe_clip,
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise UserError(
            f"LiteRT's converter cannot take this run's {' and '.join(found)}. Use --format onnx."
        )
    if not find_spec("litert_torch"):
        raise UserError(needs_extra("--format litert", "litert"))


def best_file(reference: Reference, order: Sequence[str]) -> tuple[bytes, list[Candidate]]:
    """With the precisions that were tried. Only its weights can be in 8 bits."""
    plain, files = _converted(reference.model), {}

    def make(precision: str) -> tuple[Predictor, int]:
        files[precision] = plain if precision == "float" else _with_int8_weights(plain)
        return predictor(reference.model.description, runner(files[precision])), len(files[precision])

    possible = dict.fromkeys("int8-weights" if each == "int8" else each for each in order)
    tried = reference.try_in_turn(list(possible), make)
    return files[tried[-1].precision], tried


def predictor(description: Description, run: Runner) -> Predictor:
    """The file's network, with Python's calibration and verdict."""

    def infer(pixels: Images) -> tuple[np.ndarray, np.ndarray]:
        outputs = list(map(run, pixels))
        logits, embeddings = (np.stack([each[name] for each in outputs]) for name in NETWORK_OUTPUTS)
        return logits, embeddings

    return Predictor(description, infer)


def runner(content: bytes) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    signature: Any = Interpreter(model_content=content).get_signature_runner()
    return lambda image: signature(image=image)


def _converted(model: Model) -> bytes:
    image = torch.zeros(*model.description.preprocess.shape, 3, dtype=torch.uint8)
    with _silence():
        import litert_torch

        try:
            content = litert_torch.convert(_App(model).eval(), sample_kwargs={"image": image}).model_content()
            runner(content)(image.numpy())  # the converter also writes operators that LiteRT lacks
        except Exception as error:  # torch, JAX and the converter each have their own
            raise Unconvertible("LiteRT's converter cannot take this network. Use --format onnx.") from error
    return bytes(content)


def _with_int8_weights(content: bytes) -> bytes:
    with _silence():
        from ai_edge_quantizer import quantizer, recipe

        work = quantizer.Quantizer(bytearray(content), recipe.weight_only_wi8_afp32())
        # The verdict's distance is a small difference of large sums, so its axes stay in float.
        work.update_quantization_recipe(f".*{TorchGraph.__name__}.*", "*", algorithm_key="no_quantize")
        return bytes(work.quantize(enable_progress_report=False).quantized_model)


@contextmanager
def _silence() -> Iterator[None]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # read once, on import
    with quiet(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield
