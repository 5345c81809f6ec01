import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

import hogscan
from hogscan import FHOG, HOG, Detector
from hogscan.boxes import centres, covered, iou
from hogscan.model import Calibration, Component, Hits, Model, Scene
from hogscan.rescoring import LinearScore
from hogscan.rescoring.parts import ACC, FVACC, SHC, VSN, ClusterSHC, RescoreParts, Responses
from hogscan.training.parts import blank_part

PIXELS = np.random.default_rng(0).integers(0, 256, (200, 240, 3), np.uint8)
OBJECTS = np.array([[60, 40, 100, 136], [100.5, 20.25, 170, 190], [-20, 150, 30, 260]], float)


def random_part(descriptor=HOG(cell=4), window=(16, 24), centre=(2, -20), reach=(2, 1)):
    part = blank_part("part", descriptor, window, (8, 12), (40, 96), centre, reach)
    weights = np.random.default_rng(1).normal(0, 0.3, part.template.weights.size)
    template = replace(part.template, weights=weights, bias=0.25)
    return replace(part, template=template, calibration=Calibration(2, -0.5))


PARTS = (random_part(), random_part(HOG(), (24, 16), (0, 24), (1, 1)))
SCENE = Scene(PIXELS, [HOG()])
RESPONSES = [Responses.of(part, SCENE, OBJECTS) for part in PARTS]


def probabilities(responses):
    return 1 / (1 + np.exp(0.5 - 2 * responses.scores))


def stage_with(fusion, **options):
    weights = np.random.default_rng(2).normal(size=fusion.length(PARTS))
    return RescoreParts(parts=PARTS, fusion=fusion, classifier=LinearScore(weights), **options)


def clusters():
    places = np.array([0, 4, 8])
    return ClusterSHC(tuple(each.describe(places) for each in RESPONSES), votes=2)


def star():
    return VSN(tuple(np.random.default_rng(3).random(part.grid[::-1]) for part in PARTS), reach=2)


EVERY_FUSION = [ACC(), FVACC(), SHC(None), SHC(3), clusters(), star()]


@pytest.mark.parametrize("descriptor", [HOG(), HOG(cell=4, block=3), FHOG(cell=6)], ids=repr)
def test_every_response_is_the_linear_score_of_that_window(simd, descriptor):
    part = random_part(descriptor, (24, 36), reach=(9, 5))
    objects = np.vstack([OBJECTS, OBJECTS[:, [2, 1, 0, 3]]])
    scores = part.scan(SCENE, objects)
    assert scores.shape == (6, 19 * 11)
    for place in range(0, 19 * 11, 13):
        rows = part.describe(SCENE, objects, np.full(6, place))
        np.testing.assert_allclose(scores[:, place], rows @ part.template.weights + 0.25, atol=5e-3)


def test_places_run_row_by_row_and_scale_with_the_object():
    part, twice = PARTS[0], np.array([[100.0, 0, 180, 192]] * 3)
    assert part.offsets[[0, 1, part.nominal, -1]].tolist() == [
        [-6, -24],
        [-2, -24],
        [2, -20],
        [10, -16],
    ]
    assert part.boxes(twice, np.array([0, 7, 14])).tolist() == [
        [120, 36, 136, 60],
        [136, 44, 152, 68],
        [152, 52, 168, 76],
    ]


def test_a_mirrored_box_sees_the_mirrored_image():
    flipped = Scene(PIXELS[:, ::-1], [HOG()])
    same = np.abs(OBJECTS[:2] - (240, 0, 240, 0))
    np.testing.assert_allclose(PARTS[0].scan(flipped, same), RESPONSES[0].scores[:2], atol=5e-3)


def test_acc_and_fvacc_take_each_part_at_its_best():
    best = np.column_stack([probabilities(each).max(axis=1) for each in RESPONSES])
    np.testing.assert_allclose(ACC()(RESPONSES), best, rtol=1e-5)
    vectors = np.split(FVACC()(RESPONSES), [PARTS[0].template.weights.size], axis=1)
    for rows, each in zip(vectors, RESPONSES, strict=True):
        scores = rows @ each.part.template.weights + 0.25
        np.testing.assert_allclose(scores, each.scores.max(axis=1), atol=5e-3)


def test_sparse_histograms_keep_the_three_best_votes_of_the_dense():
    dense = [probabilities(each) for each in RESPONSES]
    sparse = [np.where(each >= np.sort(each)[:, -3:-2], each, 0) for each in dense]
    np.testing.assert_allclose(SHC(None)(RESPONSES), np.hstack(dense), rtol=1e-5)
    np.testing.assert_allclose(SHC(3)(RESPONSES), np.hstack(sparse), rtol=1e-5)


