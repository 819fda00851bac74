"""A choice of method: whether it fits the members, and the answers that it gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from snellen_evaluator.cases import Case
from snellen_evaluator.ensembles.methods import TITLES, WEIGHTED, Method
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.mask_sets import lesion_key
from snellen_evaluator.files.tables import quote
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.resampling import Floats

MAX_MEMBERS = 100
MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e6


@dataclass(frozen=True)
class Recipe:
    method: str
    # The lesions that have another method.
    by_lesion: Mapping[str, str] = field(default_factory=dict)
    # By member. One that is not named weighs 1.
    weights: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def parse(
        cls, rules: Rules[Any], text: str, weights: Mapping[str, float] | None = None
    ) -> "Recipe":
        """`vote`, or `vote,Fuchs_Spot=or`. Only the weighted mean takes up the `weights`."""
        combining = rules.combining()
        lesions = {lesion_key(lesion): lesion for lesion in combining.lesions}
        given: dict[str, str] = {}
        for part in text.split(","):
            name, _, key = (word.strip() for word in part.rpartition("="))
            if key.lower() not in TITLES:
                raise InputError(
                    f"{quote(key)} is not a method. Use one of {', '.join(combining.methods)}."
                )
            if name and lesion_key(name) not in lesions:
                known = f" Use {some(combining.lesions, 10)}." if lesions else ""
                raise InputError(f"This task has no lesion {quote(name)}.{known}")
            if (lesion := name and lesions[lesion_key(name)]) in given:
                raise InputError(f"{quote(text)} gives two methods for {lesion or 'one ensemble'}.")
            given[lesion] = key.lower()
        method = given.pop("", next(iter(combining.methods)))
        others = {lesion: key for lesion, key in sorted(given.items()) if key != method}
        return cls(method, others, dict(weights or {}) if method == WEIGHTED else {})

    def __str__(self) -> str:
        """As `parse` takes it."""
        return ",".join([self.method, *map("=".join, self.by_lesion.items())])

    @property
    def title(self) -> str:
        others = (f"{TITLES[key]} for {_spaced(name)}" for name, key in self.by_lesion.items())
        return ", ".join([TITLES[self.method], *others])

    def rule(self, rules: Rules[Any]) -> str:
        methods = rules.combining().methods
        others = (f"For {_spaced(name)}: {methods[k].rule}" for name, k in self.by_lesion.items())
        return " ".join([methods[self.method].rule, *others])


def misfit(rules: Rules[Any], method: str, members: Mapping[str, CaseStats]) -> str:
    """Why a method does not fit these members, or "" if it does."""
    combining = rules.combining()
    if method not in combining.methods:
        return combining.otherwise
    needs = combining.methods[method].needs
    if lacking := [name for name, stats in members.items() if needs and needs not in stats]:
        return f"it needs {needs}, and {some(lacking)} gave none."
    return ""


def check(rules: Rules[Any], recipe: Recipe, members: Mapping[str, CaseStats]) -> None:
    check_size(len(members))
    for method in (recipe.method, *recipe.by_lesion.values()):
        if reason := misfit(rules, method, members):
            fitting = [key for key in TITLES if not misfit(rules, key, members)]
            raise InputError(f"{TITLES[method]} does not fit: {reason} Use {', '.join(fitting)}.")
    for name, weight in recipe.weights.items():
        if name not in members:
            raise InputError(
                f"{quote(name)} has a weight, but the members are {some(members, 10)}."
            )
        if not MIN_WEIGHT <= weight <= MAX_WEIGHT:
            raise InputError(
                f"The weight of {quote(name)} must be from {MIN_WEIGHT:f} to {MAX_WEIGHT:,.0f}."
            )


def check_size(members: int) -> None:
    if not 2 <= members <= MAX_MEMBERS:
        raise InputError(f"An ensemble has 2 to {MAX_MEMBERS} members, not {members:,}.")


def combine(
    rules: Rules[Any], recipe: Recipe, members: Mapping[str, Any], cases: Sequence[Case]
) -> Any:
    """The ensemble's answers, from those of members who have all answered `cases`."""
    return next(_applied(rules, recipe, members, cases, lambda how, *to: [how.combine(*to)]))


def without_each(
    rules: Rules[Any], recipe: Recipe, members: Mapping[str, Any], cases: Sequence[Case]
) -> Iterator[Any]:
    """As `combine`, with each member left out in turn."""
    return _applied(rules, recipe, members, cases, Method.leaving_out)


def _applied(
    rules: Rules[Any],
    recipe: Recipe,
    members: Mapping[str, Any],
    cases: Sequence[Case],
    apply: Callable[[Method, Sequence[Any], Floats], Iterable[Any]],
) -> Iterator[Any]:
    """Each lesion goes to its own method."""
    methods = rules.combining().methods
    weights = np.array([recipe.weights.get(name, 1) for name in members], np.float64)
    if not recipe.by_lesion:
        return iter(apply(methods[recipe.method], list(members.values()), weights))
    rows: dict[str, list[int]] = {}
    for row, case in enumerate(cases):
        rows.setdefault(recipe.by_lesion.get(case.lesion, recipe.method), []).append(row)
    asked = [[cases[row] for row in own] for own in rows.values()]
    shares = [
        apply(methods[key], [rules.take(each, own) for each in members.values()], weights)
        for key, own in rows.items()
    ]
    pieces = (list(zip(asked, each, strict=True)) for each in zip(*shares, strict=True))
    return (rules.gather(each, cases) for each in pieces)


def _spaced(lesion: str) -> str:
    return lesion.replace("_", " ")
