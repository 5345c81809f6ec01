"""Weights and a bias from a classifier that was fitted elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PROBES = 8


def linear_form(model: Any, length: int, bias: float | None) -> tuple[NDArray[Any], float]:
    """The `length` weights and the bias of a fitted model, or of a vector that may end in it."""
    if hasattr(model, "fit"):
        if bias is not None:
            raise ValueError("a fitted model brings its own bias")
        return _probe(model, length)
    weights = np.asarray(model, np.float64).ravel()
    if weights.size == length + 1 and bias is None:
        return weights[:-1], float(weights[-1])
    if weights.size != length:
        raise ValueError(f"this window and descriptor need {length} weights, not {weights.size}")
    return weights, 0.0 if bias is None else bias


def _probe(model: Any, length: int) -> tuple[NDArray[np.float64], float]:
    """Reads the function off its values, which serves pipelines with scalers or PCA too."""
    decide = getattr(model, "decision_function", None) or model.predict
    if (fitted := getattr(model, "n_features_in_", length)) != length:
        raise ValueError(f"this window and descriptor give {length} features, not {fitted}")
    origin = np.asarray(decide(np.zeros((1, length))), np.float64)
    if origin.size != 1:
        raise ValueError(f"the model must have two classes, but it gives {origin.size} scores")
    bias = origin.item()
    if hasattr(model, "coef_"):
        coefficients = model.coef_
        weights = np.ravel(
            coefficients.toarray() if hasattr(coefficients, "toarray") else coefficients
        )
    else:
        units = (np.eye(min(512, length - first), length, first) for first in range(0, length, 512))
        weights = np.concatenate([np.ravel(decide(unit)) for unit in units]) - bias
    samples = np.random.default_rng(0).uniform(0, 0.3, (_PROBES, length))
    scale = np.abs(weights).sum() + abs(bias)
    if not np.allclose(np.ravel(decide(samples)), samples @ weights + bias, 0, 1e-5 * scale):
        raise ValueError(f"this {type(model).__name__} is not linear in its features")
    return weights, bias
