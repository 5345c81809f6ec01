import copy
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import hogscan
from hogscan.compat import opencv
from hogscan.compat.opencv import HOGDescriptor

DAIMLER = ((48, 96), (16, 16), (8, 8), (8, 8), 9)

ties_after_gamma = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"),
    reason="OpenCV's ARM build breaks ties between channels unlike its x86-64 build",
)


@pytest.fixture(autouse=True)
def _opencv_in_order():
    """On several threads, OpenCV returns its levels' windows in any order."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(before)


def both(*settings, weights=None):
    pair = HOGDescriptor(*settings), cv2.HOGDescriptor(*settings)
    if weights is not None:
        for hog in pair:
            hog.setSVMDetector(weights)
    return pair


def picture(rng, height, width, channels=3):
    """Blotches, and a dark half whose few values make channels tie."""
    noise = ndimage.gaussian_filter(rng.normal(size=(height, width, channels)), (1.2, 1.2, 0))
    image = (128 + 250 * noise).clip(0, 255).astype(np.uint8)
    image[: height // 2] = rng.integers(0, 4, image[: height // 2].shape)
    return image if channels == 3 else image[..., 0]


def random_case(rng):
    def sizes(*arrays):
        return [tuple(int(n) for n in array) for array in arrays]

    cell, stride = rng.integers(2, 10, 2), rng.integers(1, 10, 2)
    block = cell * rng.integers(1, 4, 2)
    window = block + stride * rng.integers(0, 4, 2)
    settings = (
        *sizes(window, block, stride, cell),
        int(rng.integers(4, 20)),
        1,
        rng.choice([-1, 0, 2.5, 40]),
        0,
        0.2,
        bool(rng.integers(2)),
        int(rng.choice([1, 3, 64])),
        bool(rng.integers(2)),
    )
    width, height = window + rng.integers(0, 50, 2)
    steps = [(0, 0), stride, rng.integers(1, 12, 2), rng.integers(10, 60, 2)][rng.integers(4)]
    # OpenCV's `detect` fails on padding unless its strides' common divisor is a power of two.
    divisors = np.gcd(steps, stride)
    spacing = sizes(steps, rng.integers(-2, 20, 2) * (divisors & (divisors - 1) == 0))
    weights = rng.normal(0, 0.1, HOGDescriptor(*settings).getDescriptorSize() + rng.integers(2))
    image = picture(rng, height, width, rng.choice([1, 3, 3]))
    return *both(*settings, weights=weights), image, spacing


def assert_same_windows(ours, theirs, tolerance=0.01):
    assert type(ours[0]) is type(theirs[0])
    np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
    np.testing.assert_allclose(ours[1], theirs[1], 0, tolerance, strict=True)


def scenes(data):
    return sorted((data / "people/test-scenes").rglob("*.jpg"))


@ties_after_gamma
@pytest.mark.parametrize("seed", range(3))
def test_random_settings_describe_alike(simd, seed):
    rng = np.random.default_rng([seed, len(simd)])
    for _ in range(30):
        ours, theirs, image, spacing = random_case(rng)
        places = [tuple(place) for place in rng.integers(-10, 40, (6, 2)).tolist()]
        for arguments in (spacing, [*spacing, places]):
            wanted = theirs.compute(image, *arguments)
            np.testing.assert_allclose(
                ours.compute(image, *arguments), wanted, 0, 2e-3, strict=True
            )
            assert_same_windows(
                ours.detect(image, -100, *arguments), theirs.detect(image, -100, *arguments)
            )


@ties_after_gamma
@pytest.mark.parametrize("seed", range(3))
def test_random_settings_score_every_level_alike(simd, seed):
    rng = np.random.default_rng([seed, len(simd), 1])
    for _ in range(15):
        ours, theirs, image, spacing = random_case(rng)
        arguments = (image, -100, *spacing, rng.choice([1, 1.1, 1.3, 2]), 0)
        assert_same_windows(ours.detectMultiScale(*arguments), theirs.detectMultiScale(*arguments))


@pytest.mark.parametrize("bins", [2, 3, 64])
def test_few_and_many_bins(bins):
    ours, theirs = both(*DAIMLER[:4], bins)
    image = picture(np.random.default_rng(0), 96, 48)
    np.testing.assert_allclose(ours.compute(image), theirs.compute(image), 0, 2e-3)


def test_padding_is_rounded_as_opencv_rounds_it():
    ours, theirs = both((12, 10), (12, 10), (6, 5), (6, 5), 9)
    image = picture(np.random.default_rng(0), 20, 20)
    for padding in range(16):
        arguments = (image, (6, 5), (padding, padding))
        np.testing.assert_allclose(ours.compute(*arguments), theirs.compute(*arguments), 0, 2e-3)


def test_a_window_at_the_threshold_falls_on_opencvs_side():
    ours, theirs = both(*DAIMLER, weights=cv2.HOGDescriptor_getDaimlerPeopleDetector())
    image = picture(np.random.default_rng(0), 130, 90)
    for score in theirs.detect(image, -100)[1]:
        for threshold in (score - 5e-5, score + 5e-5):
            assert_same_windows(ours.detect(image, threshold), theirs.detect(image, threshold))


def test_another_hysteresis_threshold():
    """OpenCV keeps to the first threshold that a process uses, so this takes a new process."""
    image, settings = picture(np.random.default_rng(0), 96, 48, 1), (*DAIMLER, 1, -1, 0, 0.1)
    program = f"""
