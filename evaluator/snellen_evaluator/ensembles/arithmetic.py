"""Votes and averages. Arrays have a row for each member, in any order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.files.masks import Mask
from snellen_evaluator.resampling import Floats, Indices, ratio

Labels = NDArray[np.int64]
# Mean probabilities that differ only by rounding error are a tie.
_DECIMALS = 12


def mean(values: Floats, weights: Floats) -> Floats:
    # Sorted, since a sum's last digit depends on the order of its terms.
    total = np.sort(values.T * weights).sum(axis=-1).T / np.sort(weights).sum()
    # Rounding error must not take a probability past 1.
    within: Floats = total.clip(values.min(axis=0), values.max(axis=0))
    return within + 0.0


def most_backed(support: Floats) -> Indices:
    """The column with the most support in each row; of equals, the last."""
    last: Indices = support.shape[1] - 1 - support.round(_DECIMALS)[:, ::-1].argmax(axis=1)
    return last


def vote(labels: Labels, scale: Labels, probabilities: Floats | None) -> Labels:
    """A tie goes to the highest of the mean `probabilities`, and then to the higher label."""
    votes = (labels[..., None] == scale).sum(axis=0)
    leading = votes == votes.max(axis=1, keepdims=True)
    return scale[most_backed(np.where(leading, 0 if probabilities is None else probabilities, -1))]


def upper_median(labels: Labels) -> Labels:
    middle: Labels = np.sort(labels, axis=0)[len(labels) // 2]
    return middle


def marked_by(members: Sequence[Sequence[Mask]], least: int) -> tuple[Mask, ...]:
    """The pixels that at least so many members mark. One case is unpacked at a time."""

    return tuple(Mask.of(_votes(masks) >= least) for masks in zip(*members, strict=True))


def marked_without_each(members: Sequence[Sequence[Mask]], least: int) -> list[tuple[Mask, ...]]:
    """As `marked_by` with each member left out in turn, for the price of one count."""

    def combined(masks: Sequence[Mask]) -> list[Mask]:
        votes = _votes(masks)
        return [Mask.of(votes - mask.pixels().view(np.uint8) >= least) for mask in masks]

    return list(zip(*map(combined, zip(*members, strict=True)), strict=True))


def _votes(masks: Sequence[Mask]) -> NDArray[np.unsignedinteger]:
    votes = np.zeros(masks[0].size, np.min_scalar_type(len(masks)))
    for mask in masks:
        votes += mask.pixels().view(np.uint8)
    return votes


def share_equal(labels: Labels) -> Floats:
    return np.array([(labels == own).mean(axis=1) for own in labels])


def mean_distance(values: Floats) -> Floats:
    return np.array([np.abs(values - own).mean(axis=1) for own in values])


def mean_dice(members: Sequence[Sequence[Mask]]) -> Floats:
    """Over the cases. Two empty masks agree."""
    total = np.zeros((len(members), len(members)))
    for masks in zip(*members, strict=True):
        bits = np.array([np.packbits(mask.pixels()) for mask in masks])
        bits = bits[:, bits.any(axis=0)]
        shared = np.array([np.bitwise_count(bits & own).sum(axis=1) for own in bits], np.float64)
        total += np.nan_to_num(
            ratio(2 * shared, shared.diagonal() + shared.diagonal()[:, None]), nan=1
        )
    return total / len(members[0])
