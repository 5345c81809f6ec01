from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from batch import standin
from hogscan.cli import main


@pytest.fixture
def picture(tmp_path, monkeypatch):
    """Makes grey pictures in a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def make(name, width=64):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (width, 48), "grey").save(name)
        return name

    return make


@pytest.fixture
def photos(picture):
    """Thirty files in photos/, of which the eighth is broken."""
    names = [picture(f"photos/{number}.png", 60 + number) for number in range(30)]
    Path(names[7]).write_bytes(b"not an image")
    return names


@pytest.fixture
def detect(picture, monkeypatch):
    monkeypatch.setattr("hogscan.cli.detect.Detector", standin.StandIn)
    return lambda *args, **more: CliRunner().invoke(
        main, ["detect", *args], catch_exceptions=False, **more
    )
