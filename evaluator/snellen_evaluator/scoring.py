"""From an entry's per-case statistics to its metrics, each with a 95% interval."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from snellen_evaluator.errors import some
from snellen_evaluator.kinds.rules import FEW_CASES, CaseStats, Rules
from snellen_evaluator.resampling import Floats, Resamples, Weights

# With a larger share of undefined resamples, the interval is undefined.
MAX_UNDEFINED = 0.05


class Record(BaseModel):
    """A result that can be stored as JSON. An undefined number in it is None."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Estimate(Record):
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Estimate]
    # The ranking score in each resample; NaN where it is undefined.
    draws: Floats
    notes: tuple[str, ...]

    @property
    def contender(self) -> tuple[float | None, Floats]:
        return self.metrics["score"].value, self.draws


def score(
    rules: Rules[Any],
    stats: CaseStats,
    resamples: Resamples,
    *,
    keys: Collection[str] | None = None,
) -> Scores:
    """The score and every metric, or only `keys` beside the score."""
    samples = sample(rules, stats, resamples.weights, keys)
    metrics = summarise(samples)
    notes = rules.cautions(stats)
    if resamples.unit == "patient" and resamples.units < FEW_CASES:
        notes.append(f"Under {FEW_CASES} patients: intervals may be too narrow.")
    if metrics["score"].value is None:
        missing = (rules.metric(key).title for key in rules.ranking if np.isnan(samples[key][0]))
        notes.append(f"The score is undefined, so it has no rank: {some(missing)} has no value.")
    for key in ("score", *rules.metrics):
        if key in samples and metrics[key].value is not None:
            notes += _undefined_note(rules.metric(key).title, samples[key][1:], metrics[key])
    return Scores(metrics, samples["score"][1:].copy(), tuple(notes))


def sample(
    rules: Rules[Any], stats: CaseStats, weights: Weights, keys: Collection[str] | None = None
) -> dict[str, Floats]:
    """The score and each metric under each way of weighing the cases."""
    catalogue = rules.catalogue()
    wanted = [key for key in catalogue if keys is None or key in keys or key in rules.ranking]
    measured = rules.measure(stats, weights, wanted)
    undefined = np.full(weights.ways, np.nan)
    samples = {key: measured.get(key, undefined) for key in wanted}
    terms = np.array([weight * samples[key] for key, weight in rules.ranking.items()])
    return {"score": terms.sum(axis=0) / sum(rules.ranking.values())} | samples


def summarise(samples: Mapping[str, Floats]) -> dict[str, Estimate]:
    return dict(zip(samples, estimates(np.array(list(samples.values()))), strict=True))


def estimates(samples: Floats) -> list[Estimate]:
    """One per row, which holds the full sample's value and then each resample's."""
    rows = zip(*map(optional, (samples[:, 0], *interval(samples))), strict=True)
    return [Estimate(value=value, low=low, high=high) for value, low, high in rows]


def interval(samples: Floats) -> tuple[Floats, Floats]:
    """Percentile limits for rows laid out as for `estimates`; NaN where they are undefined."""
    ordered = np.sort(samples[:, 1:])  # NaN sorts last.
    undefined, gaps = np.zeros(len(ordered), np.intp), np.isnan(ordered[:, -1])
    undefined[gaps] = np.isnan(ordered[gaps]).sum(axis=1)
    sound = (undefined <= MAX_UNDEFINED * ordered.shape[1]) & ~np.isnan(samples[:, 0])
    last = np.maximum(ordered.shape[1] - undefined - 1, 0)
    rows = np.arange(len(ordered))
    position = np.outer([0.025, 0.975], last)
    below = position.astype(np.intp)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    low, high = np.where(sound, lower + (upper - lower) * (position - below), np.nan)
    return low, high


def optional(values: Floats) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]


def _undefined_note(title: str, draws: Floats, estimate: Estimate) -> list[str]:
    if not (undefined := int(np.isnan(draws).sum())):
        return []
    outcome = "so it has no interval" if estimate.low is None else "which its interval leaves out"
    return [f"{title} is undefined in {undefined:,} of {len(draws):,} resamples, {outcome}."]
