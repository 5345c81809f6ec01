import json
import pickle
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw

import hogscan
from hogscan import HOG, Dataset, Detector
from hogscan.boxes import covered, iou, sizes
from hogscan.cli import main
from hogscan.datasets import Clip, Sample
from hogscan.errors import DatasetError
from hogscan.images import find_images, image_size
from hogscan.model import SecondStage
from hogscan.pretrained.recipes import people
from hogscan.training import PRESETS, OddBoxWarning, examples, train, train_windows
from hogscan.training.design import design
from hogscan.training.extent import WHOLE, object_share
from hogscan.training.folds import folds
from hogscan.training.learner import Learner
from hogscan.training.options import plan
from hogscan.training.rescoring import RescoreTrainer
from hogscan.training.survey import grey_share

SIZE = (260, 160)


def clutter(random, size=SIZE):
    picture = Image.fromarray(random.integers(90, 130, size[::-1], np.uint8))
    for _ in range(12):
        ends = (random.random(4) * (size * 2)).tolist()
        ImageDraw.Draw(picture).line(ends, int(random.integers(256)), 3)
    return picture


def draw(picture, label, box):
    pen, (x0, y0, x1, y1) = ImageDraw.Draw(picture), box
    if label == "ring":
        pen.ellipse(box, 30, 230, 8)
    else:  # A wedge that points right, or a "left" one.
        base, tip = (x1, x0) if label == "left" else (x0, x1)
        pen.polygon([(base, y0), (tip, (y0 + y1) / 2), (base, y1)], 230)


def scenes(count, seed=0, labels=("ring", "ring"), shapes=((1, 1), (1, 1))):
    """Drawn scenes with an object in each half."""
    random, samples = np.random.default_rng(seed), []
    for _ in range(count):
        picture, boxes = clutter(random), []
        for half, (label, shape) in enumerate(zip(labels, shapes, strict=True)):
            size = random.uniform(64, 80) * np.array(shape)
            corner = (130 * half, 0) + random.random(2) * ((130, 160) - size)
            boxes.append([*corner, *corner + size])
            draw(picture, label, boxes[-1])
        samples.append(Sample(np.asarray(picture), boxes, labels))
    return Dataset(samples)


@pytest.fixture(scope="module")
def rings():
    return train(scenes(4))


def test_four_images_give_a_good_calibrated_detector(rings):
    report = hogscan.evaluate(rings, scenes(10, seed=1))
    assert report.average_precision > 0.99
    assert min(report.precision_recall()) >= 0.9
    outcome = rings.outcomes["ring"]
    assert outcome.held_out
    assert len(outcome.report.dataset) == 4
    assert "Held out: 4 images" in rings.summary()


def test_the_result_depends_on_the_seed_and_not_on_threads(rings):
    hogscan.set_num_threads(3)
    assert train(scenes(4)).fingerprint == rings.fingerprint
    assert train(scenes(4), seed=1).fingerprint != rings.fingerprint
    assert pickle.loads(pickle.dumps(rings)).fingerprint == rings.fingerprint


def test_one_image_trains_but_says_that_nothing_was_held_out():
    detector = train(scenes(1))
    assert "Too few images" in detector.summary()
    assert hogscan.evaluate(detector, scenes(4, seed=1)).average_precision > 0.9


def test_a_refit_knows_nothing_of_the_images_left_out():
    wedges = [Sample(s.load(), s.xyxy, "ring") for s in scenes(2, labels=("wedge", "wedge"))]
    samples = [*scenes(3, seed=1), *wedges]
    blank = design("ring", samples[0].xyxy, 1.0)
    learner = Learner(blank, samples)
    whole, refit = learner.learn(), learner.without([3, 4])
    (component,) = blank.components
    features = blank.descriptor.windows(
        wedges[0].load(), component.windows(wedges[0].xyxy), component.window
    ).reshape(2, -1)
    scores = [features @ m.components[0].weights + m.components[0].bias for m in (whole, refit)]
    assert scores[0].min() > 0 > scores[1].max()


def test_each_label_is_learned_and_mirroring_can_be_turned_off():
    labels = ("left", "wedge")
    detector = train(scenes(6, labels=labels), mirror=False)
    assert detector.labels == labels
    assert hogscan.evaluate(detector, scenes(6, 1, labels)).average_precision > 0.95
    mirrored = train(scenes(6, labels=("ring", "wedge")), "wedge")
    (lefts,) = scenes(1, 2, ("left", "left"))
    assert iou(lefts.xyxy, mirrored.detect(lefts.load()).xyxy).max(axis=1).min() > 0.5