def test_cluster_votes_are_shared_by_distance():
    fusion, expected = clusters(), []
    for centroids, each in zip(fusion.centroids, RESPONSES, strict=True):
        bins = np.zeros((*each.scores.shape, 3))
        for row, scores in enumerate(each.scores):
            for place in np.argsort(-scores)[:2]:
                features = each.describe(np.full(3, place))[row]
                likeness = np.exp(-np.linalg.norm(features - centroids, axis=1))
                bins[row, place] = probabilities(each)[row, place] * likeness / likeness.sum()
        expected.append(bins.reshape(3, -1))
    np.testing.assert_allclose(fusion(RESPONSES), np.hstack(expected), atol=2e-3)


def test_a_part_votes_for_the_centre_that_its_usual_place_implies():
    # It usually lies one stride right of nominal, and is seen one left and one down.
    usual, seen = np.zeros((3, 5)), np.full((1, 3, 5), -50, np.float32)
    usual[1, 3], seen[0, 2, 1] = 1, 50
    responses = Responses(PARTS[0], SCENE, OBJECTS[:1], seen.reshape(1, -1))
    expected = np.zeros((5, 5))
    expected[2 + 1, 2 - 2] = 2
    votes = VSN((usual, usual), reach=2)([responses, responses])
    np.testing.assert_allclose(votes.reshape(5, 5), expected, atol=1e-6)


@pytest.mark.parametrize("fusion", EVERY_FUSION, ids=lambda fusion: type(fusion).__name__)
def test_the_stage_scores_fused_rows_and_reports_best_places(fusion, tmp_path, monkeypatch):
    monkeypatch.setattr("hogscan.rescoring.parts.stage._VALUES_AT_ONCE", 2000)
    stage = stage_with(fusion, carry=0.5)
    hits = Hits(np.tile(OBJECTS, (3, 1)), np.arange(9.0), np.zeros(9, int))
    judged = stage(SCENE, hits)
    expected = np.tile(fusion(RESPONSES) @ stage.classifier.weights, 3) + hits.scores / 2
    np.testing.assert_allclose(judged.scores, expected, atol=1e-3)
    for index, each in enumerate(RESPONSES):
        best = each.part.boxes(OBJECTS, each.scores.argmax(axis=1))
        np.testing.assert_array_equal(judged.parts[-3:, index], best)
    assert stage(SCENE, hits[:0]).parts.shape == (0, 2, 4)

    root = Component((64, 128), np.zeros(3780), 0, (12, 16, 52, 112))
    detector = Detector(Model(descriptor=HOG(), components=(root,), stages=(stage,)))
    detector.save(tmp_path / "parts.hogscan")
    copies = Detector.load(tmp_path / "parts.hogscan"), pickle.loads(pickle.dumps(detector))
    found = detector.detect(PIXELS[:136, :80], threshold=0)
    assert len(found)
    for threads, copy in zip((1, 3), copies, strict=True):
        hogscan.set_num_threads(threads)
        assert copy.detect(PIXELS[:136, :80], threshold=0) == found


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: replace(PARTS[0], reach=(33, 0)), "reach"),
        (lambda: replace(PARTS[0], frame=(0, 96)), "frame"),
        (lambda: replace(PARTS[0], centre=(math.nan, 0)), "centre"),
        (lambda: replace(PARTS[0], descriptor=HOG()), "weights"),
        (lambda: replace(stage_with(ACC()), fusion=SHC()), "reads 2 features"),
        (lambda: replace(stage_with(ACC()), parts=()), "parts"),
        (lambda: replace(stage_with(star()), parts=PARTS[::-1]), "prior"),
        (lambda: replace(stage_with(clusters()), parts=PARTS[::-1]), "centroids"),
        (lambda: SHC(0), "votes"),
    ],
)
def test_records_that_do_not_fit_together_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_the_bundled_model_finds_people_and_their_parts_in_order(data):
    detector, paths = Detector.pretrained("person-parts"), (data / "people/test-windows").iterdir()
    person, rows = np.array([[15.3, 19, 54.7, 115]]), []
    for path in sorted(paths)[::10]:
        found = detector.detect(path)
        rows.extend(found[iou(found.xyxy, person)[:, 0] > 0.5])
    assert len(rows) >= 0.75 * 57
    for found in rows:
        head, torso, legs = centres(found.parts[0])[:, 1]
        assert head < torso < legs
        assert covered(found.parts[0], found.xyxy).min() > 0.25
