import multiprocessing
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import hogscan
from hogscan import FHOG, HOG, Detector
from hogscan.boxes import iou
from hogscan.model import Scene
from hogscan.model.scan import Scanner, Search


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def random_detector(descriptor=HOG(), window=(64, 128), seed=0, **settings):
    weights = np.random.default_rng(seed).normal(0, 0.05, np.prod(descriptor.shape(window)))
    detector = Detector.from_linear(weights - weights.mean(), descriptor, window, bias=0.25)
    return Detector(replace(detector.models[0], **settings))


def drawing(size, shape, *boxes):
    picture = Image.new("L", size, 40)
    for x0, y0, x1, y1 in boxes:
        getattr(ImageDraw.Draw(picture), shape)((x0, y0, x1 - 1, y1 - 1), 220)
    return np.array(picture)


def shape_detector(shape):
    """Matches the features of a 48 px shape in a 64 px window."""
    features = HOG()(drawing((64, 64), shape, (8, 8, 56, 56))).ravel()
    weights = (features - features.mean()) / ((features - features.mean()) @ features)
    return Detector.from_linear(10 * weights, HOG(), 64, bias=-6, margin=8, label=shape)


@pytest.fixture(scope="module")
def discs():
    return shape_detector("ellipse")


@pytest.mark.parametrize(
    ("descriptor", "window", "stride", "scale"),
    [
        (HOG(), (64, 128), 8, 1.0),
        (HOG(), (64, 128), 4, 1.37),
        (HOG(), (104, 60), 12, 0.7),
        (HOG(gamma="sqrt", cell=6, block=3), (30, 54), (5, 16), 2.2),
        (HOG(colour="lab", block_stride=(4, 16)), (16, 16), 8, 1.1),
        (FHOG(interpolate=True), (160, 72), 8, 1.0),
    ],
)
def test_every_score_is_weights_times_descriptor_plus_bias(simd, descriptor, window, stride, scale):
    detector, image = random_detector(descriptor, window), noise(210, 230)[..., 0]
    found, (component,) = detector.score_map(image, scale, stride), detector.models[0].components
    level = np.round(np.array([230, 210]) / scale) + 32
    assert found.scores.shape[::-1] == tuple((level - window) // stride + 1)
    features = descriptor.windows(image, found.windows.reshape(-1, 4), window)
    expected = features.reshape(len(features), -1) @ component.weights + component.bias
    np.testing.assert_allclose(found.scores.ravel(), expected, 0, 1e-3)


def test_a_wide_level_is_whole_across_its_tiles():
    detector, image = random_detector(), noise(140, 2500)
    blocks = HOG()(np.pad(image, [(16, 16), (16, 16), (0, 0)], "edge"))
    windows = np.lib.stride_tricks.sliding_window_view(blocks, (15, 7, 36))[:, :, 0]
    weights = detector.models[0].components[0].weights.reshape(15, 7, 36)
    expected = np.einsum("rcyxf,yxf->rc", windows, weights) + 0.25
    np.testing.assert_allclose(detector.score_map(image).scores, expected, 0, 1e-3)


@pytest.mark.parametrize("descriptor", [HOG(), FHOG()])
@pytest.mark.parametrize("search", [Search(), Search(max_height=128, stride=4)])
def test_thread_count_changes_no_byte(descriptor, search):
    model, results = random_detector(descriptor).models[0], set()
    for threads in (1, 2, 7):
        hogscan.set_num_threads(threads)
        (hits,) = Scanner([model])(Scene(noise(500, 300), [descriptor]), search)
        results.add(hits.xyxy.tobytes() + hits.scores.tobytes())
    assert len(results) == 1 and len(hits) > 1000


def test_objects_are_found_at_any_size_and_at_the_border(discs):
    truth = np.array([(0, 0, 48, 48), (100, 60, 180, 140), (240, 140, 400, 300)], float)
    found = discs.detect(drawing((400, 300), "ellipse", *truth))
    assert len(found) == 3 and iou(truth, found.xyxy).max(axis=1).min() > 0.75
    assert found.xyxy.min() >= 0 and (found.xyxy[:, 2:] <= (400, 300)).all()
    assert found.scores.dtype == np.float64 and (np.diff(found.scores) <= 0).all()


def test_height_limits_choose_the_objects(discs):
    image = drawing(
        (400, 300), "ellipse", (20, 20, 44, 44), (100, 60, 180, 140), (230, 130, 390, 290)
    )

    def heights(**limits):
        return sorted(np.ptp(discs.detect(image, **limits).xyxy[:, 1::2], axis=1))

    assert heights() == pytest.approx([80, 160], 0.15)
    assert heights(min_height=20) == pytest.approx([24, 80, 160], 0.15)
    assert heights(min_height=20, max_height=50) == pytest.approx([24], 0.15)
    assert heights(min_height=120) == pytest.approx([160], 0.15)
    assert heights(min_height=5000) == []


def test_a_threshold_only_filters(discs):
    image = drawing((300, 200), "ellipse", (20, 20, 90, 80), (150, 50, 250, 150))
    everything = discs.detect(image, threshold=0)
    assert len(everything) > 1
    for threshold in everything.scores:
        assert discs.detect(image, threshold) == everything[everything.scores >= threshold]


def test_combined_detectors_find_what_each_finds_alone(discs):
    squares, other = shape_detector("rectangle"), random_detector(FHOG(), (40, 80), label="noise")
    tall = random_detector(window=(32, 96), label="tall")
    image = np.hstack(
        [drawing((150, 150), s, (30, 30, 110, 110)) for s in ("ellipse", "rectangle")]
    )
    found = Detector.combine([discs, other, squares, tall]).detect(image, 0)
    for alone in (discs, squares, other, tall):
        assert found[found.labels == alone.labels[0]] == alone.detect(image, 0)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (9, 9, 3), (127, 500), (500, 63, 4)])
