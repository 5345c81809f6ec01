"""`PartsTrainer`, which `train(rescore="parts")` uses."""

from collections.abc import Sequence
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
from hogscan.training.parts.fusing import FUSIONS, fit_stages, fusion_named
from hogscan.training.rescoring import RescoreTrainer

_MOST_POSITIVES = 12_000
_TWINS = 0.75


@dataclass(frozen=True, kw_only=True)
class PartsTrainer:
    """Adds stages to a model that shortlist its hits, refine their boxes, and judge their parts.

    fusion: one of `FUSIONS`.
    root: fuse the first stage's score with the parts. The thesis does not.
    regress: refine the boxes first, which the thesis does not do either.
    parts: blank parts to learn. By default the nominal ones, and any that the samples box.
    rounds: how often the examples are realigned to their best response.
    cost: the C of the parts' SVMs, relative to the default.
    mirror: learn from mirror images too.
    """

    fusion: str = "SSHC"
    root: bool = True
    regress: bool = True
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
        records.flag("regress", self.regress)
        records.flag("mirror", self.mirror)
        records.real("cost", self.cost, 1e-6, 1e6)
        records.member("shortlist", self.shortlist, Shortlist)
        if self.parts is not None:
            records.members("parts", self.parts, Part, 1, MAX_PARTS)

    def __call__(
        self, model: Model, training: Sequence[Sample], held_out: Sequence[Sample], job: Job
    ) -> Model:
        return self.variants(model, training, [self.fusion], [self.root], job)[
            self.fusion, self.root
        ]

    def variants(
        self,
        model: Model,
        training: Sequence[Sample],
        fusions: Sequence[str] = FUSIONS,
        roots: Sequence[bool] = (True, False),
        job: Job = Job(),
    ) -> dict[tuple[str, bool], Model]:
        """A model for each `fusion` and `root`, all with the same part detectors."""
        fusions = [records.choice("fusion", name, FUSIONS) for name in fusions]
        blanks, label = self.parts or _parts_for(model, training), model.label
        if not any(len(sample.objects(label)) for sample in training):
            raise DatasetError(f"there are no objects labelled {label!r} to learn from")
        if self.regress:
            model = self._refined(model, training, job)
        # Half of the memory is for examples of 4 bytes a feature, and a third of that for these.
        most = min(job.memory // (24 * detectors.row_length(blanks)), _MOST_POSITIVES)
        grey = survey.grey_share(training, label)
        images = candidates.gather(
            model, blanks, training, job, most_positives=most, mirror=self.mirror, grey=grey
        )
        if len({bool(kind) for image in images for kind in image.positive}) < 2:
            raise DatasetError(f"parts need both objects and false alarms of {label!r}; add images")
        learned = detectors.learn_parts(blanks, images, label, self.rounds, self.cost, job)
        # Refined boxes gather on their object, and few of those twins need a closer look.
        shortlist = replace(self.shortlist, iou=_TWINS) if self.regress else self.shortlist
        models = {}
        for name in fusions:
            fusion = fusion_named(name, learned, images, job)
            stages = fit_stages(fusion, roots, learned, images, label, job)
            for root, stage in zip(roots, stages, strict=True):
                models[name, root] = replace(model, stages=(*model.stages, shortlist, stage))
        return models

    def _refined(self, model: Model, training: Sequence[Sample], job: Job) -> Model:
        refiner = RescoreTrainer(methods=(), carry=1, views=(1.0,), colour=False, grey=0)
        refiner = replace(refiner, shortlist=self.shortlist, mirror=self.mirror)
        return refiner(model, training, (), job)


def _parts_for(model: Model, samples: Sequence[Sample]) -> tuple[Part, ...]:
    """A boxed part takes the place of a nominal one of its name."""
    parts = layout.nominal_parts(model) + layout.boxed_parts(model, samples)
    return tuple({part.name: part for part in parts}.values())
