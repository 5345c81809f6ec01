"""The linear SVM that combines the parts (7.2)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hogscan.descriptors import Features
from hogscan.errors import DatasetError
from hogscan.rescoring import LinearScore
from hogscan.rescoring.parts import (
    ACC,
    FVACC,
    SHC,
    VSN,
    ClusterSHC,
    PartFusion,
    RescoreParts,
    Responses,
)
from hogscan.training.job import Job
from hogscan.training.parts.candidates import Candidates
from hogscan.training.parts.detectors import Learned
from hogscan.training.student import Student

FUSIONS = ("ACC", "FVACC", "DSHC", "SSHC", "cluster-SSHC", "VSN")

_CLUSTERS = 10
_COST = 0.3


def fusion_named(name: str, learned: Learned, images: Sequence[Candidates], job: Job) -> PartFusion:
    """One of `FUSIONS`, with whatever it must know about the parts."""
    if name == "cluster-SSHC":
        return ClusterSHC(tuple(_centroids(each, job) for each in learned.appearances))
    if name == "VSN":
        return VSN(_priors(learned, images))
    return {"ACC": ACC(), "FVACC": FVACC(), "DSHC": SHC(None), "SSHC": SHC(3)}[name]


def fit_stages(
    fusion: PartFusion,
    roots: Sequence[bool],
    learned: Learned,
    images: Sequence[Candidates],
    label: str,
    job: Job,
) -> Iterator[RescoreParts]:
    """A stage for each of `roots`. Where that is true, the earlier score is one more feature."""

    def rows_of(index: int) -> Features:
        image = images[index]
        scene, hits = image.scene(learned.parts), ~np.isnan(image.scores)
        pairs = zip(learned.parts, learned.responses[index], strict=True)
        rows = fusion([Responses(part, scene, image.boxes[hits], of[hits]) for part, of in pairs])
        return np.column_stack([rows, image.scores[hits].astype(np.float32)])

    student = Student(fusion.length(learned.parts) + 1, job.memory // 2)
    pool = student.pool
    for index, rows in enumerate(job.map(f"{label}: fusing parts", rows_of, range(len(images)))):
        scores = images[index].scores
        scores, positive = scores[~np.isnan(scores)], images[index].positive[~np.isnan(scores)]
        pool.add(rows[positive], True, index)
        pool.add(rows[~positive], False, index, scores[~positive])
    if len(set(pool.positive)) < 2:
        raise DatasetError(f"parts need both right and wrong hits for {label!r}; add more images")
    earlier = pool.features[:, -1].copy()
    for root in roots:
        pool.features[:, -1] = earlier * root
        student.begin(_COST)
        weights, bias = student.plane
        yield RescoreParts(
            parts=tuple(learned.parts),
            fusion=fusion,
            classifier=LinearScore(weights[:-1], bias),
            carry=max(float(weights[-1]), 0) * root,
        )


def _centroids(appearances: Features, job: Job) -> NDArray[np.float16]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    some = np.unique(appearances, axis=0)
    seed = int(job.random("clusters").integers(2**31))
    # OpenMP's sums would depend on the number of threads.
    with threadpool_limits(1):
        means = KMeans(min(_CLUSTERS, len(some)), max_iter=30, random_state=seed).fit(some)
    return np.asarray(means.cluster_centers_, np.float16)


def _priors(learned: Learned, images: Sequence[Candidates]) -> tuple[NDArray[np.float32], ...]:
    """How often each place is a part's best, in the objects' own boxes."""
    exact = np.concatenate([np.isnan(image.scores) for image in images])
    priors = []
    for part, scores in zip(learned.parts, zip(*learned.responses, strict=True), strict=True):
        counts = np.bincount(np.vstack(scores)[exact].argmax(axis=1), None, math.prod(part.grid))
        priors.append((counts / counts.sum()).astype(np.float32).reshape(part.grid[::-1]))
    return tuple(priors)
