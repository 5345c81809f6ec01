"""Seeded odd inputs for every entry point of the core.

`python tests/fuzzing.py FIRST LAST [TARGET...]` prints each seed that fails, with its inputs.
A call must give finite numbers, refuse with a ValueError, or still be working when it is
interrupted, and then stop soon.
"""

import dataclasses
import json
import math
import os
import random
import resource
import signal
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import safetensors.numpy

import hogscan
from hogscan import descriptors, motion
from hogscan.compat.opencv import HOGDescriptor
from hogscan.compat.skimage import hog
from hogscan.descriptors.opencv import OpenCVHOG
from hogscan.errors import ModelError
from hogscan.flow import optical_flow_and_error
from hogscan.motion.descriptors import DESCRIPTORS

MEMORY = 2 << 30
PATIENCE = 0.1
"""Seconds of processor time until a call is interrupted."""
GRACE = 1.0
"""Seconds more until it counts as hung."""

SIDES = [*range(10), 15, 16, 17, 24, 31, 32, 33, 40, 48, 64, 65, 100, 130, 200]
SIZES = [1, 1, 2, 2, 3, 4, 5, 7, 8, 8, 9, 16, 32, 256, 2048]
FAR = [0, 0.5, 1e-300, 1, 7, 30, 64, 1e4, 2**31, 1e19, 1e39, 1e300, 1.7e308]
SETTINGS = {
    "colour": ["rgb", "grey", "lab"],
    "gamma": ["none", "sqrt", "log"],
    "mask": ["centred", "uncentred", "cubic", "diagonal", "sobel"],
    "vote": ["magnitude", "square", "sqrt", "clipped", "binary"],
    "norm": ["L2-Hys", "L2", "L1", "L1-sqrt", "none"],
    "method": ["unregularised", "regularised", "blocks"],
    "smoothing": [0, 1e-300, 0.1, 2, 32],
    "bins": [1, 2, 3, 8, 17, 180, 256, 360],
    **{name: [False, True] for name in ("signed", "interpolate", "divided", "generalised")},
    **{name: [1e-12, 1e-6, 1, 1e6] for name in ("edge", "epsilon", "error_scale")},
    "gaussian": [None, 0.01, 100],
    "bar": [0.5, 2, 32],
    "radius": [1, 1.5, 8, 64],
    "expansion": [1.1, 8],
    "rings": [1, 3, 8],
    "sectors": [1, 2, 32],
    "sizes": [(6,), (2, 256), (3, 255), (6, 12, 18)],
    "step": [1, 3, 256],
    "centre": [0.2, 2],
    "surround": [0.1, 8],
    "components": [1, 2, 9],
    "reach": [1, 9, 64],
    "sigma": [1e-6, 1, 1e30],
    "clip": [-1e30, -1, 0, 1e30],
}
ODD = [None, True, -1, 0, 1, 3, 0.5, 1e-300, 2**70, 1e300, math.nan, "", "x", [], [0, 0], {}]
EXTREME = [
    -1e30,
    -512,
    1e-12,
    1e-6,
    0.01,
    1,
    2,
    32,
    64,
    100,
    512,
    1000,
    1024,
    4096,
    1e9,
    1e20,
    1e30,
]
FIXTURES = Path(__file__).parent / "fixtures" / "models-v1"
KINDS = [
    *(descriptors.HOG, descriptors.FHOG, descriptors.CHOG, descriptors.R2HOG, descriptors.Haar),
    *(descriptors.CentreSurroundHOG, descriptors.PCASIFT, descriptors.Joined, OpenCVHOG),
]


