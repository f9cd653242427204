"""A linear model of how a score depends on which parts of a text are kept, as in LIME."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

Mask = tuple[bool, ...]
"""For each part, whether it is kept."""

# Near the whole text, a score that needs many parts still varies. Far from it, one that needs any.
_SHARES_KEPT = (0.4, 0.9)
_KERNEL_WIDTH = 0.75
_TINY = 1e-9


@dataclass(frozen=True)
class Surrogate:
    weights: list[float | None]
    """None for a part whose effect the samples cannot tell from the others'."""
    margins: list[float | None]
    """Half the width of each weight's interval. The intervals hold together, at 95%."""
    r_squared: float | None
    """Of each sample, as predicted from the others. None where too few are left for that."""


def draw_masks(parts: int, one_of: Collection[int], samples: int, seed: int) -> list[Mask]:
    """The whole text first, and no two alike. Each keeps a part of `one_of`, which has several."""
    chance, whole = random.Random(seed), (True,) * parts
    if 2**parts <= 4 * samples:
        every = product((True, False), repeat=parts)
        others = [mask for mask in every if mask != whole and any(mask[n] for n in one_of)]
        return [whole, *chance.sample(others, min(len(others), samples - 1))]
    masks = {whole: None}
    while len(masks) < samples:
        share = chance.uniform(*_SHARES_KEPT)
        mask = tuple(chance.random() < share for _ in range(parts))
        if any(mask[n] for n in one_of):
            masks[mask] = None
    return list(masks)


def fit_surrogate(masks: Sequence[Mask], scores: Sequence[float]) -> Surrogate:
    """By least squares, in which a sample counts for more the more it keeps. The scores vary."""
    import numpy as np
    from scipy.special import stdtrit

    kept, unit = np.array(masks, float), max(scores) - min(scores)
    seen = (np.array(scores) - min(scores)) / unit
    similarity = np.exp(-(((1 - kept.mean(axis=1)) / _KERNEL_WIDTH) ** 2))
    design, root = np.column_stack([np.ones(len(kept)), kept]), np.sqrt(similarity)
    solver = np.linalg.pinv(design * root[:, None], 1e-10) * root
    weights = solver @ seen
    weights[abs(weights) < _TINY] = 0
    is_known = np.isclose(np.einsum("ij,ji->i", solver, design), 1)
    errors, slack = seen - design @ weights, 1 - np.einsum("ij,ji->i", design, solver)

    def of_parts(figures: Sequence[float]) -> list[float | None]:
        return [f * unit if known else None for f, known in zip(figures, is_known, strict=True)][1:]

    if slack.min() < _TINY:  # Some sample alone decides a weight, so nothing checks it.
        return Surrogate(of_parts(weights.tolist()), [None] * kept.shape[1], None)
    held_out = errors / slack
    spread = similarity @ (seen - np.average(seen, weights=similarity)) ** 2
    # The variance is HC2's, since a yes or no is noisier in some samples than in others.
    deviations = np.sqrt(solver**2 @ (errors * held_out))
    margins = deviations * stdtrit(slack.sum(), 1 - 0.025 / kept.shape[1])
    margins[margins < _TINY] = 0
    r_squared = float(1 - similarity @ held_out**2 / spread)
    return Surrogate(of_parts(weights.tolist()), of_parts(margins.tolist()), r_squared)
