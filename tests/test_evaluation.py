import contextlib
import io
import json

import numpy as np
import pytest

from hogscan.batch import Failure
from hogscan.boxes import Detections
from hogscan.datasets import ANY_LABEL, Clip, Dataset, Sample, load_dataset
from hogscan.detector import Detector
from hogscan.errors import DatasetError, ImageError
from hogscan.evaluation import det_curve, evaluate, matching

BLANK = np.zeros((4, 4), np.uint8)
A, B, C, FAR = ([x, 0, x + 10, 20] for x in (0, 100, 200, 900))


def one_image(boxes, labels="object", ignore=False):
    return Dataset([Sample(BLANK, boxes, labels, ignore)])


class Fake:
    """Finds A, as confidently as the image is bright."""

    aspect_ratio, threshold = None, 0.5

    def __init__(self, *labels):
        self.labels, self.seen = labels, []

    def detect(self, pixels, threshold, shift=0):
        assert threshold == 0
        return Detections([np.add(A, shift)], [pixels.mean() / 255], self.labels[0])

    def detect_video(self, frames, threshold):
        self.seen.append([])
        for pixels in frames:
            self.seen[-1].append(int(pixels[0, 0]))
            yield self.detect(pixels, threshold)


def test_a_curve_worked_by_hand():
    found = Detections([A, A, FAR, B], [0.9, 0.8, 0.7, 0.6])
    report = evaluate([found], one_image([A, B, C]))
    assert report.average_precision == pytest.approx((1 + 1 / 2) / 3)
    assert report.average_precision_11 == pytest.approx((4 * 1 + 3 / 2) / 11)
    assert report.precision_recall(0.7) == pytest.approx((1 / 3, 1 / 3))
    assert [mistake.score for mistake in report.false_alarms()] == [0.8, 0.7]
    assert [(m.xyxy.tolist(), m.score) for m in report.misses(threshold=0.7)] == [
        (C, None),
        (B, 0.6),
    ]


def test_miss_rates_are_read_at_or_below_each_reference_rate():
    data = Dataset([Sample(BLANK, [A, B, C, FAR]), *[Sample(BLANK)] * 9])
    found = [Detections([A, B, C], [0.9, 0.7, 0.6]), Detections([A], [0.8]), *[Detections()] * 8]
    # The false positive is 0.1 an image, exactly the fifth of the nine rates.
    assert evaluate(found, data).log_average_miss_rate == pytest.approx(
        (0.75**4 * 0.25**5) ** (1 / 9)
    )


def test_the_order_of_tied_scores_does_not_matter():
    for boxes in ([A, FAR], [FAR, A]):
        assert evaluate([Detections(boxes, [1, 1])], one_image([A])).average_precision == 0.5


def test_no_detections_and_no_objects():
    report = evaluate([Detections()], one_image([A]))
    assert (report.average_precision, report.average_precision_11) == (0, 0)
    assert report.log_average_miss_rate == 1
    with pytest.raises(DatasetError, match="no objects"):
        evaluate([Detections()], one_image([]))


@pytest.mark.parametrize(
    ("label", "wrong"), [("a", [0.7]), (ANY_LABEL, [0.7]), ("b", [0.9, 0.8, 0.7])]
)
def test_ignore_regions_absorb_what_lies_half_inside(label, wrong):
    data = one_image([A, [0, 0, 205, 20]], ["a", label], [False, True])
    found = Detections([B, C, np.add(C, [1, 0, 1, 0]), A], [0.9, 0.8, 0.7, 0.6])
    report = evaluate([found], data, aspect_ratio=0.5)
    assert [mistake.score for mistake in report.false_alarms()] == wrong
    assert report.precision_recall()[1] == 1


def test_widths_are_standardised_for_a_detector_that_asks():
    data, detector = one_image([[-20, 0, 30, 20]]), Fake("person")
    assert evaluate(detector, data).average_precision == 0
    detector.aspect_ratio = 0.41
    assert evaluate(detector, data).average_precision == 1
    assert evaluate(detector, data, aspect_ratio=None).average_precision == 0
    assert evaluate(detector, data, shift=15).average_precision == 0


def test_labels():
    data = one_image([A, B], ["car", "cow"])
    assert evaluate(Fake("car"), data).labels == ("car",)
    assert evaluate(Fake("auto"), data, label="car").average_precision == 1
    assert evaluate([Detections([A], [1], "car")], data).average_precision == 0.5
    with pytest.raises(DatasetError, match="no label 'auto'; its labels are 'car', 'cow'"):
        evaluate(Fake("auto"), data)
    with pytest.raises(DatasetError, match="'cow'"):
        evaluate(Fake("car"), data, label="cow")


