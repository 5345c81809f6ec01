"""Boosted trees over more features and examples than one scikit-learn fit could take.

Each round fits a few trees to a fresh draw of features, and to the examples that the rounds so far
find hardest. That is both many times faster and less prone to overfitting than using them all.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hogscan import records
from hogscan.descriptors import Features
from hogscan.model import Calibration
from hogscan.rescoring import BoostedTrees
from hogscan.rescoring.classifiers import NEVER
from hogscan.training.rescoring.fitting import Shapes

_TREES_A_ROUND = 16
_LEVELS = 32
_REACH = 2.5
"""Features are cut into levels within this many deviations of their mean."""
_SLACK, _MOST_SLACK = 1.5, 5.0
"""Unseen objects stray lower on their way than those that the trees were fitted to."""


@dataclass(frozen=True, kw_only=True)
class Boosting:
    """trees, depth, rate: how many trees, how deep, and how much of each is added.

    columns, rows: the features and examples drawn for each round.
    paired: the share of those features that are differences between two places.
    """

    trees: int = 512
    depth: int = 3
    rate: float = 0.15
    columns: int = 384
    rows: int = 4000
    paired: float = 0.5

    def __post_init__(self) -> None:
        records.whole("trees", self.trees, 1, 10**5)
        records.whole("depth", self.depth, 1, 10)
        records.real("rate", self.rate, 1e-4, 1)
        records.whole("columns", self.columns, 1, 10**5)
        records.whole("rows", self.rows, 100, 10**7)
        records.real("paired", self.paired, 0, 1)

    def draft(self) -> "Boosting":
        """A quicker and rougher setting, good enough to tell hard negatives from easy ones."""
        return replace(self, trees=min(self.trees, 128), rate=max(self.rate, 0.3))

    def fit(
        self, features: Features, positive: NDArray[np.bool_], shapes: Shapes, random: Generator
    ) -> BoostedTrees:
        """Trees whose sum is the log odds of `positive`, were the classes equally common."""
        signs = np.where(positive, 1.0, -1.0)
        sums, rounds = [np.zeros(len(features))], []
        for _ in range(0, self.trees, _TREES_A_ROUND):
            rows, weights = _draw_rows(
                Calibration()(-signs * sums[-1]), positive, self.rows, random
            )
            pairs = _draw_pairs(shapes, self.columns, self.paired, random)
            rounds.append(self._round(features, rows, pairs, positive[rows], weights))
            sums.append(sums[-1] + rounds[-1](features))
        floors = np.full((len(rounds), _TREES_A_ROUND), NEVER)
        floors[:, -1] = np.minimum(np.array(sums[1:])[:, positive].min(axis=1), 0)
        floors[:, -1] -= np.minimum(_SLACK * np.sqrt(np.arange(1, len(rounds) + 1)), _MOST_SLACK)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(trees, name) for trees in rounds])
            for name in ("pairs", "thresholds", "leaves")
        }
        return replace(rounds[0], floors=floors.ravel().astype(np.float32), **joined)

    def _round(
        self,
        features: Features,
        rows: NDArray[np.intp],
        pairs: NDArray[np.intp],
        positive: NDArray[np.bool_],
        weights: NDArray[np.float64],
    ) -> BoostedTrees:
        from sklearn.ensemble import HistGradientBoostingClassifier

        drawn = features.ravel().take(rows[:, None] * features.shape[1] + pairs.T.ravel())
        first, second = np.split(drawn, 2, axis=1)
        values = first - second * (pairs[:, 0] != pairs[:, 1])
        # Given few distinct values, scikit-learn skips its slow search for weighted quantiles.
        step = np.maximum(values.std(axis=0), 1e-6) * (2 * _REACH / _LEVELS)
        low = values.mean(axis=0) - step * (_LEVELS / 2)
        levels = np.floor((values - low) / step).clip(0, _LEVELS - 1)
        booster = HistGradientBoostingClassifier(
            learning_rate=self.rate,
            max_iter=_TREES_A_ROUND,
            max_depth=self.depth,
            max_leaf_nodes=None,
            max_bins=_LEVELS,
            min_samples_leaf=int(np.clip(len(rows) // 100, 1, 20)),
            l2_regularization=len(rows) / 400,
            early_stopping=False,
            random_state=0,
        ).fit(np.asfortranarray(levels, np.float64), positive, weights)
        columns, cuts, leaves = complete_trees(booster, self.depth)
        thresholds = low[columns] + np.ceil(cuts) * step[columns]
        floors = np.full(len(leaves), NEVER, np.float32)
        return BoostedTrees(features.shape[1], pairs[columns], thresholds, leaves, floors)


def complete_trees(booster: Any, depth: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """A fitted booster's columns, thresholds and leaves as heaps. Short branches repeat a leaf."""
    trees = []
    # scikit-learn has no public view of these trees; a test holds ours to its scores.
    for (predictor,) in booster._predictors:
        nodes, heap = predictor.nodes, [0]
        for parent in range(2**depth - 1):
            node = nodes[heap[parent]]
            heap += [heap[parent]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
        trees.append(nodes[heap])
    splits, ends = np.split(np.array(trees), [2**depth - 1], axis=1)
    leaves = ends["value"].copy()
    leaves[0] += booster._baseline_prediction.item()
    return splits["feature_idx"], splits["num_threshold"], leaves


def _draw_rows(
    weights: NDArray[np.float64], positive: NDArray[np.bool_], count: int, random: Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """About `count` rows, the heavier more likely, with weights that make up for those left out."""
    weights = np.maximum(weights, 1e-30) / np.where(positive, positive.sum(), (~positive).sum())
    totals = np.where(positive, weights[positive].sum(), weights[~positive].sum())
    chances = np.minimum(weights / totals * (count / 2), 1)
    rows = np.flatnonzero(random.random(len(weights)) < chances)
    weights = weights[rows] / chances[rows]
    return rows, weights / weights.mean()


def _draw_pairs(shapes: Shapes, count: int, paired: float, random: Generator) -> NDArray[np.intp]:
    """Features, each with itself or with its like in a nearby cell or on the other side."""
    lengths = np.prod(shapes, axis=1)
    # By the root of its length, so that a small map is not drowned by a large one.
    maps = random.choice(len(shapes), count, p=np.sqrt(lengths) / np.sqrt(lengths).sum())
    shape = np.array(shapes)[maps]
    first = random.integers(shape)
    second = first + np.round(random.normal(0, (1.5, 1.5, 0), (count, 3))).astype(int)
    second[:, 1] = np.where(random.random(count) < 0.2, shape[:, 1] - 1 - first[:, 1], second[:, 1])
    second = np.where(random.random((count, 1)) < paired, second.clip(0, shape - 1), first)
    y, x, feature = np.stack([first, second]).transpose(2, 0, 1)
    places = (np.cumsum(lengths) - lengths)[maps] + (y * shape[:, 1] + x) * shape[:, 2] + feature
    return np.asarray(places.T[np.argsort(places[0], kind="stable")], np.intp)
