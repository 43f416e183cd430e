"""Temperature scaling: one number that makes a model's confidence match how often it is right."""

import numpy as np

TEMPERATURE_RANGE = (0.05, 20.0)


def softmax(logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    scaled = np.asarray(logits, dtype=np.float64) / temperature
    weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the least log loss on these validation photos.

    As in Platt scaling, a label is trusted (n + 1) / (n + 2). Otherwise a small validation part without a
    mistake would drive the temperature to zero and every confidence to 100 %.
    """
    from scipy.optimize import brentq  # a bundle needs this module's `softmax`, and has no SciPy

    logits = np.asarray(logits, dtype=np.float64)
    photos, classes = logits.shape
    doubt = 1 / (photos + 2)
    own = logits[np.arange(photos), labels]
    target = np.mean((1 - doubt) * own + doubt * (logits.sum(axis=1) - own) / (classes - 1))

    def overconfidence(temperature: float) -> float:
        """The loss is convex in 1/T, and least where the logit that the model expects equals the target's."""
        return float((softmax(logits, temperature) * logits).sum(axis=1).mean() - target)

    low, high = TEMPERATURE_RANGE
    if overconfidence(low) <= 0:
        return low
    return high if overconfidence(high) >= 0 else float(brentq(overconfidence, low, high))


def uncalibrated(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities as they were before they were scaled by `temperature`."""
    return softmax(np.log(np.maximum(probabilities, np.finfo(np.float64).tiny)), 1 / temperature)
