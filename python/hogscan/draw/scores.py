"""A classifier's response at every position of one scale (Fig. 5.4)."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hogscan import records
from hogscan.boxes import centres, sizes
from hogscan.detector import Detector
from hogscan.draw import layout
from hogscan.images import ImageLike, Pixels, load_image, to_rgb8
from hogscan.model import Model, Scene
from hogscan.model.scan import Scanner, ScoreMap

_WINDOWS = 100_000
_SIDES = (480, 1024)
"""The shortest and longest that a panel's longer side may be."""
_HEAT = ((0, 0, 0), (40, 20, 110), (150, 30, 120), (240, 100, 30), (255, 210, 60), (255, 255, 255))


def draw_score_map(
    detector: Detector,
    image: ImageLike,
    scale: float | None = None,
    stride: int | None = None,
    component: int = 0,
) -> Image.Image:
    """The image with its best window, beside the linear score of the window centred on each point.

    scale: how much the image is shrunk; by default, as at the best window of any scale.
    stride: the pixels between windows; by default as few as keep it quick.
    component: which one, counting through all the detector's labels.
    """
    records.member("draw_score_map", detector, Detector)
    choices = [(model, each) for model in detector.models for each in model.components]
    whole, chosen = choices[records.whole("component", component, 0, len(choices) - 1)]
    model, pixels = replace(whole, components=(chosen,)), load_image(image)
    height, width = pixels.shape[:2]
    scale = _best_scale(model, pixels) if scale is None else records.real("scale", scale, 1e-3)
    if stride is None:
        stride = 2 ** math.ceil(math.log(max(width * height / scale**2 / _WINDOWS, 1), 4))
    found = Detector(model).score_map(pixels, scale, stride)
    if not found.scores.size:
        raise ValueError(f"at scale {scale:g}, no window fits this {width}×{height} image")

    zoom = float(np.clip(max(width, height), *_SIDES)) / max(width, height)
    photograph = Image.fromarray(to_rgb8(pixels)).resize(
        (math.ceil(width * zoom), math.ceil(height * zoom))
    )
    low, high = float(np.quantile(found.scores, 0.05)), float(found.scores.max())
    heat = _heat_map(found, low, high, zoom, photograph.size)
    layout.outline(
        photograph, found.windows.reshape(-1, 4)[found.scores.argmax()] * zoom, layout.GREEN, 2
    )
    left = layout.captioned(photograph, f"{model.label}: the best window at scale {scale:.3g}")
    right = layout.captioned(heat, f"scores from {low:.2f} (black) to {high:.2f} (white)")
    return layout.tiled([left, right], 2, layout.GAP)


def _best_scale(model: Model, pixels: Pixels) -> float:
    (hits,) = Scanner([model])(Scene(pixels, [model.descriptor]))
    if not len(hits):
        return model.first_scale
    return float(sizes(hits.xyxy[hits.scores.argmax()])[1] / model.components[0].height)


def _heat_map(
    found: ScoreMap, low: float, high: float, zoom: float, size: tuple[int, int]
) -> Image.Image:
    """Each pixel has the colour of the nearest window's score."""
    levels = (found.scores - low) / max(high - low, 1e-9) * (len(_HEAT) - 1)
    colours = np.dstack(
        [np.interp(levels, range(len(_HEAT)), ramp) for ramp in np.transpose(_HEAT)]
    )
    framed = np.full((len(colours) + 1, colours.shape[1] + 1, 3), layout.PAPER, np.uint8)
    framed[:-1, :-1] = colours
    columns = _nearest(centres(found.windows[0])[:, 0] * zoom, size[0])
    rows = _nearest(centres(found.windows[:, 0])[:, 1] * zoom, size[1])
    return Image.fromarray(framed[rows[:, None], columns])


def _nearest(points: NDArray[np.float64], length: int) -> NDArray[np.intp]:
    """For each pixel, the nearest of evenly spaced points, or −1 beyond them."""
    step = points[1] - points[0] if len(points) > 1 else 4.0
    index = np.round((np.arange(length) + 0.5 - points[0]) / step).astype(np.intp)
    return np.where((index >= 0) & (index < len(points)), index, -1)
