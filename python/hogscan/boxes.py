"""Boxes, and what a detector finds in one image.

A box is x0, y0, x1, y1 in the upright image's pixels, from 0, on pixel edges: width is x1 − x0.
"""

import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.str_]

DEFAULT_LABEL = "object"
_SHOWN_ROWS = 20


def as_boxes(boxes: ArrayLike) -> Boxes:
    """`boxes` as an n×4 float64 array, checked."""
    array = np.asarray(boxes, np.float64)
    if array.shape in ((0,), (4,)):
        array = array.reshape(-1, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise ValueError(f"boxes are rows of x0, y0, x1, y1, not an array of shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("boxes hold NaN or infinity")
    return array


def as_labels(labels: ArrayLike, count: int) -> Labels:
    """One label for each of `count` boxes, from as many or from one for all."""
    array = np.array(labels, np.str_)
    if array.ndim == 0:
        return array.repeat(count)
    if array.shape != (count,):
        raise ValueError(f"{count} boxes need as many labels, not {array.size}")
    return array


def from_xywh(boxes: ArrayLike) -> Boxes:
    """Boxes from rows of left, top, width, height."""
    xywh = as_boxes(boxes)
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def to_xywh(boxes: Boxes) -> NDArray[np.float64]:
    """Rows of left, top, width, height."""
    return np.hstack([boxes[:, :2], sizes(boxes)])


def from_centres(centre: ArrayLike, size: ArrayLike) -> Boxes:
    """Boxes from their centres (x, y) and sizes (width, height)."""
    middle, half = np.asarray(centre, np.float64), np.asarray(size, np.float64) / 2
    return np.concatenate([middle - half, middle + half], axis=-1)


def centres(boxes: Boxes) -> NDArray[np.float64]:
    """The x and y of each box's centre."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Boxes) -> NDArray[np.float64]:
    """The width and height of each box."""
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Boxes) -> NDArray[np.float64]:
    """The area of each box; 0 for one that is inside out."""
    size = np.maximum(sizes(boxes), 0)
    return size[..., 0] * size[..., 1]


def with_aspect_ratio(boxes: Boxes, ratio: float) -> Boxes:
    """The boxes with their widths set to `ratio` × height, about their centres."""
    return from_centres(centres(boxes), sizes(boxes)[..., 1:] * (ratio, 1.0))


def intersections(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """The area that each box of `a` shares with each of `b`: len(a) × len(b).

    Here and in `iou` and `covered`, any further leading axes are broadcast.
    """
    a, b = a[..., :, None, :], b[..., None, :, :]
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared: NDArray[np.float64] = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """Intersection over union of each box of `a` with each of `b`."""
    shared = intersections(a, b)
    return _share(shared, areas(a)[..., None] + areas(b)[..., None, :] - shared)


def covered(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    """The share of each box of `a` that lies inside each of `b`."""
    return _share(intersections(a, b), areas(a)[..., None])


def _share(part: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.float64]:
    return part / np.maximum(whole, np.finfo(np.float64).tiny)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Detections:
    """The objects found in one image or frame, best first.

    Index it with a number, a slice, a list or a mask: `found[found.scores > 0.9]`.
    """

    xyxy: Boxes
    """n×4: x0, y0, x1, y1."""
    scores: NDArray[np.float64]
    labels: Labels
    parts: Boxes | None
    """n×k×4: the boxes of each object's parts, from a model that has parts."""
    frame: int | None
    """In a video, the frame's index, from 0."""
    time: float | None
    """In a video, the frame's time in seconds."""
    image_size: tuple[int, int] | None
    """Width and height."""

    def __init__(
        self,
        xyxy: ArrayLike = (),
        scores: ArrayLike = (),
        labels: ArrayLike = DEFAULT_LABEL,
        parts: ArrayLike | None = None,
        frame: int | None = None,
        time: float | None = None,
        image_size: tuple[int, int] | None = None,
    ) -> None:
        """Copies the rows and sorts them by score. One label may stand for all."""
        xyxy, scores = as_boxes(xyxy), np.asarray(scores, np.float64)
        if scores.shape != (len(xyxy),) or not np.isfinite(scores).all():
            raise ValueError(f"{len(xyxy)} boxes need as many finite scores, in one row")
        order = np.argsort(-scores, kind="stable")
        if parts is not None:
            parts = np.asarray(parts, np.float64)
            if parts.ndim != 3 or parts.shape[::2] != (len(xyxy), 4):
                raise ValueError(f"parts need the shape ({len(xyxy)}, k, 4), not {parts.shape}")
            parts = parts[order]
        vars(self).update(
            xyxy=xyxy[order],
            scores=scores[order],
            labels=as_labels(labels, len(xyxy))[order],
            parts=parts,
            frame=frame,
            time=time,
            image_size=image_size and tuple(image_size),
        )

    @classmethod
    def concatenate(cls, many: Iterable["Detections"]) -> "Detections":
        """All the detections as one, with the first's frame, time and image size.

        Where some objects have fewer parts than others, the rest of their parts are NaN.
        """
        each = list(many) or [cls()]
        most = max((one.parts.shape[1] for one in each if one.parts is not None), default=None)
        return each[0]._with_rows(
            np.concatenate([one.xyxy for one in each]),
            np.concatenate([one.scores for one in each]),
            np.concatenate([one.labels for one in each]),
            None if most is None else np.concatenate([one._padded_parts(most) for one in each]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int | slice | ArrayLike) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])  # type: ignore[index]
        parts = None if self.parts is None else self.parts[rows]
        return self._with_rows(self.xyxy[rows], self.scores[rows], self.labels[rows], parts)

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detections):
            return NotImplemented
        if self.parts is None or other.parts is None:
            same_parts = self.parts is other.parts
        else:
            same_parts = np.array_equal(self.parts, other.parts, equal_nan=True)
        rest = (name for name in vars(self) if name != "parts")
        return same_parts and all(np.array_equal(vars(self)[n], vars(other)[n]) for n in rest)

    def to_coco(
        self, image_id: int | str, category_ids: Mapping[str, int] | int = 1
    ) -> list[dict[str, Any]]:
        """COCO result records. `category_ids` is one id for all, or an id for each label."""
        labels = self.labels.tolist()
        if not isinstance(category_ids, Mapping):
            category_ids = dict.fromkeys(labels, category_ids)
        if unknown := sorted(set(labels) - set(category_ids)):
            raise ValueError(f"no category id for {unknown}; there are {sorted(category_ids)}")
        rows = zip(labels, to_xywh(self.xyxy).tolist(), self.scores.tolist(), strict=True)
        return [
            {"image_id": image_id, "category_id": category_ids[label], "bbox": box, "score": score}
            for label, box, score in rows
        ]

    def to_supervision(self, class_names: Iterable[str] | None = None) -> Any:
        """A `supervision.Detections`. Class ids index `class_names`, such as `detector.labels`.

        Without them, ids index the sorted labels of these detections alone.
        """
        import supervision

        labels = self.labels.tolist()
        names = sorted(set(labels)) if class_names is None else list(class_names)
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            confidence=self.scores.copy(),
            class_id=np.array([names.index(label) for label in labels], int),
            data={"class_name": self.labels.copy()},
        )

    def __repr__(self) -> str:
        rows = [
            f"  {label} {score} [{', '.join(box)}]" for label, score, *box in self._shown_rows()
        ]
        return "\n".join([self._title(), *rows])

    def _repr_html_(self) -> str:
        header = ("label", "score", "x0", "y0", "x1", "y1")
        return html_table(self._title(), header, self._shown_rows())

    def _title(self) -> str:
        frame = "" if self.frame is None else f" in frame {self.frame}"
        shown = f", the best {_SHOWN_ROWS} shown" if len(self) > _SHOWN_ROWS else ""
        return f"{len(self)} detection{'' if len(self) == 1 else 's'}{frame}{shown}"

    def _shown_rows(self) -> list[list[str]]:
        rows = zip(self.labels, self.scores, self.xyxy[:_SHOWN_ROWS], strict=False)
        return [
            [str(label), f"{score:.3f}", *(f"{edge:.1f}" for edge in box)]
            for label, score, box in rows
        ]

    def _with_rows(
        self, xyxy: Boxes, scores: NDArray[np.float64], labels: Labels, parts: Boxes | None
    ) -> "Detections":
        return Detections(xyxy, scores, labels, parts, self.frame, self.time, self.image_size)

    def _padded_parts(self, count: int) -> Boxes:
        padded = np.full((len(self), count, 4), np.nan)
        if self.parts is not None:
            padded[:, : self.parts.shape[1]] = self.parts
        return padded


def html_table(caption: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """A table for a notebook, in which every cell stays text."""

    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = line("th", header) + "".join(line("td", row) for row in rows)
    # These classes keep MathJax from reading dollar signs as mathematics.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<caption>{html.escape(caption)}</caption>{body}</table>"
