"""Forward selection of members, on a set other than the one that will judge the ensemble."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from snellen_evaluator.cases import Truth
from snellen_evaluator.ensembles.methods import WEIGHTED
from snellen_evaluator.ensembles.recipes import Recipe, combine, misfit
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.ranking import DECIMALS
from snellen_evaluator.resampling import Weights
from snellen_evaluator.scoring import sample

MAX_SELECTED = 9


@dataclass(frozen=True)
class Selection:
    recipe: Recipe
    members: tuple[str, ...]  # In the order that they were added.
    score: float


def searchable(rules: Rules[Any]) -> list[str]:
    return [method for method in rules.combining().methods if method != WEIGHTED]


def select(
    rules: Rules[Any], truth: Truth[Any], answers: Mapping[str, Any], methods: Sequence[str]
) -> Selection:
    """For each method, start from the best candidate and keep adding the one that helps most.

    The best ensemble met on the way wins; of equals, the smallest. A step that gains nothing
    does not end the search, since a vote of two is only a tie rule and a vote of three is not.
    """
    sign = 1 if rules.metric("score").lower_is_better else -1

    def value(given: CaseStats) -> float:
        return float(sample(rules, given, Weights.plain(len(truth.cases)), ())["score"][0])

    def cost(score: float) -> float:
        return math.inf if math.isnan(score) else round(sign * score, DECIMALS)

    def tried(recipe: Recipe, *members: str) -> Selection:
        combined = combine(rules, recipe, {name: answers[name] for name in members}, truth.cases)
        return Selection(recipe, members, value(rules.tally(truth, combined)))

    def steps(method: str) -> Iterator[Selection]:
        pool = [name for name in ranked if not misfit(rules, method, {name: stats[name]})]
        chosen = tuple(pool[:1])
        while len(chosen) < min(len(pool), MAX_SELECTED):
            grown = (tried(Recipe(method), *chosen, name) for name in pool if name not in chosen)
            yield (step := min(grown, key=lambda each: cost(each.score)))
            chosen = step.members

    stats = {name: rules.tally(truth, given) for name, given in answers.items()}
    ranked = sorted(answers, key=lambda name: (cost(value(stats[name])), name))
    met = [step for method in methods for step in steps(method) if not math.isnan(step.score)]
    if not met:
        reasons = " ".join(filter(None, (misfit(rules, method, stats) for method in methods)))
        raise InputError(
            f"No ensemble of the candidates has a score: {reasons or 'it is undefined.'}"
        )
    return min(met, key=lambda each: (cost(each.score), len(each.members)))
