import pickle
from dataclasses import replace

import numpy as np
import pytest

import hogscan
from hogscan import FHOG, HOG, Detector
from hogscan.boxes import from_centres
from hogscan.errors import ModelError
from hogscan.model import Hits, Scene
from hogscan.rescoring import (
    BoostedTrees,
    BoxRegression,
    GaussianSVM,
    LinearScore,
    Rescore,
    Shortlist,
    View,
    WindowFeatures,
)
from hogscan.rescoring.classifiers import NEVER
from hogscan.rescoring.regression import moved, offsets_between

FEATURES = WindowFeatures(
    (View(FHOG(cell=4, bins=6), (12, 20)), View(HOG(), (16, 32))), (1.5, 1.25), (5, 7)
)
IMAGE = np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8)


def some_hits(count, seed=0):
    random = np.random.default_rng(seed)
    boxes = from_centres(random.uniform(0, 170, (count, 2)), random.uniform(9, 90, (count, 2)))
    return Hits(boxes, random.normal(size=count), np.arange(count))


def some_trees(length, count=21, depth=3):
    random, splits = np.random.default_rng(1), 2**depth - 1
    pairs = random.integers(length, size=(count, splits, 2))
    pairs[::2, :, 1] = pairs[::2, :, 0]
    thresholds, leaves = (
        random.normal(0, 0.1, (count, splits)),
        random.normal(size=(count, 2**depth)),
    )
    return BoostedTrees(length, pairs, thresholds, leaves, np.full(count, NEVER))


def some_stage():
    random, length = np.random.default_rng(2), FEATURES.length
    classifiers = (
        some_trees(length),
        LinearScore(random.normal(size=length), 0.5),
        GaussianSVM(random.random((5, length)) / 4, random.normal(size=5), 0.1, -1),
    )
    regression = BoxRegression(random.normal(0, 0.01, (4, length)), [0.1, 0, 0, 0.1])
    return Rescore(features=FEATURES, classifiers=classifiers, regression=regression, carry=2)


def running_sums(trees, row):
    leaves = []
    for pairs, thresholds, values in zip(trees.pairs, trees.thresholds, trees.leaves, strict=True):
        node = 0
        while node < len(thresholds):
            first, second = pairs[node]
            value = row[first] if first == second else row[first] - row[second]
            node = 2 * node + 1 + int(value > thresholds[node])
        leaves.append(values[node - len(thresholds)])
    return np.cumsum(leaves)


@pytest.mark.parametrize("depth", [1, 3, 5])
def test_trees_sum_their_leaves_and_reject_below_a_floor(depth):
    trees = some_trees(30, depth=depth)
    rows = np.random.default_rng(0).normal(size=(50, 30)).astype(np.float32)
    sums = np.array([running_sums(trees, row) for row in rows])
    np.testing.assert_allclose(trees(rows), sums[:, -1], atol=1e-5)
    floors = trees.floors.copy()
    floors[10] = sums[:, 10].mean()
    expected = np.where(sums[:, 10] < floors[10], -np.inf, sums[:, -1])
    np.testing.assert_allclose(replace(trees, floors=floors)(rows), expected, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        {"pairs": np.full((21, 7, 2), 30)},
        {"pairs": np.full((21, 7, 2), -1)},
        {"pairs": np.full((21, 7, 2), 2**32)},
        {"pairs": np.full((21, 7, 2), 0.5)},
        {
            "pairs": np.zeros((21, 6, 2)),
            "thresholds": np.zeros((21, 6)),
            "leaves": np.ones((21, 7)),
        },
        {
            "pairs": np.zeros((21, 0, 2)),
            "thresholds": np.zeros((21, 0)),
            "leaves": np.ones((21, 1)),
        },
        {"leaves": np.zeros((20, 8))},
        {"leaves": np.full((21, 8), 1e38)},
        {"thresholds": np.full((21, 7), np.nan)},
        {"floors": np.zeros(3)},
    ],
)
def test_broken_trees_are_refused(change):
    with pytest.raises(ValueError, match="must"):
        replace(some_trees(30), **change)


@pytest.mark.parametrize(("count", "length"), [(0, 9), (1, 1), (3, 16), (37, 101)])
def test_svms_and_regression_match_their_formulas(simd, count, length):
    random = np.random.default_rng(length)
    rows = random.random((count, length), np.float32)
    vectors, weights = random.random((7, length)).astype(np.float16), random.normal(size=7)
    distances = np.square(rows[:, None] - vectors).sum(axis=2)
    kernel = GaussianSVM(vectors, weights, 0.2, 0.5)(rows)
    np.testing.assert_allclose(kernel, np.exp(-0.2 * distances) @ weights + 0.5, atol=1e-4)
    np.testing.assert_allclose(LinearScore(vectors[0], 2)(rows), rows @ vectors[0] + 2, 1e-5)
    regression = BoxRegression(vectors[:4] / 64, [0, -0.1, -0.2, -0.3])
    expected = rows @ regression.weights.T + regression.bias
    np.testing.assert_allclose(regression(rows), expected.clip(-0.5, 0.5), atol=1e-5)


def test_rows_of_another_length_or_order_are_refused():
    for classifier in some_stage().classifiers:
        for rows in (np.ones((2, 5), "f4"), np.ones((2, FEATURES.length), "f4", order="F")):
            with pytest.raises(ValueError, match="contiguous rows of"):
                classifier(rows)


