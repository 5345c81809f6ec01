"""The study's statistics. The study itself is too long for a test."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import hogscan
from hogscan.evaluation import det_curve

study = runpy.run_path(str(Path(__file__).parents[1] / "benches/study/uncertainty.py"))


def test_a_miss_rate_is_the_librarys_with_a_binomial_interval():
    rng = np.random.default_rng(0)
    positives, negatives = rng.choice([-9.0, 9.0], 500, p=[0.2, 0.8]), rng.normal(size=(50, 1000))
    kept = negatives > 2
    result = {
        "positives": np.c_[positives, positives],
        "negatives": negatives[kept],
        "sources": np.nonzero(kept)[0],
        "windows": np.full(50, 1000),
    }
    rate, *draws = study["miss_rates"](result)
    expected = np.divide(binom.interval(0.95, 500, rate), 500)
    np.testing.assert_allclose(np.quantile(draws, [0.025, 0.975]), expected, atol=0.006)
    result["positives"] = rng.normal(4, 1, (500, 2))
    exact = det_curve(result["positives"], negatives).miss_rate_at(1e-4)
    assert study["miss_rates"](result)[0] == pytest.approx(exact)


def test_an_average_precision_is_the_librarys():
    boxes = np.array([(0, 0, 9, 9), (20, 0, 29, 9), (40, 0, 49, 9)])
    data = hogscan.Dataset.from_arrays([np.zeros((10, 50))] * 9, [boxes[:2]] * 9)
    scores = np.random.default_rng(0).random((9, 2))
    report = hogscan.evaluate([hogscan.Detections(boxes[1:], each) for each in scores], data)
    ((found, correct, _),) = report.matches.values()
    result = {"sources": found.image, "correct": correct, "people": np.full(9, 2)}
    assert study["average_precisions"](result)[0] == pytest.approx(report.average_precision)