def test_video_frames_come_with_the_frame_before():
    clip, detector = Clip("walk", [BLANK + np.uint8(i) for i in range(9)]), Fake("person")
    data = Dataset(Sample(clip, [A], frame=frame) for frame in (0, 1, 5, 6, 8))
    scores = evaluate(detector, data).matches["object"].objects.scores
    assert detector.seen == [[0, 1], [4, 5, 6], [7, 8]]
    assert scores * 255 == pytest.approx([0, 1, 5, 6, 8])


def test_a_still_model_reads_no_extra_frames():
    clip = Clip("walk", ["absent.png", BLANK])
    report = evaluate(Detector.pretrained("person-dalal"), Dataset([Sample(clip, [A], frame=1)]))
    assert report.average_precision == 0


def test_a_label_without_detections_does_not_raise_the_precision():
    report = evaluate([Detections([A, FAR], [1, 1], "a")], one_image([A, B], ["a", "b"]))
    assert report.precision_recall() == (0.5, 0.5)
    assert [row.split()[-2] for row in str(report).splitlines()[2:]] == ["50.0%", "-", "50.0%"]


@pytest.mark.parametrize("name", ["person", "car.hogscan"])
def test_a_model_is_not_read_as_detections(name):
    with pytest.raises(DatasetError, match="is a model"):
        evaluate(name, one_image([A]))


@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.5), (2, 0.75)])
def test_average_precision_is_pycocotools(tmp_path, monkeypatch, seed, iou):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 50)
    rng, annotations, results = np.random.default_rng(seed), [], []
    for index in range(1, 500):
        key = {"image_id": int(rng.integers(40)), "category_id": int(rng.choice([1, 4, 7]))}
        box = rng.uniform([0, 0, 20, 20], [80, 80, 60, 60])
        # COCO's overlap for crowds is its IoU threshold, where ours is always a half.
        crowd = int(iou == 0.5 and rng.random() < 0.1)
        annotations.append({**key, "id": index, "bbox": list(box), "area": 1, "iscrowd": crowd})
        for _ in range(rng.integers(4)):
            results.append({**key, "bbox": list(box + rng.normal(0, 4, 4)), "score": rng.random()})
    truth = {
        "info": {},
        "images": [{"id": index, "file_name": f"{index + 5}.jpg"} for index in range(45)],
        "categories": [{"id": index, "name": f"kind {index}"} for index in (1, 4, 7, 9)],
        "annotations": annotations,
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps(results))
    with contextlib.redirect_stdout(io.StringIO()):
        known = coco.COCO(tmp_path / "truth.json")
        peer = cocoeval.COCOeval(known, known.loadRes(results), "bbox")
        peer.params.iouThrs, peer.params.recThrs = [iou], np.arange(20_001) / 20_000
        peer.params.areaRng, peer.params.maxDets = [[-1e9, 1e9]], [1000]
        peer.evaluate()
        peer.accumulate()
    expected = peer.eval["precision"][0, :, :3, 0, 0]
    report = evaluate(tmp_path / "found.json", tmp_path / "truth.json", iou=iou)
    assert 0.1 < report.average_precision == pytest.approx(expected.mean(), abs=1e-4)
    assert report.average_precision_11 == pytest.approx(expected[::2000].mean())
    for curve, precision in zip(report.curves.values(), expected.T, strict=True):
        assert curve.precision_at_recall(peer.params.recThrs) == pytest.approx(precision)


