import pickle
from functools import cache, partial

import numpy as np
import pytest

import hogscan
from hogscan import HOG, Detector
from hogscan.descriptors import (
    CHOG,
    ECHOG,
    PCASIFT,
    R2HOG,
    CentreSurroundHOG,
    Haar,
    Joined,
    ShapeContext,
)
from reference import hog as plain
from reference import variants as reference
from test_descriptors import picture


def learned(**settings):
    blank = PCASIFT(**settings)
    size = (blank.components, blank.cell[1] * blank.block[1], blank.cell[0] * blank.block[0], 2)
    return PCASIFT(**settings, basis=np.random.default_rng(0).normal(0, 0.05, size))


DEFAULTS = [
    CHOG(),
    ECHOG(),
    ShapeContext(),
    R2HOG(),
    CentreSurroundHOG(),
    Haar(),
    learned(),
    Joined([HOG(), HOG(cell=4, block=3)]),
]
CASES = [
    (reference.chog, CHOG()),
    (reference.chog, CHOG(divided=True, rings=3, sectors=5, radius=2.5, signed=True)),
    (reference.chog, CHOG(expansion=3, radius=3, block_stride=(4, 7), norm="L1-sqrt")),
    (reference.chog, CHOG(rings=1, sectors=1, colour="grey")),
    (reference.chog, CHOG(sectors=1, divided=True)),
    (reference.chog, ECHOG()),
    (reference.chog, ShapeContext()),
    (reference.chog, ShapeContext(vote="binary")),
    (partial(reference.r2hog, step=2), R2HOG()),
    (partial(reference.r2hog, step=2), R2HOG(bar=2.2, cell=(5, 3), block=1, block_stride=2)),
    (reference.r2hog, R2HOG(cell=7)),
    (reference.r2hog, R2HOG(bar=1.5, signed=True, bins=18, gamma="sqrt", cell=(6, 5), block=3)),
    (reference.centre_surround, CentreSurroundHOG()),
    (reference.centre_surround, CentreSurroundHOG(cell=(3, 5), norm="L2-Hys", surround=1.4)),
    (reference.centre_surround, CentreSurroundHOG(cell=4, centre=0.75, norm="L1-sqrt")),
    (reference.centre_surround, CentreSurroundHOG(cell=6, surround=0.5, norm="L1", bins=4)),
    (reference.haar, Haar()),
    (reference.haar, Haar(generalised=False, sizes=(16, 32), norm="none")),
    (reference.haar, Haar(sizes=(3, 6, 15), step=3, block=(3, 1), colour="lab")),
    (reference.haar, Haar(sizes=(3,), step=8, block=1)),
    (reference.haar, Haar(sizes=(6,), step=2, block=4, gamma="sqrt")),
    (reference.pca_sift, learned()),
    (reference.pca_sift, learned(cell=(3, 5), block=(4, 1), components=7, gamma="sqrt")),
]


def name(value):
    return type(value).__name__


@cache
def expected(form, descriptor, channels):
    image = picture(channels, 53, 150, channels)
    return image, form(image, descriptor)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("form", "descriptor"), CASES, ids=name)
def test_variants_agree_with_the_thesis(simd, form, descriptor, channels):
    image, features = expected(form, descriptor, channels)
    np.testing.assert_allclose(descriptor(image), features, 1e-4, 2e-3)


def test_sampling_bars_at_every_other_pixel_changes_little():
    image = picture(0, 64, 96)
    coarse, fine = R2HOG()(image)[..., 36:], reference.r2hog(image, R2HOG())[..., 36:]
    assert np.corrcoef(coarse.ravel(), fine.ravel())[0, 1] > 0.95


def test_default_shapes():
    shapes = [each.shape((64, 128)) for each in DEFAULTS]
    assert shapes[:4] == [(15, 7, 45), (15, 7, 45), (13, 5, 25), (15, 7, 72)]
    assert shapes[4:] == [(16, 8, 9), (15, 7, 72), (15, 7, 80), (15, 7, 36 + 4 * 81)]
    assert [len(each.stages().places) for each in DEFAULTS] == [shape[2] for shape in shapes]