def test_an_image_smaller_than_the_window_gives_nothing(shape):
    found = random_detector().detect(np.zeros(shape, np.uint8), threshold=0)
    assert found.xyxy.shape == (0, 4) and found.scores.shape == (0,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale_step": 1}, "scale_step"),
        ({"scale_step": np.nan}, "scale_step"),
        ({"stride": 0}, "stride"),
        ({"threshold": 2}, "threshold"),
        ({"min_height": 0}, "min_height"),
        ({"min_height": 1}, "enlarged at most"),
        ({"min_height": 90, "max_height": 80}, "max_height"),
    ],
)
def test_bad_options_are_named(discs, options, cause):
    with pytest.raises(ValueError, match=cause):
        discs.detect(noise(99, 99), **options)


def test_too_much_upsampling_is_refused(discs):
    with pytest.raises(ValueError, match="limit of 1000 megapixels"):
        discs.detect(np.zeros((3000, 3000), np.uint8), min_height=3)


@pytest.mark.parametrize(
    "model",
    [LinearSVC(), SVC(kernel="linear"), make_pipeline(StandardScaler(), LogisticRegression())],
)
def test_a_fitted_model_scores_as_its_decision_function(model):
    windows = np.array([noise(32, 24, seed) for seed in range(30)])
    features = HOG().batch(windows).reshape(30, -1)
    detector = Detector.from_linear(model.fit(features, np.arange(30) % 2), HOG(), (24, 32))
    expected = model.decision_function(features)
    np.testing.assert_allclose(detector.decision_function(windows), expected, 0, 1e-3)
    assert detector.score_map(windows[3]).scores[2, 2] == pytest.approx(expected[3], abs=2e-3)


def test_unusable_classifiers_are_refused():
    features = np.random.default_rng(0).uniform(0, 0.3, (12, 36))
    with pytest.raises(ValueError, match="need 3780 weights, not 100"):
        Detector.from_linear(np.ones(100))
    with pytest.raises(ValueError, match="not linear"):
        Detector.from_linear(SVC().fit(features, np.arange(12) % 2), HOG(), 16)
    with pytest.raises(ValueError, match="two classes"):
        Detector.from_linear(LinearSVC().fit(features, np.arange(12) % 3), HOG(), 16)


def test_video_gives_one_result_for_each_frame(discs):
    frames = [
        drawing((100 + 20 * n, 100), "ellipse", (10 * n, 20, 10 * n + 60, 80)) for n in range(3)
    ]
    results = list(discs.detect_video(iter(frames)))
    assert [found.frame for found in results] == [0, 1, 2]
    for found, frame in zip(results, frames, strict=True):
        assert len(found) == 1 and np.array_equal(found.xyxy, discs.detect(frame).xyxy)


def test_threads_share_a_detector_and_it_pickles():
    detector, images = random_detector(), [noise(200, 200, seed) for seed in range(8)]
    expected = [detector.detect(image, 0) for image in images]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda image: detector.detect(image, 0), images)) == expected
    assert pickle.loads(pickle.dumps(detector)).detect(images[0], 0) == expected[0]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_processes_detect_after_their_parent_has(method):
    hogscan.set_num_threads(3)
    detector, image = random_detector(), noise(200, 200)
    expected = detector.detect(image)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(detector.detect, [image]).get(60) == expected


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_scan_that_would_take_an_hour(threads):
    program = f"""
import numpy, hogscan
hogscan.set_num_threads({threads})
detector = hogscan.Detector.from_linear(numpy.zeros(3780), bias=-9)
print(flush=True)
detector.detect(numpy.zeros((3000, 3000), "uint8"), stride=1, scale_step=1.002)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        child.stdout.readline()
        time.sleep(0.4)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=120)[1]
        finally:
            child.kill()
