"""Opening an ONNX graph for inference on the CPU."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import numpy as np
import onnxruntime

from phytolab.parallel import cores


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    # Idle threads that spin would take the cores from the decoder, which runs between two calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # On x86 without VNNI the quick int8 kernel saturates, which moves an embedding by 15 %. The exact
    # kernel is slower on every x86, so it is left off where NumPy has found VNNI.
    if "AVX512_ICL" not in np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", ()):
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def outputs_of(session: onnxruntime.InferenceSession, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """All of them, by name."""
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))