import sys, cv2, numpy
image = numpy.frombuffer(sys.stdin.buffer.read(), "u1").reshape(96, 48)
sys.stdout.buffer.write(cv2.HOGDescriptor{settings}.compute(image).tobytes())"""
    output = subprocess.check_output([sys.executable, "-c", program], input=image.tobytes())
    wanted = np.frombuffer(output, np.float32)
    np.testing.assert_allclose(HOGDescriptor(*settings).compute(image), wanted, 0, 2e-3)


@pytest.mark.parametrize("mean_shift", [False, True])
@pytest.mark.parametrize("threshold", [0, 0.5, 1, 2, 5.5])
def test_groupings(mean_shift, threshold):
    rng = np.random.default_rng(1)
    ours, theirs = both((32, 48), *DAIMLER[1:], weights=rng.normal(0, 0.1, 540))
    image = picture(rng, 300, 400)
    scores = np.sort(ours.detectMultiScale(image, -100, groupThreshold=0)[1])[-330:-270]
    gap = np.diff(scores).argmax()
    for hog in (ours, theirs):
        hog.setSVMDetector(np.append(hog.svmDetector, -scores[gap : gap + 2].mean()) * 8)
    options = {"padding": (8, 8), "useMeanshiftGrouping": mean_shift}
    threshold = threshold / 10 if mean_shift else threshold
    wanted = theirs.detectMultiScale(image, groupThreshold=threshold, **options)
    found = ours.detectMultiScale(image, finalThreshold=threshold, **options)
    assert len(wanted[0]) > 2
    # Mean shift truncates, so a difference in a score's last digits can move an edge by a pixel.
    np.testing.assert_allclose(found[0], wanted[0], 0, mean_shift, strict=True)
    np.testing.assert_allclose(found[1], wanted[1], 0, 0.01)


@ties_after_gamma
def test_photographs(data):
    for path, settings in zip(scenes(data)[::70], [(), DAIMLER] * 2, strict=True):
        weights = (
            cv2.HOGDescriptor.getDaimlerPeopleDetector
            if settings
            else cv2.HOGDescriptor.getDefaultPeopleDetector
        )()
        (ours, theirs), image = both(*settings, weights=weights), cv2.imread(str(path))
        arguments = (image, (32, 32), (8, 8))
        np.testing.assert_allclose(ours.compute(*arguments), theirs.compute(*arguments), 0, 2e-3)
        assert_same_windows(ours.detectMultiScale(image), theirs.detectMultiScale(image))
        arguments = (image, -100, (8, 8), (16, 16), 1.3, 0)
        assert_same_windows(ours.detectMultiScale(*arguments), theirs.detectMultiScale(*arguments))


@pytest.mark.parametrize(
    "settings",
    [pytest.param((), marks=ties_after_gamma), (*DAIMLER, 1, -1, 0, 0.2, False, 64, True)],
)
def test_gradients(simd, settings):
    def votes_by_bin(shares, bins):
        return (shares[..., None] * (bins[..., None] == np.arange(9))).sum(axis=2)

    (ours, theirs), image = both(*settings), picture(np.random.default_rng(0), 30, 41)
    image[20:, :9] = 5
    wanted = theirs.computeGradient(image, None, None, (3, 1), (2, 40))
    given = [np.zeros_like(array) for array in wanted]
    shares, bins = ours.computeGradient(image, *given, (3, 1), (2, 40))
    assert shares is given[0] and bins is given[1]
    error = np.abs(votes_by_bin(shares, bins) - votes_by_bin(*wanted)).max(axis=2)
    assert (error <= 1e-3 * wanted[0].sum(axis=2)).all()
    # Exactly on a bin's centre, either neighbour may get the vote of zero.
    clear = wanted[0].min(axis=2) >= 1e-3 * wanted[0].max(axis=2)
    np.testing.assert_array_equal(bins[clear], wanted[1][clear])


def test_names_and_attributes_are_opencvs():
    assert {name for name in dir(cv2) if "HOG" in name} == set(opencv.__all__)
    keywords = {"_winSize": [48, 96], "_blockSize": (16, 16), "_blockStride": (8, 8)}
    keywords |= {"_cellSize": (8, 8), "_nbins": 9, "_signedGradient": True}
    for ours, theirs in (
        both(),
        both(*DAIMLER),
        (HOGDescriptor(**keywords), cv2.HOGDescriptor(**keywords)),
    ):
        for name in (name for name in dir(theirs) if not name.startswith("_")):
            got, wanted = getattr(ours, name), getattr(theirs, name)
            if name in ("getDescriptorSize", "checkDetectorSize", "getWinSigma"):
                got, wanted = got(), wanted()
            assert callable(got) if callable(wanted) else repr(got) == repr(wanted), name
    with pytest.raises(AttributeError, match="read-only"):
        ours.nbins = 3


def test_images_that_opencv_refuses_give_a_clean_copys_result(tmp_path):
    rng = np.random.default_rng(0)
    hog, image = both(*DAIMLER, weights=rng.normal(size=1980))[0], picture(rng, 120, 70)
    Image.fromarray(image[..., ::-1]).save(tmp_path / "a.png")
    for other in (
        image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        np.asfortranarray(image),
        np.dstack([image, image[..., 0]]),
        image.astype(np.uint16) * 257,
        image / 255,
        tmp_path / "a.png",
    ):
        np.testing.assert_array_equal(hog.compute(other), hog.compute(image))
        assert_same_windows(hog.detectMultiScale(other, -99), hog.detectMultiScale(image, -99), 0)


@pytest.mark.parametrize("shape", [(1, 1), (127, 200), (200, 63, 3)])
def test_an_image_smaller_than_the_window(shape):
    hog, image = HOGDescriptor(), np.zeros(shape, np.uint8)
    hog.setSVMDetector(np.ones(3781))
    assert hog.detect(image) == hog.detectMultiScale(image) == ((), ())
    with pytest.raises(ValueError, match=f"{shape[1]}×{shape[0]}.*64×128"):
        hog.compute(image)


def test_mistakes_are_named():
    hog, image = HOGDescriptor(), np.zeros((128, 64), np.uint8)
    for call, message in [
        (
            lambda: hog.setSVMDetector(np.ones(1981)),
            "3780 weights, or 3781 with the bias, not 1981",
        ),
        (lambda: hog.detectMultiScale(image), "setSVMDetector"),
        (lambda: hog.detect(image, searchLocations=[(0, 0)]), "setSVMDetector"),
        (lambda: hog.compute(image, (0, 8)), "winStride"),
        (lambda: hog.compute(image[:0], padding=(64, 64)), "empty"),
        (lambda: hog.compute(None), "imread"),
        (lambda: HOGDescriptor((50, 96), *DAIMLER[1:]), "winSize"),
        (lambda: HOGDescriptor(*DAIMLER[:3], (5, 5), 9), "cellSize"),
        (lambda: HOGDescriptor((64, 128)), "_nbins"),
        (lambda: HOGDescriptor(_gammaCorrection=True), "_nbins"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


def test_copies_and_threads_give_the_same_bytes():
    rng = np.random.default_rng(0)
    hog, image = both(weights=rng.normal(size=3781))[0], picture(rng, 400, 400)

    def results(hog):
        return b"".join(
            a.tobytes() for a in (*hog.detectMultiScale(image, -99), hog.compute(image))
        )

    hogscan.set_num_threads(1)
    wanted = results(hog)
    hogscan.set_num_threads(3)
    with ThreadPoolExecutor(3) as pool:
        copies = [hog, hog, pickle.loads(pickle.dumps(hog)), copy.deepcopy(hog)]
        assert set(pool.map(results, copies)) == {wanted}


def test_a_native_detector_scores_as_opencv_does(tmp_path):
    _, theirs = both(weights=cv2.HOGDescriptor_getDefaultPeopleDetector())
    theirs.save(str(tmp_path / "people.xml"))
    HOGDescriptor(tmp_path / "people.xml").to_detector(16, "person").save(tmp_path / "a.hogscan")
    detector = hogscan.Detector.load(tmp_path / "a.hogscan")
    window = picture(np.random.default_rng(0), 128, 64, 1)
    assert detector.decision_function([window]) == pytest.approx(
        theirs.detect(window, -99)[1], abs=0.01
    )
    assert (detector.labels, detector.models[0].components[0].box) == (
        ("person",),
        (16, 16, 48, 112),
    )


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ((), opencv.HOGDescriptor_getDefaultPeopleDetector),
        (DAIMLER, HOGDescriptor.getDaimlerPeopleDetector),
    ],
)
def test_the_bundled_weights_tell_people_from_backgrounds(data, settings, weights):
    def share_with_people(images):
        return np.mean([len(hog.detectMultiScale(image)[1]) > 0 for image in images])

    hog = both(*settings, weights=weights())[0]
    assert hog.svmDetector.shape == (hog.getDescriptorSize() + 1,)
    assert share_with_people(scenes(data)[::10]) > 0.5
    assert share_with_people(hogscan.images.find_images(data / "backgrounds/test")[::6]) < 0.3
