import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import hogscan
from hogscan.flow import optical_flow_and_error
from hogscan.motion import MBH, IMHcd, IMHdiff, IMHmd, IMHwd, STDiff
from reference import motion as reference

ON_FLOW = [MBH(), IMHdiff(), IMHcd(), IMHmd(), IMHwd()]
VARIED = [
    MBH(cell=6, bins=9, norm="L1-sqrt", error_scale=0.05),
    IMHdiff(reach=3, signed=True, norm="L2"),
    IMHcd(cell=4, signed=True, error_scale=0.05),
    IMHmd(cell=5, bins=9, norm="none", error_scale=0.02),
    IMHwd(cell=11, signed=True, epsilon=0.4, error_scale=0.1),
]


def name(descriptor):
    return type(descriptor).__name__


def texture(height, width, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 1.5)
    return (0.5 + 0.2 * noise / noise.std()).clip(0, 1)


def scene(patch_shift=0, pan=(0, 0)):
    """A textured patch on a textured wall, seen by a camera that may have turned."""
    wall = texture(168, 168)
    wall[60:108, 68 + patch_shift : 92 + patch_shift] = texture(48, 24, seed=1)
    return wall[20 + pan[1] :, 20 + pan[0] :][:128, :128]


def random_flow(height=51, width=77):
    return np.random.default_rng(0).normal(size=(height, width, 2)).astype(np.float32)


@pytest.mark.parametrize("descriptor", ON_FLOW + VARIED, ids=name)
def test_flow_descriptors_match_their_plain_forms(descriptor, simd):
    flow = random_flow()
    error = texture(*flow.shape[:2]) / 10 if descriptor.error_scale else None
    found = descriptor.from_flow(flow, error)
    assert found.dtype == np.float32
    assert found.shape == descriptor.shape((77, 51))
    np.testing.assert_allclose(found, reference.from_flow(flow, error, descriptor), 1e-4, 1e-4)


@pytest.mark.parametrize("shape", [(40, 53), (40, 53, 3)])
def test_spatio_temporal_difference_matches_its_plain_form(shape, simd):
    first, second = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    expected = reference.st_diff(first, second, STDiff())
    np.testing.assert_allclose(STDiff()(first, second), expected, atol=1e-5)


def test_a_person_window_has_the_blocks_of_section_6_4():
    shapes = [each.shape((64, 128)) for each in [*ON_FLOW, STDiff()]]
    assert shapes == [(15, 7, 48), (15, 7, 48), (14, 6, 48), (14, 6, 54), (14, 6, 48), (15, 7, 36)]


@pytest.mark.parametrize("descriptor", ON_FLOW, ids=name)
def test_adding_a_pan_to_the_flow_changes_nothing(descriptor):
    flow, pan = random_flow(), np.float32([7.25, -3.5])
    np.testing.assert_allclose(
        descriptor.from_flow(flow + pan), descriptor.from_flow(flow), 0, 1e-4
    )
    assert np.abs(descriptor.from_flow(0 * flow + pan)).max() < 1e-4


def change_by_a_pan(descriptor):
    steady, panned = (descriptor(scene(), scene(2, pan))[2:-2, 2:-2] for pan in [(0, 0), (3, -2)])
    return np.linalg.norm(panned - steady) / np.linalg.norm(steady)


@pytest.mark.parametrize("descriptor", ON_FLOW, ids=name)
def test_a_pan_between_frames_hardly_changes_flow_descriptors(descriptor):
    # Block matching finds a whole-pixel pan exactly. The default flow errs by a few hundredths of
    # a pixel, which the fine derivatives of MBH and IMHdiff pick up unless epsilon damps it.
    assert change_by_a_pan(replace(descriptor, method="blocks")) < 0.01
    assert change_by_a_pan(replace(descriptor, epsilon=0.1)) < 0.35 < change_by_a_pan(STDiff())


def test_boundaries_vote_by_their_own_direction_and_internal_motion_by_the_flow():
    flow = np.zeros((16, 16, 2))
    flow[:, 8:, 1] = 1  # A vertical boundary, whose right side moves down.
    of_dx, of_dy = MBH(bins=3).from_flow(flow).reshape(2, 4, 3).sum(axis=1)
    across, down = IMHdiff(bins=3).from_flow(flow).reshape(2, 4, 3).sum(axis=1)
    assert not of_dx.any() and not down.any()
    np.testing.assert_allclose(of_dy / of_dy.sum(), [0.5, 0, 0.5], atol=1e-4)
    np.testing.assert_allclose(across / across.sum(), [0, 1, 0], atol=1e-4)


def test_frames_give_the_features_of_their_flow_at_any_thread_count():
    descriptor = IMHmd(method="regularised", error_scale=0.05)
    expected = descriptor.from_flow(*optical_flow_and_error(scene(), scene(2), "regularised"))
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        assert np.array_equal(pickle.loads(pickle.dumps(descriptor))(scene(), scene(2)), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MBH().from_flow(np.zeros((32, 32))), "H×W×2"),
        (lambda: MBH().from_flow(np.full((32, 32, 2), 1e10)), "unknown"),
        (lambda: MBH().from_flow(np.full((32, 32, 2), np.nan)), "unknown"),
        (lambda: IMHmd().from_flow(np.zeros((20, 32, 2))), "smaller than one 24×24 block"),
        (lambda: IMHmd().from_flow(np.zeros((0, 0, 2))), "smaller than one"),
        (lambda: MBH(error_scale=0.1).from_flow(np.zeros((32, 32, 2))), "error"),
        (lambda: MBH()(scene(), scene()[1:]), "one size"),
        (lambda: STDiff()(scene(), scene()[1:]), "128×128 and 128×127"),
        (lambda: replace(MBH(), method="best"), "method"),
        (lambda: IMHcd(cell=65), "cell"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