def test_tall_and_wide_objects_become_components_of_one_model():
    shapes = ((0.6, 1.6), (1.6, 0.6))
    detector = train(scenes(10, shapes=shapes))
    tall, wide = (each.window for each in detector.models[0].components)
    assert tall[0] < tall[1] and wide[0] > wide[1]
    assert hogscan.evaluate(detector, scenes(6, 1, shapes=shapes)).average_precision > 0.95


@pytest.mark.parametrize("side", [10, 24, 50, 100, 1500])
def test_the_scan_starts_below_the_objects_but_not_far_below(side):
    model = design("x", np.array([[0.0, 0, side, side]] * 5), 1.0)
    assert 0.4 * side <= model.first_scale * model.components[0].height < side


def test_odd_boxes_are_reported_and_left_out():
    odd = [[5, 5, 5, 40], [90, 90, 20, 20], [250, 0, 330, 80], [0, 0, 9, 9], [0, 0, 250, 20]]
    data = scenes(4) + Dataset([Sample(scenes(1)[0].load(), odd, "ring", name="odd.png")])
    with pytest.warns(OddBoxWarning, match=r"5 odd boxes(.|\n)*odd.png: the 'ring' at \[5, 5, 5"):
        outcome = train(data, passes=1).outcomes["ring"]
    assert outcome.objects == 8
    reasons = [box.reason for box in outcome.odd_boxes]
    for reason, word in zip(
        reasons, ["under", "under", "outside", "smaller", "shape"], strict=True
    ):
        assert word in reason


def test_negatives_include_parts_of_objects_and_never_ignore_regions(rings):
    (scene,), random = scenes(1), np.random.default_rng(0)
    sample = Sample(scene.load().repeat(2, 0).repeat(2, 1), 2 * scene.xyxy, "ring", [False, True])
    model = replace(rings.models[0], floor=-10)
    (component,) = model.components
    windows = examples.random_negatives(model, component, sample, (520, 320), 200, random)
    ready = examples.scene_of(sample, model.descriptors)
    hard = examples.hard_negatives(model, ready, sample, 2000, random)
    for boxes in (component.objects(windows), hard.xyxy):
        assert iou(boxes, sample.xyxy[:1]).max() < 0.3
        assert covered(boxes, sample.xyxy[:1]).max() > 0.9
        assert covered(boxes, sample.xyxy[1:]).max() < 0.2
    features = ready.describe(model.descriptor, component.windows(hard.xyxy), component.window)
    assert features @ component.weights + component.bias == pytest.approx(hard.scores, abs=0.02)


def test_positive_windows_are_exact_then_jittered_then_mirrored(rings):
    (component,), box = rings.models[0].components, np.array([[10.0, 20, 110, 120]])
    windows = examples.positive_windows(component, box, (8, 8), np.random.default_rng(0), 3)
    assert component.objects(windows[:1]) == pytest.approx(box)
    assert windows[3].tolist() == windows[0, [2, 1, 0, 3]].tolist()
    assert all(0.75 < overlap < 1 for overlap in iou(component.objects(windows[1:3]), box))
    assert sizes(windows[:3])[:, 0] == pytest.approx(sizes(windows[:3])[:, 1])


def test_positives_turn_grey_as_often_as_the_backgrounds_are():
    colour = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    shown = [Sample(colour, [0, 0, 8, 8])] * 2
    assert grey_share([*shown, Sample(colour), Sample(colour[..., 0])], "object") == 0.5
    assert grey_share([*shown, Sample(colour)], "object") == 0


