"""The bundled model, end to end."""

import json
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner

import hogscan
from hogscan import Detector
from hogscan.boxes import iou
from hogscan.cli import main
from hogscan.video import VideoFrames, VideoWriter

bundled = cache(Detector.pretrained)


@pytest.fixture(scope="module")
def frames(data):
    video = VideoFrames(data / "video/train/MOT16-09/video.mp4")
    return [video[index] for index in range(420, 428, 2)]


@pytest.fixture(scope="module")
def elsewhere(data):
    return VideoFrames(data / "video/train/MOT16-11/video.mp4")[0]


def same(a, b):
    return np.array_equal(a.xyxy, b.xyxy) and np.array_equal(a.scores, b.scores)


def test_it_is_person_wherever_there_is_no_motion_to_read(frames, elsewhere):
    film = [*frames[:2], elsewhere, frames[2], frames[3][:400]]
    found = bundled("person-motion").detect_video(film, threshold=0)
    stills = [bundled("person").detect(frame, threshold=0) for frame in film]
    assert list(map(same, found, stills)) == [True, False, True, True, True]
    assert same(bundled("person-motion").detect(film[0], threshold=0), stills[0])


@pytest.mark.parametrize(("pan", "noise"), [(0, 0), (0, 4), (7, 2)])
def test_people_who_stand_still_are_kept(frames, pan, noise):
    random, photo = np.random.default_rng(0), frames[0]
    film = [np.roll(photo, pan * time, 1) for time in range(-3, 1)]
    film = [np.uint8((each + random.normal(0, noise, photo.shape)).clip(0, 255)) for each in film]
    *_, found = bundled("person-motion").detect_video(film)
    clear = bundled("person").detect(film[-1], threshold=0.8)
    assert len(clear) >= 2
    assert (iou(clear.xyxy, found.xyxy).max(axis=1) > 0.7).all()
    if not noise:
        np.testing.assert_allclose(found.scores, bundled("person").detect(photo).scores, 0, 1e-3)


def test_results_are_the_same_at_any_thread_count(frames):
    runs = []
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        runs.append(list(bundled("person-motion").detect_video(frames, threshold=0)))
    assert all(map(same, *runs))


def test_the_command_gives_boxes_and_a_drawn_video(frames, tmp_path):
    with VideoWriter(path := tmp_path / "walk.mp4", 15) as video:
        for frame in frames:
            video.write(frame)
    words = ["detect", path, "--model", "person-motion", "--draw", tmp_path / "out"]
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    for line, found in zip(lines, bundled("person-motion").detect_video(path), strict=True):
        assert line["scores"] == pytest.approx(found.scores, abs=1e-3)
    assert len(VideoFrames(tmp_path / "out/walk.mp4")) == len(frames)
