"""Scoring held-out photos exactly as a leaderboard would."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from snellen_baselines.portable.design import Array, Design
from snellen_evaluator.cases import Truth
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.resampling import Weights
from snellen_evaluator.scoring import optional, sample


@dataclass(frozen=True)
class Validation:
    rules: Rules[Any]
    truth: Truth[Any]

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(case.image for case in self.truth.cases))

    def metrics(self, design: Design, values: Iterable[Array]) -> dict[str, float | None]:
        """From the network's values for each of `images`."""
        by_image = zip(groupby(self.truth.cases, lambda case: case.image), values, strict=True)
        returns = (design.answer(v, c.lesion, c.size) for (_, cases), v in by_image for c in cases)
        stats = self.rules.tally(self.truth, self.rules.from_returns(returns, self.truth.cases))
        keys = {design.recipe.select, *self.rules.metrics}
        measured = sample(self.rules, stats, Weights.plain(len(self.truth.cases)), keys)
        return {key: optional(value)[0] for key, value in measured.items()}
