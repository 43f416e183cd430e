"""All that lies around a network, from a photo's pixels to its verdict, as ONNX: for apps and the page."""
