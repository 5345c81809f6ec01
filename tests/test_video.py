import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from hogscan.errors import VideoError
from hogscan.video import Frame, VideoFrames, VideoWriter, frame_rate, is_video, read_video

KINDS = [
    ("mp4", "libx264"),
    ("mkv", "libx264"),
    ("ts", "libx264"),
    ("h264", "libx264"),
    ("avi", "libx264"),
    ("avi", "mpeg4"),
    ("flv", "flv"),
    ("mpg", "mpeg2video"),
    ("webm", "libvpx"),
]


def picture(index, width=64, height=48):
    """Smooth, so that it survives coding; lopsided; and different at each index."""
    y, x = np.mgrid[:height, :width]
    planes = [x * 200 // width, y * 200 // height, 128 + 100 * np.sin((x + 3 * index) / 19)]
    return np.dstack(planes).astype(np.uint8)


def make(path, codec="libx264", count=90, prepare=None, size=(64, 48), first=0, sound=0):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(
            codec,
            25,
            {"g": "12"} if codec.startswith("lib") else {"g": "12", "qmin": "1", "qmax": "2"},
        )
        context = stream.codec_context
        (context.width, context.height), context.pix_fmt = size, "yuv420p"
        if prepare:
            prepare(stream)
        if sound:
            audio = container.add_stream("aac", 8000, layout="mono")
            silence = np.zeros((1, 8000 * sound), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(audio.encode(samples) + audio.encode(None))
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(picture(index, *size))
            frame.pts = first + index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_every_frame_comes_in_order_and_by_number(tmp_path, suffix, codec):
    path = make(tmp_path / f"a: b%d.{suffix}", codec)
    frames = list(read_video(path))
    assert [frame.index for frame in frames] == list(range(90))
    assert all(difference(frame.pixels, picture(frame.index)) < 5 for frame in frames)
    if suffix != "h264":
        assert [frame.time for frame in frames] == pytest.approx(np.arange(90) / 25)
    by_number = VideoFrames(path)
    assert len(by_number) == 90
    for index in [89, 3, 60, 59, 30, 11, 12, 85, 47, 0, -1, *range(89, -1, -1)]:
        assert np.array_equal(by_number[index], frames[index].pixels)
    with pytest.raises(IndexError):
        by_number[90]


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    path = make(tmp_path / "trimmed.mp4", first=-5)
    frames, by_number = list(read_video(path)), VideoFrames(path)
    assert len(frames) == len(by_number) == 85
    assert all(np.array_equal(by_number[i], frames[i].pixels) for i in (84, 0, 50))


def test_frames_by_number_can_be_shared_pickled_and_changed(tmp_path):
    frames = VideoFrames(make(tmp_path / "a.mp4"))
    expected = [frame.pixels for frame in read_video(frames.path)]
    frames[5][:] = 0
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(frames.__getitem__, range(90))), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(frames))[70], expected[70])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_phone_video_is_upright(tmp_path, turns, mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    (frame,) = read_video(make(tmp_path / "a.mp4", count=1, prepare=turn))
    expected = np.rot90(picture(0), turns)
    assert difference(frame.pixels, expected[:, ::-1] if mirrored else expected) < 5


def test_a_title_in_another_encoding_is_no_obstacle(tmp_path):
    path = make(tmp_path / "a.avi", "mpeg4", 3, lambda s: s.metadata.update(title="Cafe au lait"))
    assert b"Cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert len(list(read_video(path))) == 3
    rate = frame_rate(path)
    assert (type(rate), rate) == (Fraction, 25)


def test_pixels_are_made_square(tmp_path):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    (frame,) = read_video(make(tmp_path / "a.mp4", count=1, prepare=stretch))
    assert frame.pixels.shape == (48, 96, 3)


def test_size_may_change(tmp_path):
    parts = [make(tmp_path / f"{w}.h264", count=3, size=(w, 48)).read_bytes() for w in (64, 80)]
    (tmp_path / "both.h264").write_bytes(b"".join(parts))
    widths = [frame.pixels.shape[1] for frame in read_video(tmp_path / "both.h264")]
    assert widths == [64] * 3 + [80] * 3


@pytest.mark.parametrize("kind", [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mpeg4")])
def test_a_truncated_file_gives_its_frames_and_then_an_error(tmp_path, kind):
    path = make(tmp_path / f"cut.{kind[0]}", kind[1])
    with av.open(path) as container:
        positions = [packet.pos for packet in container.demux() if packet.size]
    whole = path.read_bytes()
    for cut in (positions[60], positions[60] + 20):
        path.write_bytes(whole[:cut])
        frames = []
        with pytest.raises(VideoError, match=r"cut\..*cut short"):
            frames.extend(read_video(path))
        assert len(frames) == 60
        with pytest.raises(VideoError, match="cut short"):
            VideoFrames(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path, suffix):
    assert len(list(read_video(make(tmp_path / f"a.{suffix}", count=10, sound=3)))) == 10


def test_bad_sources_are_named(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "empty.mkv").touch()
    (tmp_path / "folder").mkdir()
    causes = {"text.mp4": "not a video", "empty.mkv": "not a video", "folder": "no images"}
    for name, cause in {**causes, "absent.mp4": "no such file"}.items():
        with pytest.raises(VideoError, match=f"{name}.*{cause}"):
            list(read_video(tmp_path / name))
    with pytest.raises(VideoError, match="one image"):
        read_video(picture(0))


def test_pyav_is_loaded_only_for_files_and_its_absence_is_explained(tmp_path, monkeypatch):
    code = "import sys, hogscan.video; sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    path = make(tmp_path / "a.mp4", count=1)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(VideoError, match=r"hogscan\[video\]"):
        next(read_video(path))


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        Image.fromarray(picture(number)).save(tmp_path / f"f{number}.png")
    frames = list(read_video(tmp_path))
    assert np.array_equal([frame.pixels for frame in frames], [picture(n) for n in (1, 2, 10)])
    assert [(frame.index, frame.time) for frame in frames] == [(0, None), (1, None), (2, None)]


def test_a_camera_may_reuse_its_buffer():
    def camera(buffer):
        for index in range(3):
            buffer[:] = picture(index)
            yield buffer

    frames = list(read_video(camera(picture(0))))
    assert np.array_equal([frame.pixels for frame in frames], [picture(n) for n in range(3)])
    assert next(read_video([Frame(picture(0), 7, 0.5)])).time == 0.5


def test_the_decoding_thread_ends_with_its_consumer(tmp_path):
    before = set(threading.enumerate())
    frames = read_video(make(tmp_path / "a.mp4"))
    next(frames)
    assert set(threading.enumerate()) - before
    del frames
    assert not set(threading.enumerate()) - before


@pytest.mark.parametrize("suffix", ["mp4", "MOV", "mkv", "avi", "webm"])
def test_writing_takes_odd_and_changing_sizes(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    with VideoWriter(path, 30000 / 1001) as writer:
        writer.write(picture(0, 63, 47))
        writer.write(np.full((20, 10), 1.0))
        assert not path.exists()
    first, second = read_video(path)
    assert difference(first.pixels[:47, :63], picture(0, 63, 47)) < 4
    assert second.pixels[24, 32].min() > 240 and second.pixels[24, 2].max() < 15
    assert second.time == pytest.approx(1001 / 30000, abs=1e-3)
    assert frame_rate(path) == pytest.approx(29.97, abs=0.01)
    assert is_video(path) and not is_video("photo.jpg")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.mp4"
    path.write_text("old")
    with pytest.raises(KeyError), VideoWriter(path) as writer:
        writer.write(picture(0))
        raise KeyError
    with pytest.raises(VideoError, match="no frames"), VideoWriter(path):
        pass
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