def test_memory_stays_in_budget(rings):
    data = scenes(40)
    hogscan.set_num_threads(1)  # What each further thread is working on comes on top of the budget.
    tracemalloc.start()
    detector = train(data, memory=0.02, passes=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.025e9
    assert detector.outcomes["ring"].report.average_precision > 0.95


def crops(count=12):
    random = np.random.default_rng(0)
    pictures = [clutter(random, (96, 96)) for _ in range(count)]
    for picture in pictures:
        draw(picture, "ring", (16, 16, 80, 80))
    return pictures, [clutter(random) for _ in range(5)]


@pytest.mark.parametrize("options", [{}, {"descriptor": HOG(), "window": 72}])
def test_windows_give_a_detector_whose_boxes_hug_the_object(options):
    detector = train_windows(*crops(), "ring", margin=16, **options)
    assert hogscan.evaluate(detector, scenes(5), iou=0.7).average_precision > 0.95
    assert detector.models[0].components[0].window == ((72, 72) if options else (80, 80))


def test_presets_follow_table_4_2():
    assert len(PRESETS) == 10
    model = train(scenes(2), preset="Car", passes=0).models[0]
    assert model.descriptor == HOG(bins=18, signed=True, gamma="sqrt", norm="L1-sqrt")
    assert (model.components[0].window, model.components[0].height) == ((104, 56), 48)


def test_the_search_keeps_the_descriptor_that_does_best():
    # Without its sign, a gradient cannot tell these rings from their negatives.
    samples = [Sample(s.load(), s.xyxy, "ring") for s in scenes(2)]
    negatives = [255 - sample.load() for sample in samples]
    detector = train(samples, negatives=negatives, descriptor=HOG(), search=True, passes=2)
    tried = dict(detector.outcomes["ring"].search)
    assert len(tried) == 8
    assert detector.models[0].descriptor.signed
    assert tried[detector.models[0].descriptor] == max(tried.values()) > tried[HOG()]


@dataclass(frozen=True)
class Rescaled(SecondStage):
    uses_motion = True

    def __call__(self, scene, hits):
        assert scene.previous is not None
        return replace(hits, scores=hits.scores * 100 + 1000)


def test_a_stage_is_trained_apart_from_the_held_out_frames_and_then_calibrated():
    stills, seen = scenes(15), {}
    clip = Clip("clip", [sample.load() for sample in stills])

    def trainer(model, training, held_out, job):
        seen.update(training=[s.frame for s in training], held_out=[s.frame for s in held_out])
        return replace(model, stages=(Rescaled(),))

    frames = [Sample(clip, each.xyxy, "ring", frame=index) for index, each in enumerate(stills)]
    detector = train(frames, motion=trainer)
    assert seen == {"training": list(range(10)), "held_out": [12, 13, 14]}
    assert detector.models[0].calibration.slope < 0.2
    assert detector.outcomes["ring"].report.precision_recall() == (1, 1)


def test_folds_hold_every_image_out_once_and_keep_videos_whole():
    pixels, box = np.zeros((8, 8), np.uint8), [0, 0, 4, 4]
    clips = [Clip(str(number), [pixels] * 4) for number in range(6)]
    samples = [Sample(clip, box, frame=frame) for clip in clips for frame in range(4)]
    samples += [Sample(pixels, box)] * 7 + [Sample(pixels)] * 11
    splits = list(folds(samples, "object"))
    assert sorted(np.concatenate([fold.held_out for fold in splits])) == list(range(42))
    for fold in splits:
        assert set(np.bincount(fold.held_out[fold.held_out < 24] // 4)) <= {0, 4}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"label": "rnig"}, DatasetError, "no label 'rnig'; its labels are 'ring'"),
        ({"miror": False}, TypeError, "no option 'miror'"),
        ({"preset": "boat"}, ValueError, "one of person, car"),
        ({"memory": 2e9}, ValueError, "gigabytes"),
        ({"window": 8, "descriptor": HOG()}, ValueError, "smaller than the descriptor's block"),
        ({"negatives": "nowhere"}, DatasetError, "nowhere: not a folder"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        train(scenes(1), **options)


def test_data_that_cannot_teach_is_refused():
    pixels = scenes(1)[0].load()
    with pytest.raises(DatasetError, match="no labelled objects"):
        train([Sample(pixels)])
    with pytest.raises(DatasetError, match=r"no box of 'object' can be used(.|\n)*under 4 px"):
        train([Sample(pixels, [0.1, 0.2, 0.5, 0.6])])
    with pytest.raises(DatasetError, match="no background"):
        train([Sample(pixels, [[9, 9, 90, 90], [-99, -99, 999, 999]], ignore=[False, True])])


@pytest.fixture
def coco(tmp_path):
    content = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "ring"}]}
    for index, sample in enumerate(scenes(3)):
        Image.fromarray(sample.load()).save(tmp_path / f"{index}.png")
        content["images"].append({"id": index, "file_name": f"{index}.png"})
        for box in sample.xyxy.tolist():
            bbox = [*box[:2], box[2] - box[0], box[3] - box[1]]
            content["annotations"].append({"image_id": index, "category_id": 1, "bbox": bbox})
    (tmp_path / "labels.json").write_text(json.dumps(content))
    return tmp_path / "labels.json"


def command(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)])


def test_the_command_trains_reports_and_draws(coco, tmp_path):
    out, picture = tmp_path / "ring.hogscan", tmp_path / "weights.png"
    result = command(coco, "--out", out, "--draw", picture, "--progress")
    assert result.exit_code == 0, result.output
    assert "Held out: 3 images" in result.stdout
    assert "mining" in result.stderr
    assert Detector.load(out).fingerprint == train(coco).fingerprint
    assert np.asarray(Image.open(picture)).std() > 0


