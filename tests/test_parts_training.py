from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import hogscan
from hogscan import HOG, Detector
from hogscan.boxes import centres, from_centres, iou, sizes
from hogscan.datasets import Dataset, Sample
from hogscan.errors import DatasetError
from hogscan.model import Model, Scene
from hogscan.rescoring.parts import RescoreParts
from hogscan.training import Job
from hogscan.training.design import blank_component
from hogscan.training.parts import FUSIONS, PartsTrainer, blank_part, candidates, nominal_parts
from hogscan.training.parts.layout import FINE, boxed_parts

SIDE = 64


def dice(count, seed, boxed=True, decoys=False):
    """Squares with a ring that wanders in their upper left, beside squares with a cross there."""
    random, samples = np.random.default_rng(seed), []
    for _ in range(count):
        picture = Image.fromarray(random.integers(50, 80, (104, 200), np.uint8))
        pen, squares = ImageDraw.Draw(picture), {}
        for place, real in enumerate(random.permutation([True, False])):
            middle = np.add((50 + 100 * place, 52), random.integers(-6, 7, 2))
            square = from_centres(middle, (SIDE, SIDE))
            mark = from_centres(middle - 12 + random.integers(-8, 9, 2), (14, 14))
            pen.rectangle(square.tolist(), 200)
            squares[real] = square
            if real:
                pen.ellipse(mark.tolist(), outline=20, width=3)
                parts = {"ring": mark} if boxed and not decoys else {}
            else:
                pen.line(mark.tolist(), 20, 3)
                pen.line(mark[[0, 3, 2, 1]].tolist(), 20, 3)
        boxes = [*squares.values()] if decoys else [squares[True]]
        samples.append(Sample(np.asarray(picture), boxes, "die", parts=parts))
    return Dataset(samples)


def blank(label, size):
    component = blank_component(HOG(), (128, 128), size)
    return Model(descriptor=HOG(), components=(component,), label=label)


def ring_errors(part):
    """How far the part's best place is from the ring, in each of some unseen images."""
    errors = []
    for sample in dice(12, 1):
        best = part.scan(Scene(sample.load(), [part.descriptor]), sample.xyxy).argmax(axis=1)
        errors.append(centres(part.boxes(sample.xyxy, best) - sample.parts["ring"]))
    return np.vstack(errors)


@pytest.fixture(scope="module")
def root():
    """A template that takes every square for a die."""
    return hogscan.train(dice(8, 0, decoys=True), mirror=False, passes=1).models[0]


def test_people_get_the_windows_descriptors_and_ranges_of_the_thesis():
    parts = nominal_parts(blank("Person", (0.41 * 96, 96)))
    assert [part.name for part in parts] == ["head", "torso", "legs"]
    assert [part.template.window for part in parts] == [(32, 32), (48, 56), (48, 64)]
    assert [part.template.weights.size for part in parts] == [7 * 7 * 36, 5 * 6 * 36, 10 * 14 * 81]
    ranges = [(part.offsets[[0, -1]] + (32, 64)).ravel().tolist() for part in parts]
    assert ranges == [[16, 16, 48, 32], [24, 48, 40, 56], [24, 80, 40, 96]]


@pytest.mark.parametrize(
    ("label", "size", "names"),
    [
        ("car", (100, 40), ["left", "middle", "right"]),
        ("bottle", (30, 90), ["top", "middle", "bottom"]),
        ("person", (60, 64), ["top left", "top right", "bottom left", "bottom right"]),
    ],
)
def test_other_shapes_are_tiled(label, size, names):
    parts, box = nominal_parts(blank(label, size)), np.array([[0.0, 0, *size]])
    tiles = np.vstack([part.boxes(box, np.array([part.nominal])) for part in parts])
    assert [part.name for part in parts] == names
    np.testing.assert_allclose(iou(tiles, tiles), np.eye(len(parts)), atol=1e-9)
    np.testing.assert_allclose([*tiles[0, :2], *tiles[-1, 2:]], box[0], atol=1e-9)


def test_boxed_parts_set_size_range_and_places(root):
    samples = list(dice(24, 0))
    samples[0] = Sample(samples[0].load(), samples[0].xyxy, "die", parts={"ring": [np.nan] * 4})
    (ring,) = boxed_parts(root, samples)
    np.testing.assert_allclose(sizes(np.array(ring.template.box)), 14)
    np.testing.assert_allclose(ring.centre, -12, atol=2)
    assert boxed_parts(root, samples[:4]) == []
    first, *rest = candidates.gather(
        root, [ring], samples, Job(), most_positives=200, mirror=False, grey=0
    )
    assert (first.places == candidates.UNKNOWN).all()
    for image in rest:
        boxes = ring.boxes(image.boxes[image.positive], image.places[image.positive, 0])
        assert np.abs(centres(boxes) - centres(image.sample.parts["ring"])).max() <= 4
        assert (image.places[~image.positive] == candidates.UNKNOWN).all()


def test_train_learns_boxed_parts_beside_the_nominal_ones():
    detector = hogscan.train(dice(30, 0), rescore="parts", mirror=False, passes=1)
    stage = detector.models[0].stages[-1]
    assert isinstance(stage, RescoreParts)
    assert [part.name for part in stage.parts][3:] == ["bottom right", "ring"]
    for sample in dice(6, 1):
        found = detector.detect(sample.load(), threshold=0)[0]
        assert iou(found.xyxy, sample.xyxy) > 0.8
        assert iou(found.parts[0, 4:], sample.parts["ring"]) > 0.5


def test_without_boxes_a_part_is_realigned_to_what_wanders(root):
    part = blank_part("mark", FINE, (20, 20), (14, 14), (SIDE, SIDE), (-12, -12), (3, 3))

    def scatter(rounds):
        trainer = PartsTrainer(parts=(part,), rounds=rounds, mirror=False, regress=False)
        model = trainer(root, list(dice(24, 0, boxed=False)), (), Job())
        return ring_errors(model.stages[-1].parts[0]).std(axis=0).max()

    assert scatter(4) < min(2.5, scatter(0))


def test_every_fusion_beats_the_single_template_whatever_the_threads(root):
    def models(threads):
        hogscan.set_num_threads(threads)
        trainer = PartsTrainer(parts=tuple(boxed_parts(root, dice(24, 0))), rounds=1, mirror=False)
        return trainer.variants(root, list(dice(24, 0)), roots=[False])

    def precision(model):
        return hogscan.evaluate(Detector(model), dice(16, 1)).average_precision

    alone, together, single = models(1), models(3), precision(root)
    assert list(alone) == [(name, False) for name in FUSIONS]
    for key, model in alone.items():
        assert model.stages[-1].carry == 0
        assert precision(model) > 0.9 > single, key
        assert Detector(model).fingerprint == Detector(together[key]).fingerprint


def test_bad_settings_and_data_are_refused(root):
    assert PartsTrainer(fusion="cluster-sshc").fusion == "cluster-SSHC"
    with pytest.raises(ValueError, match="one of ACC, FVACC"):
        PartsTrainer(fusion="DPM")
    with pytest.raises(DatasetError, match="no objects labelled 'cat'"):
        PartsTrainer()(replace(root, label="cat"), list(dice(2, 0)), (), Job())
    blind = replace(root, components=tuple(replace(each, bias=-99) for each in root.components))
    with pytest.raises(DatasetError, match="false alarms"):
        PartsTrainer()(blind, list(dice(2, 0)), (), Job())
