"""The unregularised flow of Fig. 6.5, and the fitting error of 6.4, on H×W×C arrays of 0 to 255."""

import numpy as np

STEP = 1.3
DAMPING = 200
TOP_PASSES = 4


def sample(image, x, y):
    """Bilinear, with the edge repeated."""
    height, width = image.shape[:2]
    x, y = np.clip(x, 0, width - 1), np.clip(y, 0, height - 1)
    left, top = x.astype(int), y.astype(int)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down = (x - left)[..., None], (y - top)[..., None]
    upper = image[top, left] * (1 - across) + image[top, right] * across
    lower = image[bottom, left] * (1 - across) + image[bottom, right] * across
    return upper * (1 - down) + lower * down


def resize(image, height, width):
    y, x = np.mgrid[:height, :width] + 0.5
    return sample(image, x * image.shape[1] / width - 0.5, y * image.shape[0] / height - 0.5)


def window_sum(values):
    height, width = values.shape[:2]
    padded = np.pad(values, [(2, 2), (2, 2)] + [(0, 0)] * (values.ndim - 2))
    return sum(padded[y : y + height, x : x + width] for y in range(5) for x in range(5))


def targets(flow):
    y, x = np.indices(flow.shape[:2])
    return x + flow[..., 0], y + flow[..., 1]


def refine(first, second, prior):
    height, width, channels = first.shape
    x, y = targets(prior)
    beyond = np.max([-x, x - (width - 1), -y, y - (height - 1)], axis=0)
    weight = np.clip(1 - beyond, 0, 1) ** 2
    padded = np.pad(first, [(1, 1), (1, 1), (0, 0)], "edge")
    steps = [padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]]
    gradient = np.stack(steps, axis=-1) / 2
    side = np.einsum("yxci,yxi->yxc", gradient, prior) - (sample(second, x, y) - first)
    damping = DAMPING * channels
    matrix = window_sum(np.einsum("yx,yxci,yxcj->yxij", weight, gradient, gradient))
    vector = window_sum(np.einsum("yx,yxci,yxc->yxi", weight, gradient, side)) + damping * prior
    return np.linalg.solve(matrix + damping * np.eye(2), vector[..., None])[..., 0]


def optical_flow(first, second):
    shape = np.array(first.shape[:2])
    pyramid = [(first.astype(float), second.astype(float))]
    while min(size := (shape / STEP ** len(pyramid) + 0.5).astype(int)) >= 16:
        pyramid.append([resize(image, *size) for image in pyramid[-1]])
    flow = np.zeros((1, 1, 2))
    for first, second in [pyramid[-1]] * (TOP_PASSES - 1) + pyramid[::-1]:
        height, width = first.shape[:2]
        gain = width / flow.shape[1], height / flow.shape[0]
        flow = refine(first, second, resize(flow, height, width) * gain)
    return flow


def fitting_error(first, second, flow):
    squares = ((sample(second.astype(float), *targets(flow)) - first) ** 2).mean(axis=2)
    return np.sqrt(window_sum(squares) / window_sum(np.ones_like(squares))) / 255
