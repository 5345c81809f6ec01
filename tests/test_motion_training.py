"""Video in which only motion tells the objects from their stiff look-alikes."""

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hogscan
from hogscan import Dataset, Detector
from hogscan.cli import main
from hogscan.datasets import Clip, Sample
from hogscan.errors import DatasetError
from hogscan.motion import VideoRescore
from hogscan.training.motion import trainer
from test_motion_descriptors import texture

WIDTH, HEIGHT = 24, 48


def film(seed, count=8, pan=1):
    """Two figures walk, and two of the same look are painted on the wall."""
    random = np.random.default_rng(seed)
    wall = 0.6 + (texture(80, 300, seed) - 0.5) / 3
    figure = 0.15 + (texture(HEIGHT, WIDTH, 99) - 0.5) / 2
    figure[20:, 9:15] += 0.7
    starts = np.c_[random.permutation(4) * 56 + 36, random.integers(8, 24, 4)]
    speeds = np.r_[random.choice([-1, 1], 2), 0, 0]
    frames, boxes = [], []
    for time in range(count):
        canvas, corners = wall.copy(), starts + np.c_[speeds * time, [0] * 4]
        for x, y in corners:
            canvas[y : y + HEIGHT, x : x + WIDTH] = figure
        frames.append((255 * canvas[:, pan * time :][:, :260].clip(0, 1)).astype(np.uint8))
        corners = corners[:2] - (pan * time, 0)
        boxes.append(np.c_[corners, corners + np.array([WIDTH, HEIGHT])])
    clip = Clip(f"film{seed}", frames)
    return [Sample(clip, each, "figure", frame=time) for time, each in enumerate(boxes)]


def films(seeds):
    return Dataset([sample for seed in seeds for sample in film(seed, pan=seed % 3)])


def trained(name):
    return hogscan.train(films(range(5)), motion=name, window=(32, 56), passes=1)


@pytest.mark.parametrize("name", ["IMHmd", "mbh+hog"])
def test_motion_tells_what_appearance_cannot(name, tmp_path):
    trained(name).save(tmp_path / "figure.hogscan")
    detector, unseen = Detector.load(tmp_path / "figure.hogscan"), films([10, 11, 12])
    stage = detector.models[0].stages[-1]
    assert isinstance(stage, VideoRescore)
    assert (stage.features.appearance is not None) == ("+" in name)
    moving = Dataset([sample for sample in unseen if sample.frame])
    alone = [detector.detect(sample.load(), threshold=0) for sample in moving]
    assert hogscan.evaluate(alone, moving).average_precision < 0.85
    assert hogscan.evaluate(detector, moving).average_precision > 0.97


def test_training_gives_the_same_bytes_at_any_thread_count():
    prints = set()
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        prints.add(trained("STDiff").fingerprint)
    assert len(prints) == 1


def test_the_command_trains_from_sequences_and_still_backgrounds(tmp_path):
    for seed in range(2):
        folder = tmp_path / "videos" / f"film{seed}"
        (folder / "img1").mkdir(parents=True)
        (folder / "gt").mkdir()
        rows = []
        for number, sample in enumerate(film(seed, 12), 1):
            Image.fromarray(sample.load()).save(folder / "img1" / f"{number:06d}.png")
            rows += [f"{number},1,{x + 1},{y + 1},{WIDTH},{HEIGHT},1" for x, y, *_ in sample.xyxy]
        (folder / "gt/gt.txt").write_text("\n".join(rows))
    (tmp_path / "empty").mkdir()
    Image.fromarray(np.uint8(255 * texture(99, 99))).save(tmp_path / "empty/wall.png")
    words = [
        "train",
        tmp_path / "videos",
        "--negatives",
        tmp_path / "empty",
        "--motion",
        "IMHcd+HOG",
    ]
    result = CliRunner().invoke(main, [*map(str, words), "--out", str(tmp_path / "m.hogscan")])
    assert result.exit_code == 0, result.output
    assert Detector.load(tmp_path / "m.hogscan").models[0].stages[-1].uses_motion


def test_still_images_alone_are_refused():
    stills = [Sample(each.load(), each.xyxy, "figure") for each in film(0)]
    with pytest.raises(DatasetError, match="needs video"):
        hogscan.train(Dataset(stills), motion="MBH")


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"IMHmd.*MBH\+HOG"):
        trainer("HOF")
