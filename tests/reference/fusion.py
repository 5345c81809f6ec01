"""Mean shift from every hit, as in section 5.2 of the thesis, and greedy suppression."""

import numpy as np


def weights(scores, weight, a, c):
    return {
        "hard": np.maximum(scores - c, 0),
        "soft": np.logaddexp(0, a * (scores - c)) / a,
        "sigmoid": 1 / (1 + np.exp(-a * (scores - c))),
    }[weight]


def mean_shift(xyxy, scores, sigma, weight, a, c, score):
    t = weights(scores, weight, a, c)
    hits = np.array([hit for hit in np.argsort(-scores, kind="stable") if t[hit] > 0])
    t, sizes = t[hits], xyxy[hits, 2:] - xyxy[hits, :2]
    log_scale = np.log(sizes).mean(axis=1)
    points = np.column_stack([xyxy[hits, :2] + sizes / 2, log_scale])
    sigmas = np.column_stack([sizes, np.ones(len(hits))]) * sigma

    modes = points
    for _ in range(500):
        squared = (((modes[:, None] - points) / sigmas) ** 2).sum(axis=2)  # (5.2)
        heights = t * np.exp(-squared / 2) * (squared < 16)
        shares = heights / sigmas.prod(axis=1)  # (5.4)
        before, modes = modes, shares @ (points / sigmas**2) / (shares @ sigmas**-2.0)  # (5.8)
        if np.abs(modes - before).max() < 1e-5:
            break

    kept = []
    for index, mode in enumerate(modes):
        if not (np.linalg.norm((modes[kept] - mode) / sigmas[index], axis=1) < 1).any():
            kept.append(index)
    mass = heights[kept].sum(axis=1)
    shapes = heights[kept] @ (np.log(sizes) - log_scale[:, None]) / mass[:, None]
    half = np.exp(modes[kept, 2:] + shapes) / 2
    boxes = np.hstack([modes[kept, :2] - half, modes[kept, :2] + half])
    reported = mass if score == "mass" else scores[hits[kept]]
    order = np.argsort(-reported, kind="stable")
    return boxes[order], reported[order], hits[kept][order]


def greedy(xyxy, scores, iou, overlap, vote):
    areas = (xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1)
    left = np.argsort(-scores, kind="stable")
    boxes, kept = [], []
    while len(left):
        best, left = left[0], left[1:]
        sides = np.minimum(xyxy[left, 2:], xyxy[best, 2:]) - np.maximum(
            xyxy[left, :2], xyxy[best, :2]
        )
        shared = sides.clip(0).prod(axis=1)
        union = areas[left] + areas[best] - shared
        dropped = np.zeros(len(left), bool)
        if iou is not None:
            dropped |= shared > iou * union
        if overlap is not None:
            dropped |= shared > overlap * np.minimum(areas[left], areas[best])
        box = xyxy[best]
        if vote is not None and scores[best] > 0:
            voters = [best, *left[dropped & (shared >= vote * union)]]
            box = np.average(xyxy[voters], axis=0, weights=scores[voters].clip(0))
        boxes.append(box)
        kept.append(best)
        left = left[~dropped]
    return np.array(boxes), scores[kept], np.array(kept)