class Draw(random.Random):
    """Draws inputs, and tells `log` of each."""

    def __init__(self, seed, log):
        super().__init__(seed)
        self.log, self.numbers = log, np.random.default_rng(seed)

    def one(self, *options):
        return self.noted(self.choice(options))

    def noted(self, value):
        self.log(repr(value))
        return value

    def size(self, sides=SIZES):
        across = self.choice(sides)
        return across, self.choice([across, self.choice(sides)])

    def shape(self):
        long = self.choice([(1, 100_000), (100_000, 1), (17, 20_000), (20_000, 17)])
        return long if self.random() < 0.05 else self.size(SIDES + SIDES[-9:] * 3)

    def image(self, shape=None, loud=False):
        shape = (*(shape or self.shape()), *self.choice([(), (), (1,), (3,), (3,), (4,)]))
        dtype = np.dtype(self.choice(["u1", "u1", "u1", "u2", ">u2", "f2", "f4", "f8", "?"]))
        white = np.iinfo(dtype).max if dtype.kind == "u" else 1
        if dtype.kind == "f" and dtype.itemsize > 2:
            white = self.choice([1, 1, 1e-40, 1e-20, *([-1, 255, 1e12, -1e12] if loud else [])])
        values = self.numbers.random(shape, np.float32)
        values = self.choice([values, values, values.round(), values * 0, values * 0 + 1])
        pixels = (values * white).astype(dtype)
        layout = self.choice(["plain", "flipped", "columns", "sparse", "broadcast", "unaligned"])
        self.log(f"{layout} {dtype} {shape} to {white}")
        if layout == "flipped":
            return np.flip(pixels, self.choice([None, 0, 1, -1]))
        if layout == "columns":
            return np.asfortranarray(pixels)
        if layout == "sparse":
            return pixels.repeat(3, 1)[:, ::3]
        if layout == "broadcast" and pixels.size:
            return np.broadcast_to(pixels.take([0], self.randrange(len(shape))), shape)
        if layout == "unaligned":
            return np.frombuffer(b"-" + pixels.tobytes(), dtype, offset=1).reshape(shape)
        return pixels

    def places(self, columns):
        reach = self.choice([7, 7, len(FAR)])
        count = self.choice([0, 1, 2, 9]) * columns
        values = [self.choice(FAR[:reach]) * self.choice([1, 1, -1]) for _ in range(count)]
        return np.reshape(self.noted(values), (-1, columns))

    def settings(self, kind):
        names = [field.name for field in dataclasses.fields(kind) if field.name != "basis"]
        chosen = {}
        for name in self.sample(names, min(len(names), self.randrange(6))):
            chosen[name] = self.choice(SETTINGS[name]) if name in SETTINGS else self.size()
        if kind is OpenCVHOG and "gamma" in chosen:
            chosen["gamma"] = False
        if issubclass(kind, motion.MotionDescriptor) and "cell" in chosen:
            chosen["cell"] = chosen["cell"][0]
        self.log(f"{kind.__name__} {chosen}")
        return kind(**chosen)

    def descriptor(self):
        kind = self.choice(KINDS)
        if kind is descriptors.Joined:
            return kind([self.descriptor(), self.descriptor()])
        made = self.settings(kind)
        if kind is descriptors.PCASIFT:
            patch = np.multiply(made.cell, made.block)[::-1]
            basis = self.numbers.normal(size=(made.components, *patch, 2))
            return dataclasses.replace(made, basis=basis * self.one(1, 1, 0, 1e37))
        return made


def describe(draw):
    descriptor, call = draw.descriptor(), draw.one("call", "batch", "at", "windows")
    image = draw.image(loud=call != "windows")
    if call == "call":
        return [descriptor(image)]
    if call == "batch":
        stack = np.broadcast_to(image, (draw.one(0, 1, 3, 11), *image.shape))
        return [descriptor.batch(draw.choice([stack, list(stack)]))]
    window = draw.one(descriptor.block_size, draw.size(SIDES), draw.size([64, 4096]))
    return [getattr(descriptor, call)(image, draw.places(2 if call == "at" else 4), window)]


def detect(draw):
    descriptor = draw.descriptor()
    window = draw.noted(tuple(np.add(descriptor.block_size, draw.size([0, 1, 8, 40])).tolist()))
    length = math.prod(descriptor.shape(window))
    weights = draw.numbers.normal(size=min(length, 10**6)) * draw.one(1, 1, 0, 1e-44, 1e19)
    (model,) = hogscan.Detector.from_linear(weights, descriptor, window).models
    settings = {
        "floor": [-1e30, 0],
        "first_scale": [1 / 16, 0.9, 1000],
        "padding": [0, 1, 4096, (0, 4096)],
        "fusion": [(), (hogscan.MeanShift(c=-1),)],
    }
    changes = {name: draw.choice(each) for name, each in settings.items() if draw.random() < 0.3}
    detector = hogscan.Detector(dataclasses.replace(model, **draw.noted(changes)))
    if draw.random() < 0.2:
        return detector.score_map(draw.image(), draw.one(1 / 16, 1, 3.3, 1e6), draw.one(None, 1, 5))
    return _search(draw, detector)


