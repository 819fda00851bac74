"""What an ensemble gains over its best member, what each member adds, and how alike they are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from snellen_evaluator.cases import Truth
from snellen_evaluator.comparison import ALPHA, Difference, differences
from snellen_evaluator.ensembles.recipes import Recipe, without_each
from snellen_evaluator.errors import some
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.ranking import ranks
from snellen_evaluator.resampling import Floats, Resamples
from snellen_evaluator.scoring import Estimate, Record, estimates, optional, sample


class Gain(Difference):
    """The ensemble minus its best member. The p value is not adjusted."""

    key: str
    title: str
    ensemble: Estimate
    member: Estimate


class Member(Record):
    name: str
    weight: float
    score: Estimate
    # The score of the ensemble of the others, and the whole ensemble's minus that.
    without: Estimate
    adds: Difference
    # With each member, in the order of `Analysis.members`, and the mean with the others.
    agreement: tuple[float, ...]
    mean_agreement: float


class Analysis(Record):
    method: str
    title: str
    rule: str
    members: tuple[Member, ...]  # The best first.
    gains: tuple[Gain, ...]  # On the score, and then on the leaderboard's columns.
    verdict: str
    agreement_title: str
    identical: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]
    # The ensemble's entry, and how its members were chosen.
    name: str = ""
    selection: str = ""


def analyse(
    rules: Rules[Any],
    truth: Truth[Any],
    resamples: Resamples,
    recipe: Recipe,
    answers: Mapping[str, Any],
    stats: Mapping[str, CaseStats],
    *,
    whole: CaseStats,
) -> Analysis:
    """`answers` and `stats` are the members', and `whole` is the ensemble's own statistics."""

    def scores(given: CaseStats) -> Floats:
        return sample(rules, given, resamples.weights, ())["score"]

    lower, names = rules.metric("score").lower_is_better, sorted(answers)
    own = np.array([scores(stats[member]) for member in names])
    order = ranks(own[:, :1].T, lower_is_better=lower)[0].argsort(kind="stable")
    names, own = [names[i] for i in order], own[order]
    keys = ["score", *rules.beside_score(rules.metrics)]
    ours, best = (
        np.array([sampled[key] for key in keys])
        for sampled in (
            sample(rules, each, resamples.weights, keys) for each in (whole, stats[names[0]])
        )
    )
    gains = tuple(
        Gain(**dict(gap), key=key, title=rules.metric(key).title, ensemble=one, member=other)
        for key, gap, one, other in zip(
            keys, _paired(ours - best), estimates(ours), estimates(best), strict=True
        )
    )
    others = without_each(rules, recipe, {name: answers[name] for name in names}, truth.cases)
    rest, combining = np.array([scores(rules.tally(truth, e)) for e in others]), rules.combining()
    alike = combining.likeness([answers[member] for member in names])
    columns = (names, estimates(own), estimates(rest), _paired(ours[0] - rest), alike)
    members = tuple(
        Member(
            name=member,
            weight=recipe.weights.get(member, 1),
            score=alone,
            without=left_out,
            adds=adds,
            agreement=tuple(row.tolist()),
            mean_agreement=float(np.delete(row, at).mean()),
        )
        for at, (member, alone, left_out, adds, row) in enumerate(zip(*columns, strict=True))
    )
    identical = _identical(names, alike)
    return Analysis(
        method=str(recipe),
        title=recipe.title,
        rule=recipe.rule(rules),
        members=members,
        gains=gains,
        verdict=_verdict(gains[0], names[0], lower_is_better=lower),
        agreement_title=combining.likeness_title,
        identical=identical,
        notes=tuple(
            f"Identical members: {some(group, 10)}. They give the same answer to every case, "
            f"so one opinion counts {len(group)} times."
            for group in identical
        ),
    )


def _paired(samples: Floats) -> list[Difference]:
    rows = zip(*map(optional, differences(samples)), strict=True)
    return [Difference(difference=gap, low=low, high=high, p=p) for gap, low, high, p in rows]


def _identical(names: Sequence[str], alike: Floats) -> tuple[tuple[str, ...], ...]:
    groups = (tuple(names[i] for i in np.flatnonzero(row == alike[0, 0]).tolist()) for row in alike)
    return tuple(group for group in dict.fromkeys(groups) if len(group) > 1)


def _verdict(gain: Gain, best: str, *, lower_is_better: bool) -> str:
    whom = f"its best member, {best}"
    if gain.difference is None or gain.p is None:
        return (
            f"The ensemble cannot be tested against {whom}: the difference is undefined or fixed."
        )
    figures = gain.in_words(gain.p)
    if gain.p >= ALPHA:
        unsettled = "These data do not show whether the ensemble is better or worse"
        return f"{unsettled} than {whom} ({figures})."
    outcome = "better" if (gain.difference < 0) == lower_is_better else "worse"
    return f"The ensemble is {outcome} than {whom} ({figures})."