@pytest.mark.parametrize("contrast", [0.4, -0.4])
@pytest.mark.parametrize("degrees", range(10, 180, 20))
def test_a_bar_votes_for_the_direction_across_it(simd, degrees, contrast):
    y, x = np.mgrid[:48, :48] - 23.5
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    image = 0.5 + contrast * np.exp(-((across / 3) ** 2))
    # A share of 0.95 is an error of 1°. Sampling every other pixel may double it.
    for stride, share in (1, 0.95), (8, 0.9):
        bars = R2HOG(norm="L1", block_stride=stride)(image)[16 // stride, 16 // stride, 36:]
        assert bars.reshape(4, 9)[:, degrees // 20].sum() > share


def test_places_lie_where_the_features_respond():
    image = np.zeros((16, 16))
    image[:, 14:] = 1
    x, y, angle = (
        CHOG(bins=2, signed=True).stages().places[CHOG(bins=2, signed=True)(image).argmax()]
    )
    assert x > 3 and abs(y) < 1e-6 and np.isfinite(angle)
    degrees = np.degrees(Haar().stages().places[:9, 2])
    np.testing.assert_allclose(degrees, [0, 45, 90, 135] * 2 + [np.nan], atol=1e-6)
    assert np.isnan(ShapeContext().stages().places[:, 2]).all()


def test_joined_holds_every_block_of_its_parts():
    image, coarse, fine = picture(1, 48, 64), HOG(), HOG(cell=4, block=3)
    both, blocks = Joined([coarse, fine])(image), fine(image)
    quarters = [blocks[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    assert np.array_equal(both, np.dstack([coarse(image), *quarters]))


def test_fit_finds_the_principal_components():
    images = [picture(seed, 40, 48) for seed in range(6)]
    fitted = PCASIFT(cell=2, components=6).fit(images)
    patches = np.concatenate([reference.gradient_patches(each, fitted) for each in images])
    covariance = np.cov(plain.normalise(patches, "L2", fitted.epsilon).reshape(-1, 32).T)
    basis, largest = fitted.basis.reshape(6, -1), np.linalg.eigvalsh(covariance)[:-7:-1]
    np.testing.assert_allclose(basis @ covariance @ basis.T, np.diag(largest), atol=1e-5)
    assert fitted == PCASIFT(cell=2, components=6).fit(np.array(images))


def test_fit_samples_all_of_a_large_set():
    stripes = np.tile([0, 0, 1.0, 1.0], (200, 50)) * np.random.default_rng(0).random(200)
    basis = PCASIFT(cell=1, block=1, components=1).fit([stripes] + [stripes.T] * 3).basis
    assert abs(basis.ravel()[1]) > 0.99


def test_pca_sift_says_what_it_lacks():
    with pytest.raises(ValueError, match="fit"):
        PCASIFT()(picture(0, 32, 32))
    for images in ([], [picture(0, 32, 32)], [np.zeros((200, 200))]):
        with pytest.raises(ValueError, match="more patches"):
            PCASIFT().fit(images)


@pytest.mark.parametrize("descriptor", DEFAULTS, ids=name)
def test_batches_windows_and_threads_change_no_byte(descriptor):
    image, results = picture(2, 600, 330, 1), set()
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        results.add(descriptor(image).tobytes())
    assert len(results) == 1
    stack = image[:120, :48].reshape(3, 40, 48)
    assert np.array_equal(descriptor.batch(stack), [descriptor(each) for each in stack])
    window = descriptor.windows(image, [(16, 24, 64, 64)], (48, 40))[0]
    part = descriptor(image)[3 : 3 + window.shape[0], 2 : 2 + window.shape[1]]
    np.testing.assert_allclose(window, part, 0, 1e-5)


@pytest.mark.parametrize("descriptor", DEFAULTS, ids=name)
def test_a_saved_detector_scans_with_the_scores_of_its_descriptor(descriptor, tmp_path):
    weights = np.random.default_rng(0).normal(0, 0.1, descriptor.shape((40, 48)))
    Detector.from_linear(weights, descriptor, (40, 48)).save(tmp_path / "model.hogscan")
    detector, image = Detector.load(tmp_path / "model.hogscan"), picture(3, 90, 110)
    assert detector.models[0].descriptor == descriptor == pickle.loads(pickle.dumps(descriptor))
    scores, windows = detector.score_map(image, 1.25, 4)
    features = descriptor.windows(image, windows.reshape(-1, 4), (40, 48))
    differences = scores.ravel() - features.reshape(len(features), -1) @ weights.ravel()
    assert np.quantile(abs(differences), 0.9) < 1e-3 < scores.std() / 10
    assert abs(differences).max() < 0.03  # Rounding can tip a pixel's channel or edge.


@pytest.mark.parametrize("descriptor", DEFAULTS, ids=name)
def test_each_can_be_trained(descriptor):
    def scene(seed):
        image, (x, y) = (
            picture(seed, 88, 96, 1) // 4,
            np.random.default_rng(seed).integers(8, 48, 2),
        )
        image[y : y + 32, x : x + 32] += 150
        return image, [(x, y, x + 32, y + 32)]

    data = hogscan.Dataset.from_arrays(*zip(*map(scene, range(8)), strict=True))
    detector = hogscan.train(data[:4], descriptor=descriptor, window=48, passes=1, progress=False)
    assert hogscan.evaluate(detector, data[4:]).average_precision > 0.9


@pytest.mark.parametrize("descriptor", DEFAULTS, ids=name)
def test_a_flat_image_has_no_features(descriptor):
    assert abs(descriptor(np.full((40, 40, 3), (9, 99, 199), np.uint8))).max() < 1e-5


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (CHOG, {"rings": 8}),
        (CHOG, {"sectors": 0}),
        (CHOG, {"expansion": 1}),
        (R2HOG, {"bar": 0}),
        (CentreSurroundHOG, {"surround": -1}),
        (Haar, {"sizes": (10,)}),
        (Haar, {"sizes": ()}),
        (PCASIFT, {"components": 513}),
        (PCASIFT, {"block": 9}),
        (PCASIFT, {"basis": np.zeros((80, 512))}),
        (Joined, {"parts": []}),
        (Joined, {"parts": [HOG(), HOG(cell=6)]}),
    ],
)
def test_a_bad_setting_is_named(kind, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        kind(**setting)
