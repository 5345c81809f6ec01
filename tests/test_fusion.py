import json
import math
from dataclasses import asdict

import numpy as np
import pytest

from hogscan.fusion import Greedy, MeanShift
from reference import fusion as reference

BOTH = pytest.mark.parametrize("fusion", [MeanShift(), Greedy(vote=0.5)], ids=["shift", "greedy"])


def boxes_at(centres, heights, aspects=0.4):
    half = np.column_stack([heights * aspects, heights]) / 2
    return np.hstack([centres - half, centres + half])


def clusters(seed, count=5, each=40):
    """Hits around a row of objects, weaker with distance as a classifier's are."""
    rng = np.random.default_rng(seed)
    which = np.repeat(np.arange(count), each)
    heights = rng.uniform(80, 300, count)[which]
    offsets = rng.normal(size=(len(which), 3))
    centres = np.column_stack([200.0 * which, 300 + 0 * which])
    centres += offsets[:, :2] * heights[:, None] * [0.03, 0.07]
    aspects = rng.uniform(0.38, 0.42, len(which))
    scores = 2 - 0.3 * (offsets**2).sum(axis=1) + rng.normal(0, 0.1, len(which))
    return boxes_at(centres, heights * np.exp(0.12 * offsets[:, 2]), aspects), scores


def scattered(count, side, seed=0):
    rng = np.random.default_rng(seed)
    heights = np.exp(rng.uniform(3, 5.5, count))
    xyxy = boxes_at(rng.uniform(-side, side, (count, 2)), heights, rng.uniform(0.3, 1.5, count))
    return xyxy, rng.normal(0.5, 0.5, count)


@pytest.mark.parametrize("score", ["max", "mass"])
@pytest.mark.parametrize("weight", ["hard", "soft", "sigmoid"])
def test_mean_shift_matches_climbing_from_every_hit(simd, weight, score):
    fusion = MeanShift(weight=weight, a=4, c=0.2, score=score)
    xyxy, scores = clusters(seed=len(weight))
    boxes, reported, best = reference.mean_shift(xyxy, scores, **asdict(fusion))
    fused = fusion(xyxy, scores)
    np.testing.assert_array_equal(fused.best, best)
    np.testing.assert_allclose(fused.xyxy, boxes, atol=0.1)
    np.testing.assert_allclose(fused.scores, reported, rtol=2e-3)


def test_mean_shift_finds_the_modes_of_clutter():
    xyxy, scores = scattered(300, side=110)
    boxes, _, _ = reference.mean_shift(xyxy, scores, **asdict(MeanShift()))
    apart = np.abs(MeanShift()(xyxy, scores).xyxy[:, None] - boxes).max(axis=2)
    assert (apart.min(axis=0) < 1).mean() > 0.97
    assert (apart.min(axis=1) < 1).mean() > 0.99


@pytest.mark.parametrize(("apart", "modes"), [(1.8, 1), (2.4, 2)])
def test_two_equal_kernels_part_at_two_sigma(simd, apart, modes):
    step = apart * 8
    fused = MeanShift(score="mass")([[0, 0, 64, 128], [step, 0, 64 + step, 128]], [1, 1])
    assert len(fused.xyxy) == modes
    assert fused.xyxy[:, 0].mean() == pytest.approx(step / 2, abs=0.05)
    if modes == 1:
        assert fused.scores[0] == pytest.approx(2 * math.exp(-((apart / 2) ** 2) / 2), rel=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (7, 0), (0.01, 5e6)])
@pytest.mark.parametrize("fusion", [MeanShift(score="mass"), Greedy(vote=0.6)])
def test_results_do_not_depend_on_unit_or_origin(fusion, unit, origin):
    xyxy, scores = clusters(1)
    plain, moved = fusion(xyxy, scores), fusion(xyxy * unit + origin, scores)
    np.testing.assert_allclose((moved.xyxy - origin) / unit, plain.xyxy, atol=0.02)
    np.testing.assert_allclose(moved.scores, plain.scores, rtol=1e-3)