def bundled(draw):
    return _search(draw, BUNDLED[draw.one(*BUNDLED)])


def stored(draw):
    """One model of a file, with a few of its values or one of its arrays changed."""
    source = FIXTURES / draw.one(*sorted(path.name for path in FIXTURES.glob("*.hogscan")))
    with safetensors.safe_open(source, "numpy") as opened:
        description, arrays = (
            json.loads(opened.metadata()["hogscan"]),
            safetensors.numpy.load_file(source),
        )
    description["models"] = [draw.choice(description["models"])]
    slots = list(_slots(description))
    numbers = [(tree, key) for tree, key in slots if type(tree[key]) in (int, float)]
    change = draw.one("odd", "extreme", "extreme", "array")
    if change == "array":
        name = draw.choice([tree[key] for tree, key in slots if key == "array"])
        old = arrays[name]
        with np.errstate(all="ignore"):
            options = [old[:0], old[1:], old.ravel(), old * 0, old * np.nan, np.sign(old) * 1e12]
        arrays[name] = np.ascontiguousarray(options[draw.one(*range(len(options)))])
    else:
        for tree, key in draw.sample(slots, 1) if change == "odd" else draw.sample(numbers, 2):
            tree[draw.noted(key)] = draw.one(*(ODD if change == "odd" else EXTREME))
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(safetensors.numpy.save(arrays, {"hogscan": json.dumps(description)}))
        try:
            detector = hogscan.Detector.load(file.name)
        except ValueError as error:
            assert isinstance(error, ModelError) and file.name in str(error), error
            raise
    found = detector.detect_video(sorted(FIXTURES.glob("*.png")), 0)
    return [column for each in found for column in (each.xyxy, each.scores)]


