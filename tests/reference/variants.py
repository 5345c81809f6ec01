"""The thesis's other descriptors as it writes them down: slow, plain and in float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from reference import hog as r


def votes(image, d):
    length, angle = r.gradients(image, d.colour, d.gamma, d.mask, d.smoothing)
    return r.orientation_images(r.strength(length, d.vote, d.edge), angle, d.bins, d.signed)


def log_polar_cells(d):
    """Each pixel in turn is shared between two rings and two sectors."""
    outer = d.radius * d.expansion ** (d.rings - 1)
    side = 2 * int(np.ceil(outer - 0.5))
    cells = np.zeros((d.rings + 1, d.sectors, side, side))
    for row, column in np.ndindex(side, side):
        x, y = column + 0.5 - side / 2, row + 0.5 - side / 2
        if np.hypot(x, y) > outer:
            continue
        ring, outwards = divmod(
            max(0, np.emath.logn(d.expansion, np.hypot(x, y) / d.radius) + 0.5), 1
        )
        sector, onwards = divmod((np.degrees(np.arctan2(y, x)) + 90) * d.sectors / 360, 1)
        for i, j in np.ndindex(2, 2):
            share = abs(1 - i - outwards) * abs(1 - j - onwards)
            cells[int(ring) + i, (int(sector) + j) % d.sectors, row, column] += share
    centre = cells[0] if d.divided else cells[0].sum(0, keepdims=True)
    return np.concatenate([centre, *cells[1:-1]])


def chog(image, d):
    stride = d.block_stride or (round(2 * d.radius),) * 2
    blocks = r.pool(r.inside(votes(image, d)), log_polar_cells(d), stride)
    return r.normalise(blocks, d.norm, d.epsilon)


def bars(image, d, step):
    """The size and direction of the Hessian's largest eigenvalue over all channels."""
    planes, white = r.channels(image, d.colour, d.gamma)
    planes = np.pad(planes, [(r.MARGIN, r.MARGIN)] * 2 + [(0, 0)], "edge")
    reach = np.ceil(3 * d.bar) - (step - 1) / 2
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / d.bar) ** 2)
    for axis in (0, 1):
        planes = ndimage.correlate1d(planes, kernel / kernel.sum(), axis, origin=1 - step)
    planes = planes[::step, ::step]
    xx, yy = (ndimage.correlate1d(planes, [1, -2, 1], axis) for axis in (1, 0))
    xy = ndimage.correlate(planes, np.outer([-1, 0, 1], [-1, 0, 1])[..., None] / 4)
    hessians = np.stack([xx, xy, xy, yy], -1).reshape(*planes.shape, 2, 2) / step**2
    hessians = r.inside(hessians.repeat(step, 0).repeat(step, 1))[: len(image), : image.shape[1]]
    values, vectors = np.linalg.eigh(hessians)
    sizes = np.abs(values).reshape(*values.shape[:2], -1)
    angles = np.arctan2(vectors[..., 1, :], vectors[..., 0, :]).reshape(sizes.shape)
    angle = np.take_along_axis(angles, sizes.argmax(-1)[..., None], -1)[..., 0]
    return sizes.max(-1) * d.bar**2 / white, angle


def r2hog(image, d, step=1):
    """With a step of 2, each square of 2×2 pixels has the bar at its centre."""
    size, angle = bars(image, d, step)
    bins = (d.bins + 1) // 2 if d.signed else d.bins
    cast = r.orientation_images(r.strength(size, d.vote, d.edge), angle, bins, False)
    stencils = r.rectangular_cells(d.cell, d.block, d.gaussian)
    blocks = r.pool(cast, stencils, d.block_stride or d.cell)
    return np.dstack([r.hog(image, d), r.normalise(blocks, d.norm, d.epsilon)])


def centre_surround(image, d):
    reach = int(np.ceil(2 * d.surround))
    rim = 2 * reach + 2  # Cells of replicated border, enough for two normalisations.
    padded = np.pad(image, [(rim * d.cell[1],) * 2, (rim * d.cell[0],) * 2, (0, 0)], "edge")

    def shares(side, cell):
        offsets = np.arange(side) + 0.5 - (np.arange(side // cell)[:, None] + 0.5) * cell
        near = abs(offsets) < cell / 2 + np.ceil((2.5 * d.centre - 0.5) * cell)
        return np.exp(-0.5 * (offsets / (d.centre * cell)) ** 2) * near

    def around(values):
        energy = values.sum(-1, keepdims=True)
        return 4 * ndimage.gaussian_filter(energy, d.surround, radius=reach, axes=(0, 1))

    def l2(v):
        return v / np.sqrt(around(v**2) + d.epsilon**2)

    down, across = shares(padded.shape[0], d.cell[1]), shares(padded.shape[1], d.cell[0])
    cells = np.einsum("ry,cx,yxb->rcb", down, across, r.inside(votes(padded, d)), optimize=True)
    l1 = cells / (around(cells) + d.epsilon)
    forms = {"L2": l2(cells), "L2-Hys": l2(np.minimum(l2(cells), 0.2)), "L1": l1, "none": cells}
    return (forms | {"L1-sqrt": np.sqrt(l1)})[d.norm][rim:-rim, rim:-rim]


# Light boxes count for, and dark boxes against.
PLAIN = ["-+ -+", "-- ++", "+- -+"]
GENERALISED = [
    *("-.+ -.+ -.+", "--. -.+ .++", "--- ... +++", ".-- +.- ++."),
    *("-+- -+- -+-", "--+ -+- +--", "--- +++ ---", "+-- -+- --+"),
    "+.- ... -.+",
]


def haar(image, d):
    planes, white = r.channels(image, d.colour, d.gamma)
    largest, responses = max(d.sizes), []
    for size in d.sizes:
        start = (largest - size) // 2
        end = largest - size - start
        inner = planes[start : planes.shape[0] - end, start : planes.shape[1] - end]
        patches = sliding_window_view(inner, (size, size), (0, 1))[:: d.step, :: d.step]
        for drawing in GENERALISED if d.generalised else PLAIN:
            boxes = np.array([list(row) for row in drawing.split()])
            pixels = boxes.repeat(size // len(boxes), 0).repeat(size // len(boxes), 1)
            light, dark = (patches[..., pixels == sign].mean(-1) for sign in "+-")
            responses.append(abs(light - dark).max(-1) / white)
    columns, rows = d.block
    blocks = sliding_window_view(np.dstack(responses), (rows, columns), (0, 1))[::rows, ::columns]
    return r.normalise(np.moveaxis(blocks, 2, -1).reshape(*blocks.shape[:2], -1), d.norm, d.epsilon)


def gradient_patches(image, d):
    """Rows × columns × (height × width × dx and dy)."""
    length, angle = map(r.inside, r.gradients(image, d.colour, d.gamma))
    vectors = np.dstack([length * np.cos(angle), length * np.sin(angle)])
    size = (d.cell[1] * d.block[1], d.cell[0] * d.block[0], 2)
    patches = sliding_window_view(vectors, size)[:: d.cell[1], :: d.cell[0]]
    return patches.reshape(*patches.shape[:2], -1)


def pca_sift(image, d):
    projected = gradient_patches(image, d) @ d.basis.reshape(d.components, -1).T
    return r.normalise(projected, "L2", d.epsilon)
