"""Everything that is known about a set of entries on one truth."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field, InstanceOf

from snellen_evaluator.cases import Truth
from snellen_evaluator.comparison import MetricComparison, Pair, all_pairs, compare, first_place
from snellen_evaluator.figures import Plot
from snellen_evaluator.hard_cases import HardCases, hard_cases
from snellen_evaluator.kinds.rules import Metric, Rules
from snellen_evaluator.ranking import Standing, stability_plot, standings
from snellen_evaluator.ranking_rules import RuleRanking, other_rankings
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import Estimate, Record, score
from snellen_evaluator.subgroups import Subgroups, subgroups

EntryKind = Literal["model", "baseline", "ensemble", "reader"]


class Resampling(Record):
    unit: Literal["image", "patient"]
    resamples: int
    seed: int


class Entry(Standing):
    name: str
    kind: EntryKind
    metrics: dict[str, Estimate]
    notes: tuple[str, ...]
    subgroups: tuple[Subgroups, ...]
    plots: tuple[InstanceOf[Plot], ...] = Field((), exclude=True, repr=False)


class Evaluation(Record):
    task: str
    cases: int
    units: int  # How many patients, or images, are resampled.
    resampling: Resampling
    scale: dict[str, str]
    formula: str
    # The leaderboard's columns beside the score, and what every key stands for.
    columns: tuple[str, ...]
    metrics: dict[str, Metric]
    entries: tuple[Entry, ...]  # By rank; those with none come last.
    first_place: str
    pairs: tuple[Pair, ...]
    # Every metric side by side, when there are exactly two entries.
    head_to_head: tuple[MetricComparison, ...]
    other_rankings: tuple[RuleRanking, ...]
    hard_cases: HardCases
    reader_comparisons: tuple[()] = ()
    plots: tuple[InstanceOf[Plot], ...] = Field((), exclude=True, repr=False)

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]


def evaluate_answers(
    rules: Rules[Any],
    truth: Truth[Any],
    answers: Mapping[str, Any],
    *,
    kinds: Mapping[str, EntryKind] | None = None,
    by: Sequence[str] = (),
    hardest: int = 10,
    resamples: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Entries are models unless `kinds` says otherwise, and only models are ranked."""
    drawn = Resamples(truth, count=resamples, seed=seed)
    lower = rules.metric("score").lower_is_better
    kind = {name: (kinds or {}).get(name, "model") for name in answers}
    stats = {name: rules.tally(truth, given) for name, given in answers.items()}
    scores = {name: score(rules, each, drawn) for name, each in stats.items()}
    models = {name: stats[name] for name in stats if kind[name] == "model"}
    contenders = {name: scores[name].contender for name in models}
    values, draws = [value for value, _ in contenders.values()], [scores[n].draws for n in models]
    places = dict(zip(models, standings(values, draws, lower_is_better=lower), strict=True))

    def entry(name: str) -> Entry:
        groups = tuple(subgroups(rules, truth, stats[name], drawn, column) for column in by)
        return Entry(
            **places.get(name, Standing()).model_dump(),
            name=name,
            kind=kind[name],
            metrics=scores[name].metrics,
            notes=scores[name].notes,
            subgroups=groups,
            plots=(*rules.plots(stats[name]), *(each.plot() for each in groups)),
        )

    entries = sorted(map(entry, answers), key=lambda each: each.rank or len(answers) + 1)
    pairs = all_pairs(contenders, lower_is_better=lower)
    rivals = [stats[each.name] for each in entries]
    return Evaluation(
        task=rules.kind,
        cases=len(truth.cases),
        units=drawn.units,
        resampling=Resampling(unit=drawn.unit, resamples=resamples, seed=seed),
        scale=dict(rules.describe()),
        formula=rules.formula(),
        columns=rules.metrics,
        metrics={"score": rules.metric("score"), **rules.catalogue()},
        entries=tuple(entries),
        first_place=first_place(pairs),
        pairs=tuple(pairs),
        head_to_head=tuple(compare(rules, rivals[0], rivals[1], drawn) if len(rivals) == 2 else ()),
        other_rankings=tuple(other_rankings(rules, models)),
        hard_cases=hard_cases(rules, truth, models, limit=hardest),
        plots=(stability_plot(contenders, lower_is_better=lower),) if pairs else (),
    )
