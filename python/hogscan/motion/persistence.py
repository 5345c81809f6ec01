"""Support from the frame before: what was there a moment ago is probably there still."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan.boxes import Boxes, covered, iou
from hogscan.descriptors import Descriptor
from hogscan.model import Hits, Scene, SecondStage
from hogscan.motion.frames import GREY, FramePair

_SAME = 0.5
"""The least IoU at which two boxes, once moved by the flow, are of one object."""
_INERTIA = 0.8
"""The earlier shift's share of the one to coast by. Flow is wrong just as an object is covered."""
_HIDDEN = 0.5
_INSIDE = 0.8
_MOST_FOLLOWED = 1000


class _Tracks(NamedTuple):
    hits: Hits
    shifts: Boxes
    continued: NDArray[np.bool_]
    """Whether each has been seen in two frames running, which shows that its shift is right."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Persistence(SecondStage):
    """Blends each fused hit with the one that it continues, and keeps lost ones a little longer.

    memory: the earlier score's share of the new one. reach: the most by which it may differ.
    newcomer: what a hit that continues none loses.
    steadiness: the earlier box's share of the new one.
    kept: a lost hit coasts on while its score is at least the first of these, and counts as at
        most the second. At each frame it loses `fade`, or only `hidden_fade` while a hit that
        scores more than that second limit stands in front of it.
    """

    uses_motion = True

    memory: float = 0.5
    reach: float = 3.0
    newcomer: float = 0.5
    steadiness: float = 0.3
    kept: tuple[float, float] = (0.0, 2.0)
    fade: float = 1.0
    hidden_fade: float = 1.0

    def __post_init__(self) -> None:
        self._settle(
            memory=records.real("memory", self.memory, 0, 0.99),
            reach=records.real("reach", self.reach, 0, 1e9),
            newcomer=records.real("newcomer", self.newcomer, 0, 1e9),
            steadiness=records.real("steadiness", self.steadiness, 0, 0.9),
            kept=tuple(records.array("kept", self.kept, np.float64, (2,)).tolist()),
            fade=records.real("fade", self.fade, 1e-9, 1e9),
            hidden_fade=records.real("hidden_fade", self.hidden_fade, 1e-9, 1e9),
        )
        if self.kept[1] - self.kept[0] > 100 * min(self.fade, self.hidden_fade):
            raise ValueError("a lost hit must fade within 100 frames")

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return (GREY,)

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        pair, earlier = FramePair.of(scene), scene.previous_notes.get(self)
        if pair is None or earlier is None:
            tracks = _Tracks(hits, np.zeros_like(hits.xyxy), np.zeros(len(hits), bool))
        else:
            tracks = self._follow(hits, pair.shifts(hits.xyxy), earlier, scene)
        best = np.argsort(-tracks.hits.scores, kind="stable")[:_MOST_FOLLOWED]
        scene.notes[self] = _Tracks(tracks.hits[best], tracks.shifts[best], tracks.continued[best])
        return tracks.hits

    def _follow(self, hits: Hits, shifts: Boxes, earlier: _Tracks, scene: Scene) -> _Tracks:
        old, (ours, theirs) = earlier.hits, _pairs(hits.xyxy + shifts, earlier.hits.xyxy)
        boxes, scores = hits.xyxy.copy(), hits.scores - self.newcomer
        lead = (old.scores[theirs] - hits.scores[ours]).clip(-self.reach, self.reach)
        scores[ours] = hits.scores[ours] + self.memory * lead
        boxes[ours] += self.steadiness * (old.xyxy[theirs] - shifts[ours] - boxes[ours])
        continued = np.zeros(len(hits), bool)
        continued[ours] = True
        inertia = _INERTIA * earlier.continued[theirs, None]
        shifts[ours] += inertia * (earlier.shifts[theirs] - shifts[ours])

        coasting = old.xyxy - earlier.shifts
        lost = earlier.continued & (old.scores >= self.kept[0]) & (hits.parts is None)
        lost &= covered(coasting, np.array([[0.0, 0.0, *scene.size]]))[:, 0] >= _INSIDE
        lost[theirs] = False
        hidden = covered(coasting[lost], boxes[scores > self.kept[1]]).max(axis=1, initial=0)
        fades = np.where(hidden > _HIDDEN, self.hidden_fade, self.fade)
        hits = replace(
            hits,
            xyxy=np.vstack([boxes, coasting[lost]]),
            scores=np.r_[scores, np.minimum(old.scores[lost], self.kept[1]) - fades],
            components=np.r_[hits.components, old.components[lost]],
        )
        return _Tracks(
            hits, np.vstack([shifts, earlier.shifts[lost]]), np.r_[continued, lost[lost]]
        )


def _pairs(ours: Boxes, theirs: Boxes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The boxes that are each other's best match."""
    overlaps = iou(ours, theirs)
    if not overlaps.size:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    best = overlaps.argmax(axis=1)
    mutual = overlaps.argmax(axis=0)[best] == np.arange(len(ours))
    rows = np.flatnonzero(mutual & (overlaps.max(axis=1) >= _SAME))
    return rows, best[rows]
