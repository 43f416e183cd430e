"""Export to ONNX, prediction without torch, and the page for phones."""