def test_a_row_holds_each_views_descriptor(simd):
    boxes, scene = some_hits(19).xyxy, Scene(IMAGE, FEATURES.descriptors)
    mirrored = np.arange(19) % 2 == 1
    windows = moved(boxes, np.tile(np.log([1, 1, *FEATURES.context]), (19, 1)))
    windows[mirrored] = windows[mirrored][:, [2, 1, 0, 3]]
    views = np.hstack([scene.describe(v.descriptor, windows, v.size) for v in FEATURES.views])
    rows = FEATURES(scene, boxes, mirrored)
    assert rows.shape == (19, FEATURES.length)
    np.testing.assert_allclose(rows[:, : views.shape[1]], views, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in hogscan.descriptors.__all__ if "HOG" in name])
def test_a_row_does_not_depend_on_the_boxes_beside_it(name):
    descriptor, boxes = getattr(hogscan, name)(), some_hits(9).xyxy
    rows = WindowFeatures((View(descriptor, (32, 48)),))(Scene(IMAGE, [descriptor]), boxes)
    alone = [descriptor.windows(IMAGE, [box], (32, 48)).ravel() for box in boxes]
    np.testing.assert_allclose(rows, alone, atol=1e-4)


def test_the_thumbnail_gives_brightness_and_opponent_colours(simd):
    features = replace(FEATURES, context=(1, 1), thumbnail=(19, 7))
    box, pixels = np.array([[0.0, 0, 19, 7]]), IMAGE[:7, :19] / 255

    def thumbnail(image):
        return features(Scene(image, features.descriptors), box)[0, -399:].reshape(7, 19, 3)

    brightness = pixels.mean(axis=2, keepdims=True)
    opponents = (pixels[..., ::2] - pixels[..., 1:2]) / (brightness + 0.1)
    np.testing.assert_allclose(thumbnail(IMAGE), np.dstack([brightness, opponents]), atol=1e-4)
    np.testing.assert_allclose(thumbnail(IMAGE[..., 0]), pixels[..., :1] * (1, 0, 0), atol=1e-4)


def test_offsets_lead_from_one_box_to_another():
    boxes, targets = some_hits(9).xyxy, some_hits(9, seed=1).xyxy
    np.testing.assert_allclose(moved(boxes, offsets_between(boxes, targets)), targets)


def test_rescoring_adds_scores_moves_boxes_and_drops_the_weak():
    stage, scene, hits = some_stage(), Scene(IMAGE, FEATURES.descriptors), some_hits(2500)
    rows = FEATURES(scene, hits.xyxy)
    scores = sum(classifier(rows) for classifier in stage.classifiers) + 2 * hits.scores
    kept = scores >= np.sort(scores)[1200:1202].mean()
    result = replace(stage, floor=np.sort(scores)[1200:1202].mean())(scene, hits)
    np.testing.assert_array_equal(result.components, hits.components[kept])
    np.testing.assert_allclose(result.scores, scores[kept], atol=1e-4)
    np.testing.assert_allclose(result.xyxy, moved(hits.xyxy, stage.regression(rows))[kept])
    assert len(stage(scene, hits[:0])) == 0


def test_a_stage_with_a_mirror_treats_left_and_right_alike():
    stage, hits = some_stage(), some_hits(10)
    stage = replace(stage, classifiers=stage.classifiers[1:], mirror=NEVER)

    def flipped(boxes):
        return boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (256, 0, 256, 0)

    image = np.pad(IMAGE, [(0, 0), (0, 56), (0, 0)], "reflect")
    left = stage(Scene(image, stage.descriptors), hits)
    right = stage(Scene(image[:, ::-1], stage.descriptors), replace(hits, xyxy=flipped(hits.xyxy)))
    np.testing.assert_allclose(left.scores, right.scores, atol=0.05)
    np.testing.assert_allclose(left.xyxy, flipped(right.xyxy), atol=0.1)


def test_a_shortlist_is_capped_but_never_drops_sure_hits():
    scene, boxes = Scene(IMAGE, [HOG()]), np.arange(50.0)[:, None] * 20 + (0, 0, 10, 10)
    scores = np.arange(50.0)
    hits = Hits(np.vstack([boxes, boxes + 1]), np.r_[scores, scores - 0.5], np.arange(100))
    assert Shortlist(density=40, sure=99)(scene, hits).scores.tolist() == [49, 48, 47, 46]
    assert len(Shortlist(density=10, sure=20)(scene, hits)) == 30


def test_a_classifier_must_fit_its_window():
    with pytest.raises(ValueError, match="reads 30 features"):
        Rescore(features=FEATURES, classifiers=(some_trees(30),))
    with pytest.raises(ValueError, match="holds no"):
        WindowFeatures((View(HOG(), (8, 8)),), thumbnail=(2, 2))


@pytest.fixture
def detector():
    (model,) = Detector.from_linear(
        np.random.default_rng(0).normal(size=756), HOG(), (32, 64)
    ).models
    return Detector(replace(model, floor=-9, stages=(Shortlist(), some_stage()), threshold=0))


def test_stages_survive_files_pickles_and_any_number_of_threads(detector, tmp_path):
    detector.save(tmp_path / "model")
    hogscan.set_num_threads(1)
    expected = detector.detect(IMAGE)
    assert len(expected) > 3
    hogscan.set_num_threads(3)
    for copy in (Detector.load(tmp_path / "model"), pickle.loads(pickle.dumps(detector))):
        found = copy.detect(IMAGE)
        assert found.xyxy.tobytes() == expected.xyxy.tobytes()
        assert found.scores.tobytes() == expected.scores.tobytes()
    assert len(detector.detect(IMAGE[:0])) == 0


def test_a_file_whose_trees_reach_out_of_range_is_refused(detector, tmp_path):
    trees = detector.models[0].stages[1].classifiers[0]
    vars(trees)["pairs"] = trees.pairs + np.uint32(FEATURES.length)
    detector.save(tmp_path / "model")
    with pytest.raises(ModelError, match=r"model: .* features only"):
        Detector.load(tmp_path / "model")