def _slots(tree):
    """Every container and key in a JSON tree."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _slots(tree[key])


def _search(draw, detector):
    options = {
        "min_height": [1, 6, 20, 1e9],
        "max_height": [1, 50, 1e9, math.inf],
        "stride": [1, 3, (1, 4096), 4096],
        "scale_step": [1.001, 2, 1000],
    }
    chosen = {name: draw.choice(each) for name, each in options.items() if draw.random() < 0.2}
    shape = draw.shape()
    found = detector.detect_video([draw.image(shape), draw.image(shape)], 0, **draw.noted(chosen))
    return [column for each in found for column in (each.xyxy, each.scores)]


def fuse(draw):
    extremes = [1e-300, 1e-6, 0.1, 1, 1e6, 1e300]
    limits = [draw.choice([None, 0, 1e-300, 0.5, 1]) for _ in range(3)]
    if draw.random() < 0.5:
        fusion = hogscan.Greedy(*limits)
    else:
        sigma = [draw.choice([0.1, draw.choice(extremes)]) for _ in range(3)]
        weight, score = draw.choice(["hard", "soft", "sigmoid"]), draw.choice(["max", "mass"])
        c = draw.choice([0, -1, -1e300, 1e300])
        fusion = hogscan.MeanShift(sigma, weight, draw.choice(extremes), c, score)
    boxes = draw.places(4)
    if draw.random() < 0.8:
        boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    scores = draw.noted([draw.choice(FAR) * draw.choice([1, 1, -1]) for _ in boxes])
    return draw.noted(fusion)(boxes[::-1], scores)


def flow(draw):
    shape = draw.shape()
    return optical_flow_and_error(
        draw.image(shape), draw.image(shape), draw.one(*SETTINGS["method"])
    )


def movement(draw):
    descriptor, shape = draw.settings(draw.choice(list(DESCRIPTORS.values()))), draw.shape()
    if hasattr(descriptor, "from_flow") and draw.random() < 0.5:
        field = draw.numbers.uniform(-1, 1, (*shape, 2)) * draw.one(0, 1e-40, 1, 1e9)
        return [descriptor.from_flow(field, descriptor.error_scale and field[..., 0])]
    return [descriptor(draw.image(shape), draw.image(shape))]


def opencv(draw):
    cell, stride = draw.size(SIZES[:-1]), draw.size()
    block = np.multiply(cell, draw.size([1, 1, 2, 2, 3, 32]))
    window = block + np.multiply(stride, draw.size([0, 0, 1, 3, 31]))
    layout = draw.noted((window.tolist(), block.tolist(), stride, cell))
    options = (draw.one(-1, 1e-6, 1e30), 0, draw.one(0.2, 0, -1, 1e30), draw.one(False, True))
    rest = draw.one(64, 0, 2**31 - 1), draw.one(False, True)
    theirs = HOGDescriptor(*layout, draw.one(1, 2, 9, 9, 256), 1, *options, *rest)
    image, call = draw.image(), draw.one("compute", "gradient", "detect", "scales", "scales")
    spacing = draw.one(None, draw.size(), 65536), draw.one(None, draw.size(), (-1, 4096))
    if call == "gradient":
        return theirs.computeGradient(image, None, None, spacing[1], draw.one(None, draw.size()))
    if call == "compute":
        return [theirs.compute(image, *spacing, draw.places(2).round())]
    weights = draw.numbers.normal(size=min(theirs.getDescriptorSize(), 10**6))
    theirs.setSVMDetector(weights * draw.one(1, 1, 0, 1e19, 1e37))
    floor = draw.one(0, 1, -math.inf, math.inf)
    if call == "detect":
        return theirs.detect(image, floor, *spacing, draw.places(2).round())
    step = draw.one(1.05, 1.05, 0, 1, 1 + 1e-9, 3, math.inf)
    grouping = draw.one(2, 0, -1, math.inf, -math.inf), draw.one(False, True)
    return theirs.detectMultiScale(image, floor, *spacing, step, *grouping)


def skimage(draw):
    image, root = draw.image(loud=True), draw.one(False, True)
    options = draw.one(1, 2, 9, 9, 360, 16384), draw.size(), draw.size([1, 1, 2, 3, 9])
    norm, picture = draw.one(*SETTINGS["norm"][:4]), draw.one(False, False, True)
    axis = draw.one(-1, -1, 0) if image.ndim == 3 else None
    pixels = np.abs(image) if root else image
    result = hog(pixels, *draw.noted(options), norm, picture, root, channel_axis=axis)
    return result if picture else [result]


TARGETS = {
    f.__name__: f
    for f in (describe, detect, bundled, stored, fuse, flow, movement, opencv, skimage)
}
BUNDLED = {name: hogscan.Detector.pretrained(name) for name in hogscan.pretrained.names()}


def _interrupt(*_):
    raise KeyboardInterrupt


def _attempt(target, seed, log):
    """What became of one call. The process dies if it hangs."""
    signal.setitimer(signal.ITIMER_PROF, PATIENCE + GRACE)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
            results = TARGETS[target](Draw(seed, log))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except (ValueError, MemoryError):
        return "refused"
    except KeyboardInterrupt:
        return "interrupted"
    except BaseException as error:
        return f"FAILED: {error!r}"
    return "worked" if all(np.isfinite(each).all() for each in results) else "FAILED: not finite"


def _work(cases, pipe):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, _interrupt)
    warnings.simplefilter("error")
    for target, seed in cases:
        outcome = _attempt(target, seed, lambda text: os.write(pipe, f"{text}; ".encode()))
        os.write(pipe, f"{outcome}\n".encode())


def run(cases):
    """Each case's inputs and outcome, from a child process that is replaced when it dies."""
    while cases:
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            _work(cases, writer)
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader, encoding="utf-8") as pipe:
            *finished, last = pipe.read().split("\n")
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            finished.append(f"{last}FAILED: {signal.strsignal(-status) if status < 0 else status}")
        yield from zip(cases, finished, strict=False)
        cases = cases[len(finished) :]


if __name__ == "__main__":
    hogscan.set_num_threads(1)
    seeds = range(int(sys.argv[1]), int(sys.argv[2]))
    for target in sys.argv[3:] or TARGETS:
        counts = dict.fromkeys(["worked", "refused", "interrupted"], 0)
        for (_, seed), story in run([(target, seed) for seed in seeds]):
            if (outcome := story.rpartition("; ")[2]) in counts:
                counts[outcome] += 1
            else:
                print(target, seed, story)
        print(target, *(f"{name}={count}" for name, count in counts.items()), flush=True)
