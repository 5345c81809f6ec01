from dataclasses import replace

import numpy as np
import pytest

from hogscan import HOG, Detector, Greedy
from hogscan.model import Hits, Scene
from hogscan.motion import MBH, Fuse, MotionFeatures, Persistence, VideoFeatures, VideoRescore
from hogscan.motion.frames import GREY, FramePair
from hogscan.rescoring import LinearScore
from test_motion_descriptors import texture

FEATURES = MotionFeatures(MBH(), (32, 64), (1.6, 4 / 3))
ANY_MOTION = VideoRescore(
    features=VideoFeatures(motion=FEATURES), classifier=LinearScore(np.ones(FEATURES.length))
)
WALL, FIGURE = texture(200, 260), texture(48, 20, seed=1)
ELSEWHERE = [110.0, 40, 130, 88]


def frame(step=0, pan=0, zoom=1):
    """A figure `step` pixels to the right of `box()`, in a view that has moved `pan` pixels."""
    wall = WALL.copy()
    wall[80:128, 90 + step : 110 + step] = FIGURE
    return np.kron(wall[40:160, 40 + pan : 200 + pan], np.ones((zoom, zoom)))


def box(step=0):
    return [50.0 + step, 40, 70 + step, 88]


def scenes(*frames):
    scene = None
    for pixels in frames:
        scene = Scene(pixels, [GREY], scene)
        yield scene


def last(*frames):
    return list(scenes(*frames))[-1]


def hits(*found):
    boxes, scores = zip(*found, strict=True) if found else ([], [])
    return Hits(np.reshape(boxes, (-1, 4)), np.array(scores, float), np.zeros(len(found), int))


def row(*frames, boxes, mirrored=False):
    return FEATURES(FramePair.of(last(*frames)), np.array([boxes]), mirrored)[0]


def likeness(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_shifts_point_to_where_each_box_was(simd):
    pair = FramePair.of(last(frame(-2, pan=5), frame()))
    shifts = pair.shifts(np.array([box(), ELSEWHERE]))
    np.testing.assert_allclose(shifts, [[-7, 0, -7, 0], [-5, 0, -5, 0]], atol=0.3)


def test_flow_is_in_the_pixels_of_the_window(simd):
    pair = FramePair.of(last(frame(pan=2, zoom=2), frame(zoom=2)))
    window, still = np.array([[200.0, 40, 280, 200]]), np.zeros((1, 4))
    for size, expected in [((80, 160), -4), ((40, 80), -2)]:
        movement = pair.movement(window, still, size, "unregularised", False)
        assert np.median(movement.dx) == pytest.approx(expected, abs=0.1)


def test_a_window_is_described_alike_under_a_pan_a_zoom_and_a_mirror():
    plain = row(frame(-2), frame(), boxes=box())
    panned = row(frame(-2, pan=9), frame(), boxes=box())
    zoomed = row(frame(-2, zoom=3), frame(zoom=3), boxes=np.multiply(box(), 3))
    flipped = row(frame(-2)[:, ::-1], frame()[:, ::-1], boxes=[90.0, 40, 110, 88], mirrored=True)
    assert min(likeness(plain, other) for other in (panned, zoomed, flipped)) > 0.9
    assert likeness(plain, row(frame(-2), frame(), boxes=box(12))) < 0.7


def test_only_what_moves_gains():
    scores = ANY_MOTION(last(frame(-2), frame()), hits((box(), 1), (ELSEWHERE, 1))).scores
    assert scores[0] > 20
    assert scores[1] == pytest.approx(1, abs=0.5)


def test_hits_outside_the_doubt_are_not_looked_at():
    stage = replace(ANY_MOTION, doubt=(0, 2), bonus=0.5)
    scores = stage(last(frame(-2), frame()), hits((box(), -1), (box(), 1), (box(), 3))).scores
    assert (scores[0], scores[2]) == (-1, 3.5)
    assert scores[1] > 20


@pytest.mark.parametrize(
    "before",
    [[], [texture(120, 160, seed=5)], [frame()], [frame(-2)[1:]], [np.zeros((120, 160))]],
    ids=["first", "cut", "repeated", "resized", "from black"],
)
def test_without_motion_scores_stay(before):
    scores = ANY_MOTION(last(*before, frame()), hits((box(), 1))).scores
    assert scores == pytest.approx([1], abs=1e-3)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (2, 4000), (3, 3, 3)])
def test_tiny_and_blank_frames_are_harmless(shape):
    for scene in scenes(*np.zeros((3, *shape))):
        assert Persistence()(scene, ANY_MOTION(scene, hits((box(), 1)))).scores.tolist() == [1]


def follow(frames, found, stage=Persistence()):
    return [stage(scene, hits(*each)) for scene, each in zip(scenes(*frames), found, strict=True)]


def test_a_continued_hit_blends_its_scores_and_a_newcomer_waits():
    first, second = follow([frame(), frame(2)], [[(box(), 3)], [(box(2), 1), (ELSEWHERE, 1)]])
    assert first.scores.tolist() == [3]
    assert second.scores.tolist() == [2, 0.5]
    np.testing.assert_allclose(second.xyxy, [box(2), ELSEWHERE], atol=0.2)


def test_a_lost_hit_coasts_and_fades():
    found = follow([frame(2 * t) for t in range(6)], [[(box(), 9)], [(box(2), 9)], [], [], [], []])
    assert [each.scores.tolist() for each in found[2:]] == [[1], [0], [-1], []]
    np.testing.assert_allclose(found[3].xyxy, [box(6)], atol=0.7)


def test_a_hit_fades_slowly_behind_another():
    nearer = ([30.0, 20, 90, 110], 9)
    seen = [[(box(), 9), nearer]] * 2 + [[nearer]] * 2
    found = follow([frame()] * 4, seen, Persistence(hidden_fade=0.25))
    assert [each.scores.tolist() for each in found[2:]] == [[9, 1.75], [9, 1.5]]


def test_a_hit_seen_once_does_not_coast():
    assert not len(follow([frame(), frame(2)], [[(box(), 9)], []])[1])


@pytest.mark.parametrize("after", [texture(120, 160, seed=5), frame(2)[1:]], ids=["cut", "resized"])
def test_nothing_persists_into_another_scene(after):
    found = follow([frame(), frame(2), after], [[(box(), 9)], [(box(2), 9)], [(ELSEWHERE, 1)]])
    assert found[2].scores.tolist() == [1]


def test_stages_survive_the_model_file_and_videos_do_not_share_their_memory(tmp_path):
    weights = np.random.default_rng(0).normal(size=HOG().shape((24, 48)))
    model = Detector.from_linear(weights, window=(24, 48)).models[0]
    stages = (Fuse((Greedy(),)), ANY_MOTION, Persistence())
    detector = Detector(replace(model, stages=stages, fusion=()))
    detector.save(tmp_path / "m.hogscan")
    frames, loaded = [frame(step) for step in range(4)], Detector.load(tmp_path / "m.hogscan")
    expected = [found.scores.tolist() for found in detector.detect_video(frames, 0)]
    together = zip(
        loaded.detect_video(frames, 0), loaded.detect_video(frames[::-1], 0), strict=True
    )
    assert [found.scores.tolist() for found, _ in together] == expected
    assert expected[1] != detector.detect(frames[1], 0).scores.tolist()


def test_a_classifier_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="reads 3 features"):
        replace(ANY_MOTION, classifier=LinearScore(np.ones(3)))
