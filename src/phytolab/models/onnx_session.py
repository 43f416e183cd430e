"""Opening an ONNX graph for inference on the CPU."""

import os
import platform

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import numpy as np
import onnxruntime

from phytolab.parallel import cores


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    # Idle threads that spin would take the cores from the decoder, which runs between two calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if _int8_overflows():
        # Float kernels on the same 8-bit values. `x64quantprecision` fails on weights that views share.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def outputs_of(session: onnxruntime.InferenceSession, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """All of them, by name."""
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def _int8_overflows() -> bool:
    """On x86 without VNNI the int8 kernel saturates, which moves an embedding by 15 %."""
    found = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", ())
    return platform.machine().lower() in ("x86_64", "amd64") and "AVX512_ICL" not in found
