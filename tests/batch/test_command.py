import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hogscan import Dataset, Sample, evaluate
from hogscan.video import VideoWriter, read_video


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def images(result):
    return [record["image"] for record in records(result)]


def files(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def refused(result, message):
    return result.exit_code == 2 and message in result.stderr


@pytest.fixture
def video(picture):
    rng = np.random.default_rng(0)
    with VideoWriter("walk.avi", 10) as writer:
        for _ in range(30):
            writer.write(rng.integers(100, 140, (48, 64, 3), np.uint8))
    return "walk.avi"


def test_a_bad_file_gives_a_record_and_the_run_goes_on(detect, photos):
    result = detect("photos")
    assert result.exit_code == 1 and images(result) == photos
    assert records(result)[1] == {
        "image": "photos/1.png",
        "boxes": [[4, 20, 57, 44]],
        "scores": [0.9],
        "labels": ["person"],
    }
    assert list(records(result)[7]) == ["image", "error"]
    assert "photos/7.png: not an image" in result.stderr and "1 of 30" in result.stderr
    assert detect(photos[0]).exit_code == 0


def test_folders_patterns_and_plain_names(detect, picture):
    names = [picture(name) for name in ("a/[1].png", "a/2.JPG", "a/10.png", "a/sub/é.png")]
    picture("a/.hidden.png")
    Path("a/notes.txt").touch()
    Path("a/sub/loop").symlink_to("..")
    assert sorted(images(detect("a"))) == sorted(names)
    assert images(detect("a/[0-9]*")) == names[1:3]
    assert images(detect("a/[1].png")) == names[:1]
    Path("a/sub/loop").unlink()
    assert images(detect("a/**")) == images(detect("a"))
    unmatched = detect("b/*.jpg")
    assert unmatched.exit_code == 1 and "b/*.jpg" in unmatched.stderr
    Path("empty").mkdir()
    assert refused(detect("empty"), "no images")


def test_a_list_as_a_spreadsheet_saves_it(detect, picture):
    names = [picture("é 1.png"), picture("b.png")]
    text = '\ufeff"é 1.png"\r\n\r\nb.png \r\n'
    Path("list.txt").write_bytes(text.encode())
    assert images(detect("--list", "list.txt")) == names
    assert images(detect("--list", "-", input=text.encode())) == names
    Path("list.txt").write_bytes(text.encode("utf-16"))
    assert refused(detect("--list", "list.txt"), "UTF-8")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("out", ["r.jsonl", "r.csv", "r.json"])
def test_a_name_that_is_not_utf8(detect, picture, out):
    picture(os.fsdecode(b"in/caf\xe9.png"))
    assert detect("in", "--out", out, "--draw", "drawn").exit_code == 0
    assert detect("in", "--out", out, "--draw", "drawn", "--resume").exit_code == 0
    assert Path(out).read_text().count("caf\\udce9") == (1 if out != "r.json" else 2)


def test_csv_names_stay_text_and_still_open(detect, picture):
    names = [picture(name) for name in ("=1+1.png", "@a.png", "+b.png", 'c,"d".png')]
    detect(*names, "--out", "r.CSV")
    with Path("r.CSV").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["image", "label", "score", "x0", "y0", "x1", "y1"]
    assert [row[0] for row in rows] == ["./=1+1.png", "./@a.png", "./+b.png", 'c,"d".png']
    assert rows[0][1:] == ["person", "0.9", "4.0", "20.0", "60.0", "44.0"]


def test_coco_results_load_in_pycocotools(detect, picture):
    from pycocotools.coco import COCO

    picture("set/a/x.png"), picture("set/b/x.png", 65), picture("set/none.png", 63)
    listed = ["b/x.png", "a\\x.png", "none.png"]
    truth = {
        "info": {},
        "images": [{"id": 7 + n, "file_name": name} for n, name in enumerate(listed)],
        "categories": [{"id": 1, "name": "car"}, {"id": 5, "name": "Person"}],
        "annotations": [],
    }
    Path("truth.json").write_text(json.dumps(truth))
    assert detect("set", "--out", "r.json", "--coco-ids", "truth.json").exit_code == 0
    loaded = COCO("truth.json").loadRes("r.json").anns.values()
    assert [(one["image_id"], one["category_id"]) for one in loaded] == [(8, 5), (7, 5), (7, 5)]
    assert next(iter(loaded))["bbox"] == [4, 20, 56, 24]
    assert refused(detect(picture("new.png"), "--coco-ids", "truth.json"), "does not list")


def test_coco_ids_are_numbers_only_where_those_are_unique(detect, picture):
    def ids(*names):
        results = json.loads(detect(*names, "--format", "coco").stdout)
        return [one["image_id"] for one in results]

    assert ids(picture("a/007.png"), picture("a/8.png")) == [7, 8]
    assert ids("a/007.png", picture("b/7.png")) == ["a/007.png", "b/7.png"]
    assert ids(picture("nothing.png", 63)) == []


def test_drawings_with_equal_names_do_not_collide(detect, picture):
    names = ["a/x.gif", "a/x.gif.png", "a/x.jpg", "b/x.jpg"]
    assert detect(*map(picture, names), "/no/such.jpg", "--draw", "out").exit_code == 1
    assert files("out") == ["a/x.gif.png", "a/x.gif.png.png", "a/x.jpg", "b/x.jpg"]
    assert Image.open("out/a/x.gif.png").getpixel((30, 43)) == (0, 230, 90)
    detect("a/x.jpg", "--draw", "one")
    assert files("one") == ["x.jpg"]


def test_nothing_is_replaced_unasked_and_inputs_never(detect, picture):
    before = Path(picture("in/a.png")).read_bytes()
    for output in (["--out", "new/r.jsonl"], ["--draw", "out"]):
        assert detect("in", *output).exit_code == 0
        assert refused(detect("in", *output), "--overwrite")
        assert detect("in", *output, "--overwrite").exit_code == 0
    Path("link").symlink_to("in")
    Path("list.txt").write_text("in")
    Path("alias").symlink_to("link/a.png")
    for output in ("--draw in", "--draw link", "--out alias", "--out list.txt"):
        assert refused(detect("--list", "list.txt", *output.split(), "--overwrite"), "is an input")
    assert Path("in/a.png").read_bytes() == before


@pytest.mark.parametrize(
    "output", ["--out other.JPG", "--out new.mp4", "--out car.hogscan", "--draw new.png"]
)
def test_the_name_of_a_picture_or_model_is_not_taken_for_results(detect, picture, output):
    before = Path(picture("other.JPG")).read_bytes()
    assert refused(detect(picture("a.png"), *output.split(), "--overwrite"), "--draw")
    assert sorted(map(str, Path().iterdir())) == ["a.png", "other.JPG"]
    assert Path("other.JPG").read_bytes() == before


def test_a_pattern_in_a_folder_with_brackets(detect, picture):
    name = picture("trip [2024]/day 1/a.png")
    for pattern in ("trip [2024]/*/*.png", "trip [2024]/**/a.p[n]g", "trip*/day 1/*"):
        assert images(detect(pattern)) == [name]
    assert detect("trip [2024]/*/*.png", "--draw", "out").exit_code == 0
    assert Path("out/day 1/a.png").exists()


def test_coco_results_keep_their_label_whatever_has_the_id_1(detect, picture):
    assert detect(picture("a.png", 64), "--out", "found.json").exit_code == 0
    sample = Sample("a.png", [[4, 20, 60, 44], [0, 0, 9, 9]], ["person", "bus"])
    report = evaluate("found.json", Dataset([sample], category_ids={"bus": 1, "person": 2}))
    assert (report["person"].average_precision, report["bus"].average_precision) == (1, 0)


def test_drawings_inside_the_searched_folder_are_not_inputs(detect, picture):
    picture("a.png")
    assert images(detect(".", "--draw", "out")) == ["./a.png"]
    assert images(detect(".", "--draw", "out", "--overwrite")) == ["./a.png"]
    picture("mine/b.png")
    assert refused(detect(".", "--draw", "mine"), "is not searched")


def test_a_video_gives_a_record_a_frame_and_an_annotated_copy(detect, video, picture):
    result = detect(picture("a.png"), video, "--draw", "out")
    assert [(r.get("frame"), r.get("time")) for r in records(result)[:3]] == [
        (None, None),
        (0, 0),
        (1, 0.1),
    ]
    drawn = list(read_video("out/walk.avi.mp4"))
    assert len(drawn) == len(records(result)) - 1 == 30 and drawn[1].time == 0.1
    assert drawn[5].pixels[43, 30, 1] > 190 > 60 > drawn[5].pixels[43, 30, 0]


def test_a_cut_video_gives_its_frames_and_then_an_error(detect, video):
    whole = Path(video).read_bytes()
    Path(video).write_bytes(whole[: len(whole) * 2 // 3])
    result = detect(video, "--draw", "out")
    *frames, last = records(result)
    assert result.exit_code == 1 and last["error"].startswith("walk.avi: the file is cut short")
    assert 0 < len(frames) == len(list(read_video("out/walk.avi.mp4")))


def test_video_as_mot_and_csv(detect, video, picture):
    picture("img1/2.png"), picture("img1/10.png", 61)
    assert detect("img1/", "--frames", "--out", "det.txt", "--draw", "out").exit_code == 0
    assert Path("det.txt").read_text().splitlines() == [
        "1,-1,5.00,21.00,56.00,24.00,0.9,-1,-1,-1",
        "2,-1,5.00,21.00,53.00,24.00,0.9,-1,-1,-1",
    ]
    assert files("out") == ["img1.mp4"]
    rows = list(csv.DictReader(detect(video, "--format", "csv").stdout.splitlines()))
    assert (rows[2]["frame"], rows[2]["time"]) == ("2", "0.2")
    assert refused(detect("img1", "--format", "mot"), "one video")
    assert refused(detect(video, "--format", "coco"), "no video")


def test_bad_options_give_one_line_and_write_nothing(detect, picture):
    result = detect(picture("a.png"), "--threshold", "7", "--out", "r.jsonl")
    assert result.stderr == "Error: threshold must be from 0 to 1\n" and files(".") == ["a.png"]
    assert refused(detect(), "at least one")
    assert refused(detect("a.png", "--resume"), "--out")


def test_progress_goes_to_standard_error(detect, photos):
    result = detect("photos", "--progress")
    assert "30/30" in result.stderr and images(result) == photos


def test_start_up_imports_nothing_heavy():
    code = "import sys, hogscan.cli.detect; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"av", "distributed", "matplotlib", "scipy", "sklearn", "tqdm"} & set(loaded)
