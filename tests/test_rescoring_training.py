from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC

import hogscan
from hogscan import Detector
from hogscan.boxes import iou
from hogscan.datasets import Dataset, Sample
from hogscan.model import Hits, Scene
from hogscan.rescoring import BoostedTrees, GaussianSVM
from hogscan.rescoring.classifiers import NEVER
from hogscan.training.rescoring import Boosting, KernelSVM, RescoreTrainer, trainer
from hogscan.training.rescoring.boosting import complete_trees
from hogscan.training.rescoring.fitting import ODDS_A_MARGIN

QUICK = RescoreTrainer(methods=(Boosting(trees=48, columns=96),), views=(1.0,), examples=600)


def crossed(count, seed):
    """Rows that are positive when just one of their first two features is."""
    rows = np.random.default_rng(seed).normal(size=(count, 12)).astype(np.float32)
    return rows, (rows[:, 0] > 0) != (rows[:, 1] > 0)


def discs(count, seed):
    """Red ellipses, wide or tall, among green ones that have exactly the same gradients."""
    random, samples = np.random.default_rng(seed), []
    for _ in range(count):
        picture = Image.fromarray(random.integers(50, 70, (90, 270), np.uint8)).convert("RGB")
        boxes = []
        for place, red in enumerate(random.permutation([True, False, False])):
            size = random.permutation([36, 64]) * random.uniform(0.9, 1.1, 2)
            corner = np.add((90 * place, 0), random.uniform(8, 18, 2))
            fill = (220, 60, 60) if red else (60, 220, 60)
            ImageDraw.Draw(picture).ellipse([*corner, *corner + size], fill)
            boxes += [[*corner, *corner + size]] * int(red)
        samples.append(Sample(np.asarray(picture), boxes, "disc"))
    return Dataset(samples)


def test_complete_trees_score_as_scikit_learn_does():
    rows, positive = crossed(300, 0)
    booster = HistGradientBoostingClassifier(max_iter=9, max_depth=4, min_samples_leaf=40)
    columns, thresholds, leaves = complete_trees(booster.fit(rows, positive), 4)
    trees = BoostedTrees(12, np.dstack([columns] * 2), thresholds, leaves, np.full(9, NEVER))
    unseen, _ = crossed(200, 1)
    np.testing.assert_allclose(trees(unseen), booster.decision_function(unseen), atol=1e-5)


def test_boosting_learns_what_no_line_can_and_rejects_only_negatives():
    boosting, (unseen, truth) = Boosting(trees=96, rate=0.5, columns=48), crossed(500, 1)
    scores = boosting.fit(*crossed(2000, 0), [(2, 2, 3)], np.random.default_rng(0))(unseen)
    assert np.mean((scores > 0) == truth) > 0.93
    assert np.isinf(scores[~truth]).mean() > 0.3
    assert np.isinf(scores[truth]).mean() < 0.03


def test_the_kernel_svm_scores_as_scikit_learn_does():
    (rows, positive), (unseen, _) = crossed(300, 0), crossed(50, 1)
    ours = KernelSVM().fit(rows, positive, [(1, 1, 12)], np.random.default_rng(0))
    theirs = SVC(C=3, gamma=ours.gamma, class_weight="balanced").fit(rows, positive)
    expected = theirs.decision_function(unseen)
    np.testing.assert_allclose(ours(unseen) / ODDS_A_MARGIN, expected, atol=0.01)


@pytest.fixture(scope="module")
def trained():
    return hogscan.train(discs(40, 0), rescore=QUICK, passes=1)


def test_trees_tell_apart_what_the_scan_cannot_for_every_component(trained):
    unseen, (model,) = discs(20, 1), trained.models
    assert len(model.components) > 1
    alone = Detector(replace(model, stages=()))
    assert hogscan.evaluate(alone, unseen).average_precision < 0.7
    assert hogscan.evaluate(trained, unseen).average_precision > 0.95


def test_regression_draws_boxes_to_their_objects(trained):
    (model,), overlaps = trained.models, []
    for sample in discs(10, 2):
        off = sample.xyxy + np.array([4, -3, 6, -1])
        hits = Hits(off, np.zeros(1), np.zeros(1, np.int64))
        moved = model.stages[-1](Scene(sample.load(), model.descriptors), hits).xyxy
        overlaps += [iou(np.vstack([off, moved]), sample.xyxy)[:, 0]] * len(moved)
    before, after = np.mean(overlaps, axis=0)
    assert after > before + 0.1


def test_training_gives_the_same_bytes_on_any_number_of_threads(trained):
    hogscan.set_num_threads(1 if hogscan.get_num_threads() > 1 else 2)
    assert hogscan.train(discs(40, 0), rescore=QUICK, passes=1).fingerprint == trained.fingerprint


def test_a_kernel_stage_is_trained_by_name_and_saved(tmp_path):
    shapes = Dataset(Sample(each.load()[..., 0], each.xyxy, "disc") for each in discs(30, 0))
    hogscan.train(shapes, rescore="Kernel", passes=1, memory=0.01).save(tmp_path / "model")
    detector = Detector.load(tmp_path / "model")
    assert isinstance(detector.models[0].stages[-1].classifiers[0], GaussianSVM)
    assert hogscan.evaluate(detector, shapes).average_precision > 0.95


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="trees, kernel, parts"):
        trainer("forest")
