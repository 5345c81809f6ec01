"""The motion descriptors of thesis 6.2, a block at a time: slow, plain and in float64."""

import numpy as np

from . import hog as plain


def shifted(plane, dx, dy):
    """The value at an offset from each pixel, with the edges replicated."""
    height, width = plane.shape[:2]
    rows, columns = np.arange(height) + dy, np.arange(width) + dx
    return plane[rows.clip(0, height - 1)][:, columns.clip(0, width - 1)]


def votes(vectors, trust, d):
    x, y = vectors[..., 0], vectors[..., 1]
    return plain.orientation_images(np.hypot(x, y) * trust, np.arctan2(y, x), d.bins, d.signed)


def like_hog(images, d):
    cells = plain.rectangular_cells((d.cell, d.cell), (2, 2), None)
    return np.dstack([plain.pool(image, cells, (d.cell, d.cell)) for image in images])


def mbh(flow, trust, d):
    across = shifted(flow, 1, 0) - shifted(flow, -1, 0)
    down = shifted(flow, 0, 1) - shifted(flow, 0, -1)
    gradients = [np.dstack([across[..., c], down[..., c]]) for c in (0, 1)]
    return like_hog([votes(each, trust, d) for each in gradients], d)


def imhdiff(flow, trust, d):
    steps = [(d.reach, 0), (0, d.reach)]
    changes = [shifted(flow, x, y) - shifted(flow, -x, -y) for x, y in steps]
    return like_hog([votes(each, trust, d) for each in changes], d)


def between_cells(differences):
    """`differences(nine cells of flow, nine of trust)` gives pairs of vectors and their trust."""

    def describe(flow, trust, d):
        def block(row, column):
            def nine(plane):
                corners = [(y * d.cell, x * d.cell) for y, x in np.ndindex(3, 3)]
                rest = plane[row * d.cell :, column * d.cell :]
                return np.array([rest[y : y + d.cell, x : x + d.cell] for y, x in corners])

            pairs = differences(nine(flow), nine(trust))
            return np.concatenate([votes(*pair, d).sum(axis=(0, 1)) for pair in pairs])

        rows, columns = (side // d.cell - 2 for side in trust.shape)
        return np.array([[block(r, c) for c in range(columns)] for r in range(rows)])

    return describe


OPPOSITES = [(3, 5), (1, 7), (0, 8), (2, 6)]
HISTOGRAMS = {
    "MBH": mbh,
    "IMHdiff": imhdiff,
    "IMHcd": between_cells(lambda f, t: [(f[k] - f[4], t[k]) for k in range(9) if k != 4]),
    "IMHmd": between_cells(lambda f, t: zip(f - f.mean(axis=0), t, strict=True)),
    "IMHwd": between_cells(
        lambda f, t: (
            [(f[b] - f[a], t[4]) for a, b in OPPOSITES]
            + [(f[a] - 2 * f[4] + f[b], t[4]) for a, b in OPPOSITES]
        )
    ),
}


def normalise(blocks, d):
    epsilon = d.epsilon * (d.cells * d.cell) ** 2
    if d.norm != "L2-Hys":
        return plain.normalise(blocks, d.norm, epsilon)
    return plain.normalise(np.minimum(plain.normalise(blocks, "L2", epsilon), 0.2), "L2", 0.5)


def from_flow(flow, error, d):
    trust = np.ones(flow.shape[:2]) if error is None else np.exp(-error / d.error_scale)
    return normalise(HISTOGRAMS[type(d).__name__](flow.astype(float), trust, d), d)


def st_diff(first, second, d):
    a, b = (plain.channels(frame, "grey")[0] / 255 for frame in (first, second))
    changes = [np.abs(shifted(b, x - 1, y - 1) - a) for y, x in np.ndindex(3, 3)]
    return normalise(like_hog(changes, d), d)
