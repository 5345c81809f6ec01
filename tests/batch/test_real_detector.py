import json

import numpy as np
from click.testing import CliRunner
from PIL import Image

import hogscan
from hogscan.cli import main


def test_the_command_and_the_batch_agree_with_detect(picture):
    rng = np.random.default_rng(0)
    detector = hogscan.Detector.from_linear(rng.normal(0, 0.01, 3780), bias=0.5, label="noise")
    detector.save("noise.hogscan")
    names = ["a.png", "b.jpg"]
    for name in names:
        Image.fromarray(rng.integers(0, 256, (200, 240, 3), np.uint8)).save(name)
    expected = [detector.detect(name, threshold=0, stride=16) for name in names]
    assert all(map(len, expected))
    assert [found for _, found in detector.detect_batch(names, threshold=0, stride=16)] == expected

    options = "--model noise.hogscan --threshold 0 --stride 16"
    result = CliRunner().invoke(main, ["detect", *names, *options.split()])
    written = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["boxes"] for record in written] == [found.xyxy.tolist() for found in expected]

    result = CliRunner().invoke(main, ["detect", *names, *options.split(), "--scale-step", "1"])
    assert result.exit_code == 2 and "scale_step" in result.stderr
