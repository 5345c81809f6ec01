"""What training gives back: a detector, and an account of how good it is."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from hogscan.descriptors import Descriptor
from hogscan.detector import Detector
from hogscan.evaluation import Report
from hogscan.model import Model
from hogscan.records import fields
from hogscan.training.extent import WHOLE
from hogscan.training.survey import OddBox

_SHOWN_BOXES = 5


@dataclass(frozen=True, repr=False)
class Outcome:
    """How training went for one label."""

    model: Model
    objects: int
    """How many boxes were fit for use."""
    report: Report
    """The results on held-out images, at the model's threshold."""
    held_out: bool
    """False where there were too few images to hold any out, so that `report` flatters."""
    odd_boxes: tuple[OddBox, ...] = ()
    search: tuple[tuple[Descriptor, float], ...] = ()
    """Each descriptor that a search tried, with its held-out average precision."""
    crop_share: tuple[float, float] | None = None
    """The share of each crop's width and height that was judged to be the object."""

    def __repr__(self) -> str:
        model = self.model
        windows = ", ".join("{}×{}".format(*each.window) for each in model.components)
        smallest = model.first_scale * min(each.height for each in model.components)
        objects = f"{self.objects:,} object{'' if self.objects == 1 else 's'}"
        lines = [
            f"{model.label!r}: {objects}; {_named(model.descriptor)} in windows "
            f"of {windows}; finds objects from {smallest:.0f} px tall",
            *(f"  AP {score:.1%} with {_named(each)}" for each, score in self.search),
        ]
        if self.crop_share:
            share = "{:.0%} of each crop's width and {:.0%} of its height".format(*self.crop_share)
            share = "each whole crop" if self.crop_share == WHOLE else share
            lines.append(f"No margin was given. The object was taken to fill {share}.")
        if self.odd_boxes:
            lines.append(describe_odd(self.odd_boxes))
        where = "Held out" if self.held_out else "Too few images to hold any out. Trained on"
        return "\n".join([*lines, f"{where}: {self.report!r}"])


class TrainedDetector(Detector):
    """A detector that remembers, until it is saved or pickled, how its training went."""

    def __init__(self, *models: Model, outcomes: tuple[Outcome, ...] = ()) -> None:
        super().__init__(*models)
        self.outcomes = {outcome.model.label: outcome for outcome in outcomes}

    def summary(self) -> str:
        return "\n\n".join(map(repr, self.outcomes.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Detector, self.models


def describe_odd(boxes: tuple[OddBox, ...]) -> str:
    lines = [f"{len(boxes):,} odd {'box was' if len(boxes) == 1 else 'boxes were'} left out:"]
    lines += map(str, boxes[:_SHOWN_BOXES])
    rest = Counter(box.reason for box in boxes[_SHOWN_BOXES:])
    lines += [f"and {count:,} more, each of which {why}" for why, count in rest.most_common(4)]
    return "\n  ".join(lines)


def _named(descriptor: Descriptor) -> str:
    """Like its `repr`, without the settings that have their defaults."""
    try:
        usual = fields(type(descriptor)())
    except TypeError:
        return type(descriptor).__name__
    changed = (f"{k}={v!r}" for k, v in fields(descriptor).items() if repr(v) != repr(usual[k]))
    return f"{type(descriptor).__name__}({', '.join(changed)})"