@pytest.mark.parametrize(
    "fusion",
    [Greedy(), Greedy(0), Greedy(0.8), Greedy(None, 0.65), Greedy(0.3, 0.7, 0.5), Greedy(None)],
    ids=repr,
)
def test_greedy_matches_the_plain_loop(simd, fusion):
    xyxy, scores = scattered(700, side=200)
    xyxy, scores = xyxy.round(), scores.round(1)  # Ties in score and in overlap.
    boxes, reported, best = reference.greedy(xyxy, scores, **asdict(fusion))
    fused = fusion(xyxy, scores)
    np.testing.assert_array_equal(fused.best, best)
    np.testing.assert_array_equal(fused.scores, reported)
    np.testing.assert_allclose(fused.xyxy, boxes, atol=1e-9)


def test_overlap_drops_a_part_that_iou_keeps():
    person_and_legs = [[0, 0, 40, 100], [10, 55, 30, 100]], [0.9, 0.8]
    assert Greedy()(*person_and_legs).best.tolist() == [0, 1]
    assert Greedy(overlap=0.65)(*person_and_legs).best.tolist() == [0]


@BOTH
def test_a_hundred_thousand_hits_give_their_objects(fusion):
    corners = np.indices((250, 200)).reshape(2, -1).T * 100.0
    xyxy = np.hstack([corners, corners + 40])
    fused = fusion(np.vstack([xyxy - 1, xyxy + 1]), np.ones(100_000))
    np.testing.assert_allclose(fused.xyxy, xyxy, atol=0.05)


@BOTH
def test_no_hits_and_one_hit(fusion):
    assert [part.shape for part in fusion([], [])] == [(0, 4), (0,), (0,)]
    fused = fusion([[1, 2, 30, 70]], [0.7])
    assert [part.tolist() for part in fused] == [[[1, 2, 30, 70]], [0.7], [0]]


@BOTH
def test_settings_survive_json(fusion):
    assert type(fusion)(**json.loads(json.dumps(asdict(fusion)))) == fusion


@BOTH
@pytest.mark.parametrize(
    ("xyxy", "scores", "message"),
    [
        ([[0, 0, 1, 1]], [1, 2], "1 boxes have 2 scores"),
        ([[0, 0, 1]], [1], "four finite"),
        ([[0, 0, 1, np.inf]], [1], "four finite"),
        ([0, 0, 1, 1], [1], "shape"),
        ([[0, 0, 1, 1]], [np.nan], "scores must be finite"),
        ([[50, 50, 20, 40]], [1], "box 0 ends before it starts"),
    ],
)
def test_bad_hits_are_refused(fusion, xyxy, scores, message):
    with pytest.raises(ValueError, match=message):
        fusion(xyxy, scores)


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (MeanShift, {"sigma": (1, 2)}, "three numbers"),
        (MeanShift, {"sigma": (0, 1, 1)}, "each sigma"),
        (MeanShift, {"weight": "firm"}, "firm.*hard"),
        (MeanShift, {"score": "sum"}, "sum.*mass"),
        (MeanShift, {"a": -4.1}, "above 0"),
        (Greedy, {"iou": 50}, "iou must be from 0 to 1"),
        (Greedy, {"overlap": np.nan}, "overlap must be a finite"),
    ],
)
def test_bad_settings_are_refused_at_once(method, settings, message):
    with pytest.raises(ValueError, match=message):
        method(**settings)


@pytest.mark.parametrize("fusion", [MeanShift(weight="soft"), Greedy(0.3, 0.5, 0.1)], ids=repr)
def test_wild_magnitudes_give_finite_boxes_or_an_error(fusion):
    rng = np.random.default_rng(0)
    for reach in np.repeat([2, 4, 8, 20, 40, 150, 300], 30):
        corners = rng.normal(size=(40, 2)) * 10 ** rng.uniform(-reach, reach, (40, 1))
        sizes = np.abs(corners) * rng.uniform(0.1, 5, (40, 2))
        try:
            fused = fusion(np.hstack([corners, corners + sizes]), corners[:, 0])
        except ValueError:
            assert reach > 2
        else:
            assert len(fused.best) > 0
            assert np.isfinite(fused.xyxy).all()
