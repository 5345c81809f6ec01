"""R-HOG and FHOG as their authors write them down: slow, plain and in float64."""

import numpy as np
from scipy import ndimage

MARGIN = 40

# Correlation kernels for x, centred, and scaled to agree on a ramp.
MASKS = {
    "centred": [[-1, 0, 1]],
    "uncentred": [[0, -2, 2]],
    "cubic": np.array([[1, -8, 0, 8, -1]]) / 6,
    "diagonal": [[0, 0, 0], [0, -1, 1], [0, -1, 1]],
    "sobel": np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4,
}


def to_lab(rgb):
    """CIE L*a*b* of sRGB, with the white point of its own matrix so that grey has no colour."""
    matrix = np.array(
        [
            [0.4124564, 0.3575761, 0.1804375],
            [0.2126729, 0.7151522, 0.0721750],
            [0.0193339, 0.1191920, 0.9503041],
        ]
    )
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ matrix.T / matrix.sum(axis=1)
    x, y, z = np.moveaxis(
        np.where(xyz > 216 / 24389, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29), -1, 0
    )
    return np.dstack([116 * y - 16, 500 * (x - y), 200 * (y - z)]).round(9)


def channels(image, colour="rgb", gamma="none"):
    """H×W×C planes, and the value of white in them."""
    image = np.atleast_3d(image)[..., :3]
    full = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
    planes, white = image.astype(float) * 255 / full, 255.0
    if colour == "grey" and planes.shape[2] == 3:
        planes = (planes @ [0.299, 0.587, 0.114])[..., None]
    if colour == "lab":
        lab = to_lab(np.broadcast_to(planes, (*planes.shape[:2], 3)) / 255)
        planes, white = lab[..., : planes.shape[2]], 100.0
    compress = {"none": lambda v: v, "sqrt": np.sqrt, "log": np.log1p}[gamma]
    return np.sign(planes) * compress(np.abs(planes)), compress(white)


def gradients(image, colour="rgb", gamma="none", mask="centred", smoothing=0.0):
    """The strongest channel's length and angle, for the image and MARGIN pixels around it."""
    planes, white = channels(image, colour, gamma)
    planes = np.pad(planes, [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)], "edge")
    if smoothing:
        radius = int(np.ceil(3 * smoothing))
        planes = ndimage.gaussian_filter(planes, smoothing, radius=radius, axes=(0, 1))
    kernel = np.array(MASKS[mask], float)
    dx, dy = (ndimage.correlate(planes, k[..., None]).round(9) for k in (kernel, kernel.T))
    strongest = (dx**2 + dy**2).round(7).argmax(axis=2)[..., None]
    dx, dy = (np.take_along_axis(d, strongest, 2)[..., 0] for d in (dx, dy))
    return np.hypot(dx, dy) / white, np.arctan2(dy, dx)


def strength(length, vote, edge):
    return {
        "magnitude": length,
        "square": length**2,
        "sqrt": np.sqrt(length),
        "clipped": np.minimum(length, edge),
        "binary": (length >= edge) * 1.0,
    }[vote]


def orientation_images(weight, angle, bins, signed, centre=0.5):
    """H×W×bins: each pixel's weight shared between the two nearest bins (appendix D)."""
    position = angle / (2 * np.pi if signed else np.pi) * bins - centre
    lower = np.floor(position).astype(int)
    share = (position - lower)[..., None]
    one_hot = np.eye(bins)
    votes = one_hot[lower % bins] * (1 - share) + one_hot[(lower + 1) % bins] * share
    return votes * weight[..., None]


def normalise(blocks, norm, epsilon):
    def l2(v):
        return v / np.sqrt((v**2).sum(-1, keepdims=True) + epsilon**2)

    l1 = blocks / (np.abs(blocks).sum(-1, keepdims=True) + epsilon)
    return {
        "L2": lambda: l2(blocks),
        "L2-Hys": lambda: l2(np.minimum(l2(blocks), 0.2)),
        "L1": lambda: l1,
        "L1-sqrt": lambda: np.sqrt(l1),
        "none": lambda: blocks,
    }[norm]()


def pool(votes, stencils, stride):
    """Rows × columns × (cells × bins), for cells given as weights over a block's pixels."""
    patches = np.lib.stride_tricks.sliding_window_view(votes, stencils.shape[1:], (0, 1))
    pooled = np.einsum("rcbyx,kyx->rckb", patches[:: stride[1], :: stride[0]], stencils)
    return pooled.reshape(*pooled.shape[:2], -1)


def rectangular_cells(cell, block, gaussian):
    width, height = cell[0] * block[0], cell[1] * block[1]
    y, x = np.mgrid[:height, :width] + 0.5
    window = 1.0
    if gaussian is not None:
        window = np.exp(-((x / width - 0.5) ** 2 + (y / height - 0.5) ** 2) / (2 * gaussian**2))
    return np.array(
        [
            np.maximum(1 - abs(x / cell[0] - column - 0.5), 0)
            * np.maximum(1 - abs(y / cell[1] - row - 0.5), 0)
            * window
            for row in range(block[1])
            for column in range(block[0])
        ]
    )


def inside(plane):
    return plane[MARGIN:-MARGIN, MARGIN:-MARGIN]


def hog(image, d):
    """The R-HOG that the settings of descriptor `d` define."""
    length, angle = map(inside, gradients(image, d.colour, d.gamma, d.mask, d.smoothing))
    votes = orientation_images(strength(length, d.vote, d.edge), angle, d.bins, d.signed)
    stencils = rectangular_cells(d.cell, d.block, d.gaussian)
    return normalise(pool(votes, stencils, d.block_stride or d.cell), d.norm, d.epsilon)


def fhog(image, d):
    (width, height), bins = d.cell, 2 * d.bins
    length, angle = gradients(image, d.colour, d.gamma)
    if not d.interpolate:
        angle = np.floor(angle * bins / (2 * np.pi) + 0.5001) * 2 * np.pi / bins
    votes = orientation_images(length, angle, bins, True, centre=0)

    def shares(side, cell):
        centres = (np.arange(-1, side // cell + 1) + 0.5) * cell
        pixels = np.arange(-MARGIN, side + MARGIN) + 0.5
        return np.maximum(1 - abs(pixels - centres[:, None]) / cell, 0)

    down, across = shares(image.shape[0], height), shares(image.shape[1], width)
    cells = np.einsum("ry,cx,yxb->rcb", down, across, votes, optimize=True)
    unsigned = cells[..., : d.bins] + cells[..., d.bins :]
    energy = (unsigned**2).sum(-1)
    blocks = energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:]
    around = np.array([blocks[:-1, :-1], blocks[:-1, 1:], blocks[1:, :-1], blocks[1:, 1:]])
    norms = np.sqrt(around + d.epsilon**2)
    signed, unsigned = (
        np.minimum(h[1:-1, 1:-1] / norms[..., None], 0.2) for h in (cells, unsigned)
    )
    textures = np.moveaxis(signed.sum(-1), 0, -1) / np.sqrt(bins)
    return np.concatenate([signed.sum(0) / 2, unsigned.sum(0) / 2, textures], axis=-1)
