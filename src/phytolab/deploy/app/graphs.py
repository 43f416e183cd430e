"""The whole way as one graph, for an app, and its two ends, which the page runs around the bundle's own."""

import json

import numpy as np
import onnx
from onnx.version_converter import convert_version

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Targets
from phytolab.deploy.app.answers import add_answers
from phytolab.deploy.app.pixels import filtered, resized
from phytolab.deploy.app.quality import add_quality
from phytolab.deploy.bundle import Bundle
from phytolab.deploy.graphs import with_unsigned_weights
from phytolab.errors import UserError
from phytolab.models.description import Description
from phytolab.models.graph import OPSET
from phytolab.models.onnx_builder import Graph, Value

IR_VERSION = 9  # the lowest that has OPSET, so that older runtimes open it


def require_graph(description: Description, option: str) -> None:
    if description.fusion and (blocks := description.fusion.handcrafted):
        raise UserError(
            f"{option} cannot serve this run: its handcrafted features ({', '.join(blocks)}) need OpenCV.\n"
            f"Leave out {option}, or export a run of fit or train, or one fused with features=deep."
        )


def whole_graph(bundle: Bundle) -> bytes:
    """From `image` to `probabilities` and `verdict`."""
    assert bundle.network
    description, image = bundle.description, _image()
    graph, preprocess, targets = image.graph, description.preprocess, description.targets
    pixels = filtered(resized(image, preprocess), preprocess).then("Unsqueeze", [0])
    logits, embeddings = graph.include(with_unsigned_weights(bundle.network), pixels)
    if description.fusion:
        head = convert_version(onnx.load_from_string(description.fusion.graph), OPSET)
        logits, embeddings = graph.include(head, embeddings)
    add_answers(description, logits, embeddings, details=not targets.is_one_label)
    metadata = {"classes": class_names(targets), "targets": targets.records()}
    return graph.serialise(**{key: json.dumps(value, ensure_ascii=False) for key, value in metadata.items()})


def graph_before(preprocess: Preprocess) -> bytes:
    """From `image` to the network's `pixels`, and the measures of their quality."""
    pixels = resized(_image(), preprocess)
    batch = filtered(pixels, preprocess).then("Unsqueeze", [0])
    pixels.graph.output("pixels", batch, np.uint8, [1, *preprocess.shape, 3])
    add_quality(pixels, preprocess.shape)
    return pixels.graph.serialise()


def graph_after(description: Description) -> bytes:
    """From `logits` and `embeddings` to every answer."""
    graph = Graph({"": OPSET}, IR_VERSION)
    logits, embeddings = (graph.input(name, np.float32, [1, None]) for name in ("logits", "embeddings"))
    add_answers(description, logits, embeddings, details=True)
    return graph.serialise()


def class_names(targets: Targets) -> list[str]:
    """One for each of `probabilities`. Several targets may share a class, so then each is named too."""
    several = len(targets.each) > 1
    return [f"{target.name}: {name}" if several else name for target in targets for name in target.classes]


def _image() -> Value:
    return Graph({"": OPSET}, IR_VERSION).input("image", np.uint8, ["height", "width", 3])
