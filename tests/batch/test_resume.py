import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from batch import standin
from hogscan.video import VideoWriter

resource = pytest.importorskip("resource")

EVERY_FORMAT = pytest.mark.parametrize("out", ["r.jsonl", "r.csv", "r.json", "r.txt"])


@pytest.fixture
def job(detect, photos, picture, out):
    """A run's arguments, and the results and exit status that it gives when left alone."""
    inputs = ["photos", photos[1]]
    if out == "r.txt":
        inputs = ["walk.mp4"]
        with VideoWriter("walk.mp4") as writer:
            for _ in range(30):
                writer.write(picture("frame.png"))
    status = detect(*inputs, "--out", f"whole-{out}").exit_code
    return [*inputs, "--out", out, "--resume"], Path(f"whole-{out}").read_bytes(), status


def start(arguments, delay, **more):
    command = [sys.executable, standin.__file__, "detect", *arguments, "--threads", "2"]
    environment = os.environ | {"STANDIN_DELAY": str(delay)}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **more)


def wait_for_lines(path, count):
    deadline = time.monotonic() + 60
    while not (Path(path).exists() and Path(path).read_bytes().count(b"\n") >= count):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@EVERY_FORMAT
def test_both_files_may_end_at_any_byte(detect, job, out):
    arguments, whole, status = job
    journal = Path(f"whole-{out}.journal").read_bytes()
    settings = journal.index(b"\n") + 1
    for step in range(12):
        Path(out).write_bytes(whole[: len(whole) * step // 11])
        kept = settings + (len(journal) - settings) * (5 * step % 12) // 11
        Path(f"{out}.journal").write_bytes(journal[:kept] + b"\0" * (step % 2))
        assert detect(*arguments).exit_code == status
        assert Path(out).read_bytes() == whole
        assert Path(f"{out}.journal").read_bytes() == journal


@pytest.mark.parametrize(
    ("out", "sign", "code"), [("r.json", signal.SIGKILL, -9), ("r.jsonl", signal.SIGINT, 130)]
)
def test_a_signal_part_way(detect, job, out, sign, code):
    arguments, whole, status = job
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = start([*arguments, "--draw", "drawn"], delay=0.2, preexec_fn=restore)
    wait_for_lines(out, 3)
    assert "another run" in detect(*arguments, "--draw", "drawn").stderr
    process.send_signal(sign)
    assert "Traceback" not in process.communicate()[1] and process.returncode == code
    assert len(Path(out).read_bytes()) < len(whole)
    assert detect(*arguments, "--draw", "drawn").exit_code == status
    assert Path(out).read_bytes() == whole
    assert len(list(Path("drawn").glob("[0-9]*.png"))) == 29


@EVERY_FORMAT
def test_a_full_disk(detect, job, out):
    arguments, whole, status = job
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))  # noqa: E731
    process = start(arguments, delay=0, preexec_fn=limit)
    message = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2 and message.startswith(f"Error: {out}")
    assert whole.startswith(Path(out).read_bytes())
    assert Path(out).read_bytes().endswith((b"\n", b"}"))
    assert detect(*arguments).exit_code == status
    assert Path(out).read_bytes() == whole


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--model other", "its model was person, and is now other"),
        ("--threshold 0.3", "its --threshold was not given, and is now 0.3"),
        ("--format csv", "its format was jsonl"),
        ("--draw out", "its --draw was not given"),
    ],
)
def test_other_settings_are_refused(detect, photos, change, message):
    detect("photos", "--out", "r.jsonl")
    before = Path("r.jsonl").read_bytes()
    result = detect("photos", "--out", "r.jsonl", "--resume", *change.split())
    assert result.exit_code == 2 and message in result.stderr
    assert Path("r.jsonl").read_bytes() == before


def test_foreign_or_edited_results_are_left_alone(detect, photos, picture):
    def resume(source="photos"):
        return detect(source, "--out", "r.jsonl", "--resume").stderr

    resume()
    assert "none of these inputs" in resume(picture("other.png"))
    edited = Path("r.jsonl").read_text().replace("0.9", "0.8")
    Path("r.jsonl").write_text(edited)
    assert "has been changed" in resume()
    Path("r.jsonl.journal").unlink()
    assert "is missing" in resume()
    assert Path("r.jsonl").read_text() == edited


def test_only_new_files_are_added_however_the_folder_is_spelt(detect, photos, picture, monkeypatch):
    detect("photos", "--out", "r.jsonl")
    before = Path("r.jsonl").read_text()
    picture("photos/00.png")
    monkeypatch.chdir("photos")
    detect(".", "--out", "../r.jsonl", "--resume")
    added = Path("../r.jsonl").read_text().removeprefix(before)
    assert added.count("\n") == 1 and "00.png" in added
