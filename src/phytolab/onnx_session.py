"""Opening an ONNX graph for inference on the CPU."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime

from phytolab.parallel import cores


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    # Idle threads that spin would take the cores from the decoder, which runs between two calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
