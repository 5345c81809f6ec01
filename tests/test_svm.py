import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import hogscan
from hogscan.training.calibration import best_cut, platt
from hogscan.training.pool import Pool
from hogscan.training.svm import INTERCEPT_SCALING, Hyperplane, fit_svm


def problem(rows, length=300):
    random = np.random.default_rng(0)
    positive = random.random(rows) < 0.2
    features = random.random((rows, length)) + np.outer(positive, random.normal(0, 0.06, length))
    return features.astype(np.float32), positive


def reference(features, positive, cost):
    svm = LinearSVC(dual=False, tol=1e-7, intercept_scaling=INTERCEPT_SCALING)
    return svm.fit(features, positive, np.broadcast_to(cost, len(features))).decision_function


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("cost", [0.003, 0.1])
def test_the_solution_is_linear_svcs(rows, cost):
    features, positive = problem(rows)
    plane = fit_svm(features, positive, cost, tolerance=1e-8)
    assert plane(features) == pytest.approx(reference(features, positive, cost)(features), abs=0.01)


@pytest.mark.parametrize("bias", [-50.0, 0.0, 50.0])
def test_any_start_leads_to_the_solution_without_the_rows_that_cost_nothing(bias):
    features, positive = problem(1500)
    costs = np.where(positive, 0.03, 0.01) * (np.arange(1500) >= 500)
    start = Hyperplane(fit_svm(features, positive).weights, bias)
    expected = reference(features[500:], positive[500:], costs[500:])(features)
    plane = fit_svm(features, positive, costs, start, tolerance=1e-8)
    assert plane(features) == pytest.approx(expected, abs=0.01)


def test_a_start_with_no_row_near_its_margin_still_moves():
    features, positive = np.float32([[1], [-1]]), np.array([True, False])
    plane = fit_svm(features, positive, 1.0, Hyperplane(np.float32([100]), 0.0))
    assert plane.weights == pytest.approx([0.8], abs=0.01)  # ½w² + 2(1 − w)² is least there.


def test_threads_change_no_bit_and_the_features_are_left_alone():
    features, positive = problem(8000)
    before, planes = features.copy(), []
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        planes.append(fit_svm(features, positive))
    assert planes[0].weights.tobytes() == planes[1].weights.tobytes()
    assert np.array_equal(features, before)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="both positive and negative"):
        fit_svm(np.ones((3, 2), np.float32), np.ones(3, bool))


def test_platt_agrees_with_logistic_regression_on_many_scores():
    random = np.random.default_rng(0)
    scores = random.normal(40, 5, 20_000)
    correct = random.random(20_000) < 1 / (1 + np.exp(-(0.5 * scores - 21)))
    expected = LogisticRegression(C=1e9).fit(scores[:, None], correct).predict_proba([[35], [45]])
    assert platt(scores, correct)([35, 45]) == pytest.approx(expected[:, 1], abs=0.003)


def test_platt_stays_finite_and_keeps_the_order():
    assert platt([-1, -1, 1, 1], [0, 0, 1, 1])([-1, 1]) == pytest.approx([0.25, 0.75], abs=1e-3)
    assert platt([1, -1], [0, 1]).slope > 0


def test_the_cut_lies_midway_and_never_between_equal_scores():
    assert best_cut([3, 2, 1, 0], [1, 1, 0, 0], objects=2, floor=-1) == 1.5
    assert best_cut([3, 2, 2, 0], [1, 1, 0, 0], objects=2, floor=-1) == 1.0
    assert best_cut([3, 2], [1, 1], objects=2, floor=-1) == 0.5


def test_a_full_pool_keeps_its_positives_and_its_hardest_negatives():
    pool = Pool(1, memory=4 * 100)
    pool.add(np.full((30, 1), -7, np.float32), True, -7, -7.0)
    for value in np.random.default_rng(0).permutation(500):
        pool.add(np.float32([[value]]), False, value, value)
    assert len(pool) <= pool.capacity == 100
    assert pool.positive.sum() == 30
    assert set(range(450, 500)) <= set(pool.sources)
    assert np.array_equal(pool.features[:, 0], pool.sources)
    assert np.array_equal(pool.positive, pool.scores == -7)
