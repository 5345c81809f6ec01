"""`PartsTrainer`, which `train(rescore="parts")` uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hogscan import records
from hogscan.datasets import Sample
from hogscan.errors import DatasetError
from hogscan.model import Model
from hogscan.rescoring import Shortlist
from hogscan.rescoring.parts import Part
from hogscan.rescoring.parts.fusions import MAX_PARTS
from hogscan.training import survey
from hogscan.training.job import Job
from hogscan.training.parts import candidates, detectors, layout
from hogscan.training.parts.fusing import FUSIONS, fit_stage, fusion_named

_MOST_POSITIVES = 12_000


@dataclass(frozen=True, kw_only=True)
class PartsTrainer:
    """Adds a shortlist and a stage of part detectors to a model.

    fusion: one of `FUSIONS`.
    root: fuse the first stage's score with the parts. The thesis does not.
    parts: blank parts to learn. By default the nominal ones, and any that the samples box.
    rounds: how often the examples are realigned to their best response.
    cost: the C of the parts' SVMs, relative to the default.
    mirror: learn from mirror images too.
    """

    fusion: str = "SSHC"
    root: bool = True
    parts: tuple[Part, ...] | None = None
    rounds: int = 2
    cost: float = 1.0
    mirror: bool = True
    shortlist: Shortlist = Shortlist()

    def __post_init__(self) -> None:
        vars(self).update(
            fusion=records.choice("fusion", self.fusion, FUSIONS),
            rounds=records.whole("rounds", self.rounds, 0, 100),
        )
        records.flag("root", self.root)
        records.flag("mirror", self.mirror)
        records.real("cost", self.cost, 1e-6, 1e6)
        records.member("shortlist", self.shortlist, Shortlist)
        if self.parts is not None:
            records.members("parts", self.parts, Part, 1, MAX_PARTS)

    def __call__(
        self, model: Model, training: Sequence[Sample], held_out: Sequence[Sample], job: Job
    ) -> Model:
        return self.variants(model, training, [(self.fusion, self.root)], job)[0]

    def variants(
        self,
        model: Model,
        training: Sequence[Sample],
        choices: Iterable[tuple[str, bool]],
        job: Job = Job(),
    ) -> list[Model]:
        """A model for each choice of `fusion` and `root`. They share their part detectors."""
        choices = [(records.choice("fusion", name, FUSIONS), root) for name, root in choices]
        blanks, label = self.parts or _parts_for(model, training), model.label
        # Half of the memory is for examples of 4 bytes a feature, and a third of that for these.
        most = min(job.memory // (24 * detectors.row_length(blanks)), _MOST_POSITIVES)
        grey = survey.grey_share(training, label)
        images = candidates.gather(
            model, blanks, training, job, most_positives=most, mirror=self.mirror, grey=grey
        )
        if len({bool(kind) for image in images for kind in image.positive}) < 2:
            raise DatasetError(f"parts need both objects and false alarms of {label!r}; add images")
        learned = detectors.learn_parts(blanks, images, label, self.rounds, 0.3 * self.cost, job)
        stages = [
            fit_stage(fusion_named(name, learned, images, job), learned, images, root, label, job)
            for name, root in choices
        ]
        return [replace(model, stages=(*model.stages, self.shortlist, stage)) for stage in stages]


def _parts_for(model: Model, samples: Sequence[Sample]) -> tuple[Part, ...]:
    """A boxed part takes the place of a nominal one of its name."""
    parts = layout.nominal_parts(model) + layout.boxed_parts(model, samples)
    return tuple({part.name: part for part in parts}.values())