def test_the_command_trains_from_windows(tmp_path):
    for name, pictures in zip(("yes", "no"), crops(4), strict=True):
        (tmp_path / name).mkdir()
        for index, picture in enumerate(pictures):
            picture.save(tmp_path / name / f"{index}.png")
    folders = ("--windows", tmp_path / "yes", "--negatives", tmp_path / "no")
    result = command(*folders, "--margin", "16x16", "--label", "ring", "--out", tmp_path / "m")
    assert result.exit_code == 0, result.output
    assert hogscan.evaluate(Detector.load(tmp_path / "m"), scenes(3)).average_precision > 0.95


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda coco: coco.write_text('{"images": [,'), ["labels.json", "line 1"]),
        (lambda coco: coco.with_name("1.png").unlink(), ["labels.json", "1.png"]),
        (lambda coco: coco.with_name("1.png").write_text("no"), ["1.png", "not an image"]),
        (lambda coco: coco.write_text(coco.read_text().replace("ring", "o")), ["'ring'", "'o'"]),
    ],
)
def test_a_failed_run_names_the_cause_and_keeps_the_old_model(coco, tmp_path, fault, words):
    out = tmp_path / "old.hogscan"
    out.write_text("old")
    fault(coco)
    before = set(tmp_path.iterdir())
    result = command(coco, "--label", "ring", "--out", out)
    assert result.exit_code == 2
    assert all(word in result.stderr for word in words), result.stderr
    assert (out.read_text(), set(tmp_path.iterdir())) == ("old", before)


def test_the_command_never_writes_a_model_over_annotations(coco):
    before = coco.read_text()
    assert "not a model file" in command(coco, "--out", coco).stderr
    assert coco.read_text() == before


@pytest.mark.parametrize("rescore", ["trees", "parts", RescoreTrainer()])
def test_no_stage_mirrors_what_must_not_be_mirrored(rescore):
    for mirror in (False, True):
        trainers = plan({"rescore": rescore, "motion": "IMHmd", "mirror": mirror}).trainers
        assert [trainer.mirror for trainer in trainers] == [mirror, mirror]


def test_the_command_replaces_only_models_and_never_draws_over_an_input(coco, tmp_path):
    (notes := tmp_path / "notes.docx").write_text("mine")
    assert "not a model file" in command(coco, "--out", notes).stderr
    before = (image := coco.with_name("1.png")).read_bytes()
    assert "replace the input" in command(coco, "--out", tmp_path / "m", "--draw", image).stderr
    assert (notes.read_text(), image.read_bytes()) == ("mine", before)
    Detector.pretrained("person-dalal").save(tmp_path / "m")
    assert command(coco, "--out", tmp_path / "m").exit_code == 0


def test_crops_with_much_room_give_boxes_that_hug_the_object():
    rng = np.random.default_rng(0)
    pictures = [Image.fromarray(rng.integers(0, 256, (20, 25), np.uint8)) for _ in range(40)]
    pictures = [picture.resize((150, 120), Image.Resampling.BICUBIC) for picture in pictures]
    for picture in pictures[:30]:
        ImageDraw.Draw(picture).ellipse((50, 35, 100, 85), "black", "white", 4)
    detector = train_windows(pictures[:30], pictures[30:])
    assert iou(detector.detect(pictures[0]).xyxy[:1], np.array([[50, 35, 100, 85]])) > 0.7
    assert "No margin was given" in detector.summary()
    assert object_share(pictures[30:] * 2, [(150, 120)] * 20) == WHOLE


def test_real_crops_show_their_margins(data):
    def extent(paths):
        return np.multiply(object_share(paths, [size := image_size(paths[0])]), size)

    assert extent(find_images(data / "people/train-windows")) == pytest.approx((40, 96), abs=6)
    assert extent(sorted(data.glob("cars/TrainImages/pos*"))).tolist() == [100, 40]


def test_peoples_validation_split_keeps_photographs_whole(data):
    training, validation = people.load(data)
    assert people.source("crop001072a.png") == people.source("crop001072c.png") == "crop001072"
    assert not {people.source(s.name) for s in training} & {
        people.source(s.name) for s in validation
    }
    assert 0.15 < len(validation) / (len(training) + len(validation)) < 0.25


def test_faces_are_learned_with_no_settings(data):
    detector = train(data / "faces/training.xml")
    assert hogscan.evaluate(detector, data / "faces/testing.xml").average_precision >= 0.99


def test_person_dalal_meets_the_thesis(data):
    scenes = hogscan.load_dataset(data / "people/test-scenes/annotations.json")
    report = hogscan.evaluate(Detector.pretrained("person-dalal"), scenes)
    assert report.average_precision >= 0.755
    assert report.log_average_miss_rate <= 0.4
    assert report["person"].false_positives_per_image[-1] > 1
