import itertools
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import hogscan
from batch.standin import REFUSED_WIDTH, StandIn
from hogscan.batch import Failure, detect_batch
from hogscan.batch.names import Names, in_natural_order
from hogscan.errors import ImageError


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_input_order_and_pass_bad_files(photos, threads):
    hogscan.set_num_threads(threads)
    results = list(detect_batch(StandIn(), reversed(photos)))
    assert [path for path, _ in results] == photos[::-1]
    for path, found in results:
        if path == photos[7]:
            assert str(found).startswith("photos/7.png: not an image")
        else:
            assert found == StandIn().detect(path)


@pytest.mark.parametrize(
    "use", [len, bool, list, lambda f: f.xyxy, lambda f: f[0], lambda f: f.to_coco(1)]
)
def test_a_failure_cannot_pass_for_no_detections(picture, use):
    [(_, found)] = detect_batch(StandIn(), ["gone.jpg"])
    assert isinstance(pickle.loads(pickle.dumps(found)), Failure)
    with pytest.raises(ImageError, match=r"^gone\.jpg: No such file"):
        use(found)


def test_an_image_that_the_detector_refuses_is_named(picture):
    [(_, found)] = detect_batch(StandIn(), [Path(picture("a.png", REFUSED_WIDTH))])
    assert str(found) == "a.png: too much upsampling"


def test_an_endless_source_is_read_only_a_little_ahead(picture):
    hogscan.set_num_threads(2)
    name, taken = picture("a.png"), itertools.count()
    results = detect_batch(StandIn(), (name for _ in taken))
    assert len(list(itertools.islice(results, 5))) == 5
    assert next(taken) < 20


def test_bad_options_are_refused_by_the_call_itself():
    with pytest.raises(ValueError, match="threshold"):
        detect_batch(StandIn(), [], threshold=7)


def test_one_folder_pattern_or_file_is_not_taken_for_its_letters(photos):
    def paths(source):
        return [path for path, _ in detect_batch(StandIn(), source)]

    assert paths("photos") == paths("photos/*.png") == photos
    assert paths(Path("photos")) == list(map(Path, photos))
    assert paths(photos[0]) == photos[:1]
    Path("empty").mkdir()
    with pytest.raises(ImageError, match="no images"):
        paths("empty")


def test_arrays_may_stand_for_files():
    images = [np.zeros((48, 64), np.uint8), np.zeros(5)]
    (first, found), (_, failed) = detect_batch(StandIn(), images)
    assert first is images[0] and len(found) == 1 and isinstance(failed, Failure)


@pytest.mark.parametrize("shape", [(48, 64), (48, 64, 3)])
def test_one_array_is_not_taken_for_its_rows(shape):
    image = np.zeros(shape, np.uint8)
    assert [len(found) for _, found in detect_batch(StandIn(), image)] == [1]
    assert [len(found) for _, found in detect_batch(StandIn(), np.stack([image] * 2))] == [1, 1]


def test_sorting_many_names_takes_a_few_bytes_each():
    count = 20_000
    numbers = np.random.default_rng(0).permutation(count).tolist()
    tracemalloc.start()
    names = Names(in_natural_order(f"IMG_{number}.jpg" for number in numbers))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(names) == [f"IMG_{number}.jpg" for number in range(count)]
    assert peak < 100 * count