NAMED = Dataset(
    [Sample("a/1.jpg", [A], "car", image_id=5), Sample("b/1.jpg", [B], "car", image_id=6)]
)
SAVED = {
    "found.jsonl": f'{{"image": "/x/b/1.jpg", "boxes": [{B}], "scores": [0.5], "run": 1}}\n\n'
    f'{{"image": "C:\\\\a\\\\1.JPG", "boxes": [{B}], "scores": [0.9], "labels": ["object"]}}\n',
    "found.json": json.dumps(
        Detections([B], [0.5]).to_coco(6) + Detections([B], [0.9]).to_coco(5), indent=1
    ),
    "found.csv": "\ufeffImage;Label;Score;x0;y0;x1;y1\n./b/1.jpg;car;0,5;100;0;110;20\n"
    "a/1.jpg;car;0,9;100;0;110;20\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_detections(tmp_path, name):
    (tmp_path / name).write_text(SAVED[name], "utf-8")
    assert evaluate(tmp_path / name, NAMED).average_precision == 0.25


def test_a_batchs_pairs_and_a_list_of_samples():
    samples = [Sample("a.jpg", [A]), Sample("b.jpg", [B])]
    pairs = [("photos/b.jpg", Detections([B], [1])), ("photos/a.jpg", Detections([A], [1]))]
    assert evaluate(iter(pairs), samples).average_precision == 1
    with pytest.raises(ImageError, match="broken"):
        evaluate([("a.jpg", Failure("a.jpg: broken"))], samples)
    with pytest.raises(TypeError, match="not Fake"):
        evaluate(samples, Fake("object"))


def test_a_mapping_of_detections():
    assert evaluate({"b/1.jpg": Detections([B], [1])}, NAMED).average_precision == 0.5
    with pytest.raises(DatasetError, match=r"no image 'c\.jpg'"):
        evaluate({"c.jpg": Detections()}, NAMED)
    with pytest.raises(DatasetError, match="2 images"):
        evaluate([Detections()], NAMED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"image": "1.jpg", "boxes": [], "scores": []}', "line 1: '1.jpg' could be"),
        ("image,score,x,y,w,h\nx/a/1,1,0,0,1,1\ny/a/1,1,0,0,1,1", "line 3: both"),
        ('{"image": "z.jpg", "boxes": [], "scores": []}', "none of its images"),
        ('{"image": "a/1.jpg", "error": "truncated"}', "line 1: detection failed.*truncated"),
        ('{"image": "a/1.jpg", "boxes": [], "scores": [1]}', "line 1: the numbers"),
        ('{"image": "a/1.jpg", "boxes": [], "scores": []}\n' * 2, "line 2: .* already"),
        ('[{"image_id": 5, "category_id": 1, "bbox": [0, 0, 1, 1]}]', "result 0: 'score' is"),
    ],
)
def test_bad_saved_detections(tmp_path, content, message):
    (tmp_path / "found.json").write_text(content)
    with pytest.raises(DatasetError, match=f"found.json.*{message}"):
        evaluate(tmp_path / "found.json", NAMED)


def test_saved_detections_of_video(tmp_path):
    clips = [Clip(name, [BLANK] * 2) for name in ("one", "two")]
    data = Dataset(Sample(clip, [A] * frame, frame=frame) for clip in clips for frame in (0, 1))
    (tmp_path / "one.txt").write_text("2,-1,1,1,10,20,0.5,-1,-1,-1\n")
    (tmp_path / "two.txt").write_text("1.0e+00 -1 1 1 10 20 0.4\n")
    assert evaluate(tmp_path, data, iou=1).precision_recall() == (0.5, 0.5)
    for record in ({"image": "two/video.mp4", "frame": 1}, {"image": "x/two/img1/000002.jpg"}):
        (tmp_path / "a.jsonl").write_text(json.dumps({**record, "boxes": [A], "scores": [1]}))
        assert [m.sample.name for m in evaluate(tmp_path / "a.jsonl", data).misses()] == [
            "one/000002"
        ]


def test_true_boxes_score_perfectly_across_formats(data):
    coco, voc = (load_dataset(data / "formats" / name) for name in ("coco.json", "voc"))
    found = {s.name: Detections(s.xyxy, np.ones(len(s.xyxy)), s.labels) for s in coco}
    assert evaluate(found, voc).average_precision == 1


def test_labels_stay_text_in_tables_and_plots(tmp_path):
    labels = ["<b>", r"_$\oops$"]
    report = evaluate([Detections([A], [1], "<b>")], one_image([A, B], labels))
    assert str(report).splitlines()[-1].split()[:3] == ["mean", "2", "50.0%"]
    assert "&lt;b&gt;" in report._repr_html_() and "<b>" not in report._repr_html_()
    pytest.importorskip("matplotlib")
    legend = report.plot(tmp_path / "curves.png").axes[0].get_legend()
    assert [text.get_text().partition(":")[0] for text in legend.get_texts()] == labels
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_det_curve(tmp_path):
    curve = det_curve([5000.5, 19_997.5, 19_996.5, 30_000], np.arange(20_000))
    assert [curve.miss_rate_at(rate) for rate in (0, 1e-4, 1.5e-4, 1)] == [0.75, 0.5, 0.25, 0]
    assert (curve.miss_rate_at(), curve.false_positives_at(0.25)) == (0.5, 1.5e-4)
    with pytest.raises(ValueError, match="NaN"):
        det_curve([np.nan], [0])
    pytest.importorskip("matplotlib")
    assert curve.plot(tmp_path / "det.svg").axes[0].get_xscale() == "log"
