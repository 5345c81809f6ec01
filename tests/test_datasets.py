import json
import pickle
import random
import re

import numpy as np
import pytest
from PIL import Image

from annotations import (
    CAR,
    COCO,
    CSV,
    IMAGES,
    LAYOUTS,
    MOT,
    PASCAL,
    REGION,
    VOC,
    YOLO,
    write,
    write_layout,
)
from hogscan.datasets import Dataset, load_dataset
from hogscan.errors import DatasetError, HogscanError

WITHOUT_IGNORE = ("ultralytics", "darknet", "labelimg", "inria")


def load(folder, name, content, **options):
    return load_dataset(write(folder, {**IMAGES, name: content}) / name, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_format_gives_the_same_data(tmp_path, layout, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = load_dataset(write_layout(tmp_path, layout).relative_to(tmp_path))
    monkeypatch.chdir(tmp_path.parent)
    label = "person" if layout == "mot" else "café car"
    first, second = pickle.loads(pickle.dumps(dataset))
    assert dataset.counts() == {label: 1}
    np.testing.assert_allclose(first.objects(label), [CAR])
    assert first.ignore_regions(label).tolist() == ([] if layout in WITHOUT_IGNORE else [REGION])
    assert second.xyxy.shape == (0, 4)
    assert first.load().shape == second.load().shape == (100, 200)


@pytest.mark.parametrize(
    ("name", "slack"), [("cvat.xml", 0), ("labelme", 0), ("yolo", 1e-3), ("voc", 0)]
)
def test_real_copies_agree(data, name, slack):
    def rows(sample):
        # This COCO copy took VOC's first pixel, which counts from 1, for the box's edge.
        boxes = sample.xyxy + ([1, 1, 0, 0] if name == "voc" else 0)
        order = np.lexsort(boxes.round().T)
        return boxes[order], sample.labels[order].tolist()

    coco = {sample.name: sample for sample in load_dataset(data / "formats/coco.json")}
    samples = {s.name.rpartition("/")[2]: s for s in load_dataset(data / "formats" / name)}
    assert len(samples) == (3 if name == "labelme" else 100)
    for key in [path.name for path in (data / "formats/images").iterdir()] if slack else samples:
        boxes, labels = rows(samples[key])
        order = np.lexsort(coco[key].xyxy.T)
        np.testing.assert_allclose(boxes, coco[key].xyxy[order], rtol=0, atol=slack)
        assert labels == coco[key].labels[order].tolist()


def test_voc_parts(tmp_path):
    parts = load(tmp_path, "a.xml", VOC)[0].parts
    np.testing.assert_array_equal(parts["wheel"], [[10, 35, 20, 45], [np.nan] * 4])
    assert parts["wheel 2"][0].tolist() == [50, 35, 60, 45]


def test_pascal_header_gives_the_origin(tmp_path):
    from_one = PASCAL.replace("(0, 0)", "(1, 1)").encode("latin-1")
    assert load(tmp_path, "a.txt", from_one)[0].xyxy.tolist() == [[9, 19, 59, 44]]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffMy boxes\r\n\r\nFile Name;Class;X Min;Y Min;X Max;Y Max;\r\n"
        ";;;\r\na.png;car;10,0;20;60;45;\r\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,200,100,car,10,20,60,45",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,50,25,car,10,20,60,45",
        "label\tx\ty\twidth\theight\timage\ncar\t10\t20\t50\t25\ta.png",
        'path, x1, y1, x2, y2, name\n"C:\\set\\A.PNG", 10, 20, 60, 45, car',
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,car,0.05,0.3,0.2,0.45",
        "image,label,x0,y0,x1,y1\na.png,car,10,20,60,45\nTotal,,10,20,60,45",
        "image,label,cx,cy,w,h\nimage,label,cx,cy,w,h\na.png,car,35,32.5,50,25",
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    (sample,) = load(tmp_path, "boxes.CSV", content)
    np.testing.assert_allclose(sample.objects("car"), [CAR])
    assert sample.path == tmp_path / "images/a.png"


def test_spellings_of_labels_and_numbers(tmp_path):
    rows = "a;cafe\u0301\xa0car;1;2;1.200,5;4\na;café car;1;2;1,200.5;4"
    dataset = load(tmp_path, "boxes.txt", "image;label;x0;y0;x1;y1\n" + rows)
    assert dataset[0].objects("café car").tolist() == [[1, 2, 1200.5, 4]] * 2
    titled = load(tmp_path, "gt/gt.txt", 'sep=;\nMy video\n"1";1;11,5;21;50;25;1;−1;−1;−1')
    assert titled[0].objects("person").tolist() == [[10.5, 20, 60.5, 45]]


def test_cvat_tracks_join_the_listed_images(tmp_path):
    cvat = """<annotations><meta><task><stop_frame>1</stop_frame></task></meta>
    <image id="0" name="a.png"><box label="x" xtl="1" ytl="2" xbr="3" ybr="4"/></image>
    <image id="1" name="b.png"/>
    <track label="y"><box frame="0" xtl="5" ytl="6" xbr="7" ybr="8"/></track></annotations>"""
    first, second = load(tmp_path, "mixed.xml", cvat)
    assert (first.name, first.xyxy.tolist()) == ("a.png", [[1, 2, 3, 4], [5, 6, 7, 8]])
    assert (first.labels.tolist(), second.name, len(second.xyxy)) == (["x", "y"], "b.png", 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_samples_know_their_files_and_joined_parts_their_ids(tmp_path, layout):
    dataset = load_dataset(write_layout(tmp_path, layout))
    assert len({sample.file().resolve() for sample in dataset} & set(tmp_path.rglob("*"))) == 2
    assert (dataset[:1] + dataset[1:]).category_ids == dataset.category_ids


def test_other_shapes_give_their_bounds(tmp_path):
    cvat = """<annotations><meta><task><stop_frame>2</stop_frame></task></meta><track label="x">
    <box frame="1" xtl="0" ytl="10" xbr="40" ybr="30" rotation="90"/>
    <ellipse frame="1" cx="20" cy="20" rx="10" ry="20"/>
    <box frame="2" outside="1" xtl="0" ytl="0" xbr="1" ybr="1"/></track></annotations>"""
    frames = load(tmp_path, "video.xml", cvat)
    assert [len(frame.xyxy) for frame in frames] == [0, 2, 0]
    np.testing.assert_allclose(frames[1].xyxy, [[10, 0, 30, 40]] * 2, atol=1e-9)
    circle = {"label": "x", "shape_type": "circle", "points": [[10, 10], [13, 14]]}
    assert load(tmp_path, "a.json", json.dumps({"shapes": [circle]}))[0].xyxy.tolist() == [
        [5, 5, 15, 15]
    ]
    np.testing.assert_allclose(load(tmp_path, "a.txt", "0 .05 .2 .3 .3 .1 .45")[0].xyxy, [CAR])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_follow_exif_rotation(tmp_path, orientation):
    stored, exif = Image.new("L", (200, 100)), Image.Exif()
    stored.paste(255, CAR)
    exif[0x0112] = orientation
    stored.save(tmp_path / "a.png", exif=exif)

    def box_from(name, content):
        return load_dataset(write(tmp_path, {name: content}) / name)[0].xyxy[0]

    imglab = load_dataset(write(tmp_path, {"set.xml": LAYOUTS["imglab"][1]["set.xml"]}) / "set.xml")
    upright = Image.fromarray(imglab[0].load())
    x0, y0, x1, y1 = box = upright.getbbox()
    width, height = upright.size
    assert tuple(imglab[0].xyxy[0]) == box
    sized = f"file,width,height,x0,y0,x1,y1\na.png,{width},{height},{x0},{y0},{x1},{y1}"
    assert tuple(box_from("upright.csv", sized)) == box
    shares = np.divide([(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0], [width, height] * 2)
    assert box_from("a.txt", " ".join(map(str, [0, *shares]))) == pytest.approx(box)
    if orientation > 4:  # The stated size shows that the tool did not turn the photograph.
        assert tuple(box_from("coco.json", COCO)) == box


def test_boxes_follow_a_resized_image_but_not_another_shape(tmp_path):
    write(tmp_path, {"coco.json": COCO})
    Image.new("L", (400, 200)).save(tmp_path / "a.png")
    assert load_dataset(tmp_path)[0].xyxy[0].tolist() == [20, 40, 120, 90]
    Image.new("L", (200, 200)).save(tmp_path / "a.png")
    with pytest.raises(DatasetError, match=r"coco\.json, images\[0\]: .*200×100.*200×200"):
        load_dataset(tmp_path)[0].objects("café car")


def test_images_elsewhere(tmp_path):
    write(tmp_path, {"x/y/coco.json": COCO, "far/1/a.png": None, "far/2/b.png": None})
    dataset = load_dataset(tmp_path / "x/y/coco.json")
    assert dataset[0].objects("café car").tolist() == [CAR]
    with pytest.raises(DatasetError, match=r"coco\.json, images\[0\]: the image 'a\.png' is not"):
        dataset.check_images()
    assert load_dataset(tmp_path / "x/y", tmp_path / "far")[1].path == tmp_path / "far/2/b.png"
    write(tmp_path, {"far/2/a.png": None})
    with pytest.raises(DatasetError, match="could be"):
        load_dataset(tmp_path / "x/y", tmp_path / "far").check_images()


def test_a_renamed_pair_beats_the_stale_name_inside(tmp_path):
    assert load(tmp_path, "b.xml", VOC)[0].path.name == "b.png"


def test_splits(tmp_path):
    config = write_layout(tmp_path, "ultralytics")
    for options in ({"split": "val"}, {"held_out": True}):
        assert load_dataset(config, **options).counts() == {"no": 1}
    assert load_dataset(tmp_path / "images/val").counts() == {"no": 1}
    with pytest.raises(DatasetError, match=r"no split 'test'; there are \['train', 'val'\]"):
        load_dataset(config, split="test")
    voc = write(write_layout(tmp_path / "voc", "voc"), {"ImageSets/Main/val.txt": "b\n"})
    assert [sample.name for sample in load_dataset(voc, split="val")] == ["b"]


def test_a_missing_split_is_not_taken_for_the_whole_folder(tmp_path):
    config = write_layout(tmp_path, "ultralytics")
    for entry in ("images/absent/", "/"):
        config.write_text(f"train: {entry}\nnames: [a, b]")
        with pytest.raises(DatasetError, match=r"data\.yaml: train is .* does not exist"):
            load_dataset(config)


def test_a_size_under_one_pixel_is_no_size(tmp_path):
    tiny = COCO.replace('"width": 200, "height": 100', '"width": 1e-320, "height": 1e-320')
    assert load(tmp_path, "coco.json", tiny)[0].xyxy.tolist() == [CAR, REGION]


def test_mot_frames(tmp_path):
    first, second = load_dataset(write_layout(tmp_path, "mot"))
    assert (second.name, second.frame, second.sequence) == ("s/000002", 1, first.sequence)
    assert first.load_neighbour() is None and second.load_neighbour().shape == (100, 200)
    assert first.visibility.tolist() == [0.5, 1]
    counts = [load_dataset(tmp_path, min_height=height).counts()["person"] for height in (25, 26)]
    assert counts == [1, 0]
    write(tmp_path, {"s/gt/gt.txt": "1,1,1,1,5,5,1,4.4,5.5,0\n1,1,1,1,5,5,0,-1,-1,-1"})
    assert load_dataset(tmp_path / "s/gt/gt.txt")[0].ignore.tolist() == [False, True]
    write(tmp_path, {"s/img1/000004.png": None})
    with pytest.raises(DatasetError, match="frame 3 should"):
        load_dataset(tmp_path)


def test_mot_video(data):
    pytest.importorskip("av")
    dataset = load_dataset(data / "video/train/MOT16-09")
    assert (len(dataset), dataset[0].xyxy[0].tolist()) == (525, [129.5, 224.5, 180.5, 355.5])
    np.testing.assert_array_equal(dataset[3].load_neighbour(), dataset[2].load())


def test_in_memory():
    images = np.zeros((3, 8, 8), np.uint8)
    dataset = Dataset.from_arrays(images, [[CAR, REGION], [], [CAR]], [["b", "a"], [], "b"])
    assert dataset.counts() == {"a": 1, "b": 2}
    assert np.shares_memory(dataset[2].load(), images)
    for subset in (dataset[::2], dataset[[0, -1]], dataset[np.array([True, False, True])]):
        assert [sample.name for sample in subset] == ["image 0", "image 2"]
    assert (len(dataset[[]]), len(dataset + dataset), dataset[1:].labels) == (0, 6, ("a", "b"))
    with pytest.raises(DatasetError, match="3 images, but boxes has 1"):
        Dataset.from_arrays(images, [[CAR]])
    with pytest.raises(DatasetError, match="image 1: boxes"):
        Dataset.from_arrays(images, [[], [[1, 2]], []])


BOMB = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><annotation>&b;</annotation>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.json", COCO[:-9], "not valid JSON"),
        ("x.json", "[" * 100_000, "not laid out"),
        ("x.json", "[]", "not annotations in a known format"),
        ("x.json", COCO.replace("50, 25", "NaN, 25"), r"annotations\[0\] \(id 1\): .* is nan"),
        ("x.json", COCO.replace('"id": 3', '"id": 7'), r"images\[1\]: another image"),
        ("x.json", COCO.replace('"id": 7', '"id": 8'), "no image has the id 7"),
        ("x.json", COCO.replace('"id": 4', '"id": 5'), "no category has the id 4.*café car"),
        ("x.xml", VOC.replace("<xmax>200</xmax>", ""), "object 2: xmax is missing"),
        ("x.xml", VOC[:-5], "not valid XML.*line"),
        ("x.xml", BOMB, "entities"),
        ("x.xml", BOMB.encode("utf-16"), "entities"),
        ("x.csv", CSV.replace("60", "sixty"), "line 2: x1 is 'sixty'"),
        ("x.csv", CSV.replace("10.0", "10,5"), "line 2: 8 cells"),
        ("x.csv", CSV.replace("10.0", '"1,050"'), "line 2: .*thousands or decimals"),
        ("x.csv", CSV.partition("\n")[2], "no header"),
        ("x.csv", CSV.encode("latin-1"), "line 2 is not UTF-8"),
        ("x.txt", YOLO + "0 10 20 50 25", "line 2: .*not pixels"),
        ("x.yaml", "names: [", "not valid YAML"),
        ("gt/gt.txt", MOT + "3,1,1,1,5,5", "line 3: there is no frame 3"),
        ("gt/gt.txt", "0,1,1,1,5,5", "line 1: frames count from 1"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_file_record_and_cause(tmp_path, name, content, message):
    with pytest.raises(DatasetError, match=f"{name}.*{message}"):
        load(tmp_path, name, content)


JUNK = [
    b"",
    b"-1",
    b"1e999",
    b"1e-320",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"true",
    b"\0",
    b"\xff",
    b"\n",
    b'"',
    b"/",
    b"9" * 400,
]


def mutated(content, rng):
    tokens = re.findall(rb'"[^"]*"|[\w.]+|.', content, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([JUNK, JUNK, tokens]))
    return b"".join(tokens)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_mutated_files_load_or_give_a_clear_error(tmp_path, layout, rounds=60):
    entry, rng, refused = write_layout(tmp_path, layout), random.Random(layout), 0
    texts = [tmp_path / name for name, content in LAYOUTS[layout][1].items() if content]
    for _ in range(rounds):
        path = rng.choice([texts[0], *texts])
        original = path.read_bytes()
        path.write_bytes(mutated(original, rng))
        try:
            for sample in load_dataset(entry):
                assert np.isfinite(sample.xyxy).all()
                assert sample.load().shape == (100, 200)
        except HogscanError as error:
            assert str(tmp_path) in str(error)
            refused += 1
        path.write_bytes(original)
    assert refused
