import gzip

import cv2
import numpy as np
import pytest

from hogscan.compat.opencv import HOGDescriptor
from hogscan.errors import ModelError

SETTINGS = ((24, 16), (8, 16), (4, 8), (4, 8), 5, 1, 3.3, 0, 0.15, True, 12, True)
ATTRIBUTES = [
    name for name, value in vars(cv2.HOGDescriptor).items() if "getset" in repr(type(value))
]


def model(kind):
    hog = kind(*SETTINGS)
    hog.setSVMDetector(np.random.default_rng(0).normal(size=101) * np.logspace(-12, 12, 101))
    return hog


def assert_same(got, wanted):
    assert len(ATTRIBUTES) == 13
    for name in ATTRIBUTES:
        np.testing.assert_array_equal(getattr(got, name), getattr(wanted, name), name)


@pytest.mark.parametrize("name", ["a.xml", "9 b.c.yml", "a.YAML", "a.json", "a.xml.gz", "a.txt"])
def test_files_pass_both_ways(tmp_path, name):
    path = str(tmp_path / name)
    model(cv2.HOGDescriptor).save(path)
    assert_same(HOGDescriptor(path), model(cv2.HOGDescriptor))
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_READ)
    (their_name,) = storage.root().keys()
    storage.release()
    model(HOGDescriptor).save(path)
    theirs = cv2.HOGDescriptor()
    assert theirs.load(path, their_name)
    assert_same(theirs, model(cv2.HOGDescriptor))


def test_an_object_is_found_by_name(tmp_path):
    path, hog = tmp_path / "a.yml", HOGDescriptor()
    HOGDescriptor().save(path, "first")
    model(cv2.HOGDescriptor).save(str(tmp_path / "b.yml"), "second")
    path.write_text(path.read_text() + (tmp_path / "b.yml").read_text().partition("---")[2])
    assert hog.load(path, "second")
    assert_same(hog, model(HOGDescriptor))
    assert hog.load(path) and (hog.winSize, hog.winSigma, hog.svmDetector) == ((64, 128), 4, ())
    with pytest.raises(ModelError, match="'third', only first, second"):
        hog.load(path, "third")
    with pytest.raises(ValueError, match="objname"):
        hog.save(path, "<b>")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
def test_a_file_saved_by_an_editor_reads_the_same(tmp_path, suffix, newline):
    path = tmp_path / f"a{suffix}"
    model(cv2.HOGDescriptor).save(str(path))
    text = "\n" + path.read_text().replace("gammaCorrection", "GammaCorrection")
    path.write_text(text, "utf-8-sig", newline=newline)
    assert_same(HOGDescriptor(filename=path), model(HOGDescriptor))


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".xml", lambda text: text[:900], "cut short"),
        (".yml", lambda text: text[:900], "cut short"),
        (".json", lambda text: text[:900], "cut short"),
        (".yml", lambda text: "", "empty"),
        (".yml", lambda text: "a, b", "not a file that"),
        (".yml", lambda text: "- " * 1000, "broken"),
        (".yml", lambda text: text.replace("nbins: 5", "nbins: 6"), "120 weights"),
        (".yml", lambda text: text.replace("nbins: 5", "nbins: five"), "nbins holds 'five'"),
        (".yml", lambda text: text.replace("nbins: 5", "nbins: [[5]]"), "plain numbers"),
        (".yml", lambda text: text.replace("nbins: 5", "nbins: 0"), "nbins must be from 1"),
        (".yml", lambda text: text + "   nlevels: 3\n", "nlevels twice"),
        (".xml", lambda text: text.replace("cellSize", "cell"), "no cellSize"),
        (".xml", lambda text: text.replace("24 16", "24"), "winSize has 1 numbers"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, suffix, damage, cause):
    path, hog = tmp_path / f"a{suffix}", model(HOGDescriptor)
    hog.save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ModelError, match=f"{path.name}: .*{cause}"):
        hog.load(path)
    assert_same(hog, model(HOGDescriptor))


def test_missing_and_huge_files(tmp_path):
    with pytest.raises(ModelError, match=r"none\.xml: No such file"):
        HOGDescriptor(tmp_path / "none.xml")
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(bytes(40 << 20), 1))
    with pytest.raises(ModelError, match="at most 32 MB"):
        HOGDescriptor(tmp_path / "a.xml.gz")
