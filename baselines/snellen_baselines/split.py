"""Holding out validation images."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from snellen_evaluator.errors import InputError


def hold_out(
    strata: Mapping[str, float], ties: Iterable[tuple[str, Hashable]], share: float, seed: int
) -> set[str]:
    """About `share` of the images, spread evenly over the strata.

    Images tied to one thing, such as a patient, stay on one side.
    """
    linked = DisjointSet(sorted(strata))
    first: dict[Hashable, str] = {}
    for image, thing in ties:
        linked.merge(image, first.setdefault(thing, image))
    groups = sorted(sorted(group) for group in linked.subsets())
    if len(groups) < 2:
        raise InputError("Training needs photos of at least two patients: one is for validation.")
    shuffled = [groups[i] for i in np.random.default_rng(seed).permutation(len(groups))]
    shuffled.sort(key=lambda group: max(strata[image] for image in group))
    wanted = min(max(1, round(share * len(groups))), len(groups) - 1)
    picks = ((np.arange(wanted) + 0.5) * len(groups) / wanted).astype(int)
    return {image for pick in picks for image in shuffled[pick]}
