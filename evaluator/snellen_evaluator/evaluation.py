"""Everything that is known about a set of entries on one truth."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf

from snellen_evaluator.cases import Truth
from snellen_evaluator.comparison import MetricComparison, Pair, all_pairs, compare, first_place
from snellen_evaluator.ensembles.analysis import Analysis, analyse
from snellen_evaluator.ensembles.recipes import Recipe, check, combine
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.figures import Plot
from snellen_evaluator.hard_cases import HardCases, hard_cases
from snellen_evaluator.kinds.rules import CaseStats, Metric, Rules
from snellen_evaluator.ranking import Standing, ranks, stability_plot, standings
from snellen_evaluator.ranking_rules import RuleRanking, other_rankings
from snellen_evaluator.readers.panel import Panel, agreement_only, compare_with_readers
from snellen_evaluator.readers.reading import Reads
from snellen_evaluator.readers.verdicts import ReaderComparison
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import Estimate, Record, score
from snellen_evaluator.subgroups import Subgroups, subgroups
from snellen_evaluator.text import marked

EntryKind = Literal["model", "baseline", "ensemble", "reader"]
_ORDER = ("model", "ensemble", "baseline", "reader")


class Resampling(Record):
    unit: Literal["image", "patient"]
    resamples: int
    seed: int


class Entry(Standing):
    name: str
    kind: EntryKind
    # Goes wherever the name does, such as "simulated" or "optimistic".
    caveat: str = ""
    metrics: dict[str, Estimate] = {}
    notes: tuple[str, ...] = ()
    subgroups: tuple[Subgroups, ...] = ()
    plots: tuple[InstanceOf[Plot], ...] = Field((), exclude=True, repr=False)
    # Its per-case statistics and, where they were at hand, its answers.
    stats: Any = Field(None, exclude=True, repr=False)
    answers: Any = Field(None, exclude=True, repr=False)

    @property
    def label(self) -> str:
        return marked(self.name, self.kind, self.caveat)


class Evaluation(Record):
    """With readers and no truth, it has no scores: only their agreement, in `panel`."""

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
    first_place: str = ""
    pairs: tuple[Pair, ...] = ()
    # Every metric side by side, when there are exactly two entries.
    head_to_head: tuple[MetricComparison, ...] = ()
    other_rankings: tuple[RuleRanking, ...] = ()
    hard_cases: HardCases = Field(
        default_factory=lambda: HardCases(entries=0, rule="", legend="", total=0, cases=())
    )
    ensembles: tuple[Analysis, ...] = ()
    reader_comparisons: tuple[ReaderComparison, ...] = ()
    panel: Panel | None = None
    plots: tuple[InstanceOf[Plot], ...] = Field((), exclude=True, repr=False)

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    def with_comparisons(self, ensembles: Sequence[Analysis], panel: Panel | None) -> Self:
        compared = panel.comparisons if panel else ()
        added = {"ensembles": tuple(ensembles), "panel": panel, "reader_comparisons": compared}
        return self.model_copy(update=added)

    def notes(self) -> list[str]:
        """The entries' notes, each once, with whose it is unless it is everyone's."""
        whose: dict[str, list[str]] = {}
        for entry in self.entries:
            for note in entry.notes:
                whose.setdefault(note, []).append(entry.name)
        return [
            note if len(names) == len(self.entries) else f"{some(names)}: {note}"
            for note, names in whose.items()
        ]


def evaluate_answers(
    rules: Rules[Any],
    truth: Truth[Any],
    answers: Mapping[str, Any],
    *,
    kinds: Mapping[str, EntryKind] | None = None,
    ensembles: Sequence[Recipe] = (),
    reads: Mapping[str, Reads] | None = None,
    margin: float | None = None,
    shared_cases: bool = False,
    by: Sequence[str] = (),
    hardest: int = 10,
    resamples: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Each ensemble is of all the `answers`. A reader who has read every case is an entry too."""
    drawn = Resamples(truth, count=resamples, seed=seed)
    members = {name: rules.tally(truth, given) for name, given in answers.items()}
    stats, given, kind, analyses = dict(members), dict(answers), dict(kinds or {}), []
    for name, recipe in {f"{recipe} ensemble": recipe for recipe in ensembles}.items():
        if name in answers:
            raise InputError(f"An entry is called {name}, as the ensemble would be. Rename it.")
        check(rules, recipe, members)
        given[name], kind[name] = combine(rules, recipe, answers, truth.cases), "ensemble"
        stats[name] = rules.tally(truth, given[name])
        found = analyse(rules, truth, drawn, recipe, answers, members, whole=stats[name])
        described = {"name": name, "selection": "The members are all the entries given."}
        analyses.append(found.model_copy(update=described))
    reads = {f"reader {n}" if n in stats else n: each for n, each in (reads or {}).items()}
    finished = {name: each for name, each in reads.items() if len(each.cases) == len(truth.cases)}
    for name, each in finished.items():
        given[name], kind[name] = each.answers, "reader"
        stats[name] = rules.tally(truth, each.answers)
    result = evaluate_stats(
        rules, truth, stats, drawn, kinds=kind, answers=given, by=by, hardest=hardest
    )
    if not reads:
        return result.with_comparisons(analyses, None)
    best_first = _by_score(rules, [each for each in result.entries if each.kind != "reader"])
    panel = compare_with_readers(
        rules,
        truth,
        reads,
        {each.name: each.stats for each in best_first},
        drawn,
        margin=margin,
        shared_cases=shared_cases,
        kinds=kind,
        tallied={name: stats[name] for name in finished},
    )
    return result.with_comparisons(analyses, panel)


def evaluate_stats(
    rules: Rules[Any],
    truth: Truth[Any],
    stats: Mapping[str, CaseStats],
    drawn: Resamples,
    *,
    kinds: Mapping[str, EntryKind],
    caveats: Mapping[str, str] | None = None,
    answers: Mapping[str, Any] | None = None,
    by: Sequence[str] = (),
    hardest: int = 10,
) -> Evaluation:
    """Entries are models unless `kinds` says otherwise, and only models are ranked."""
    lower = rules.metric("score").lower_is_better
    kind = {name: kinds.get(name, "model") for name in stats}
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
            caveat=(caveats or {}).get(name, ""),
            metrics=scores[name].metrics,
            notes=scores[name].notes,
            subgroups=groups,
            plots=(*rules.plots(stats[name]), *(each.plot() for each in groups)),
            stats=stats[name],
            answers=(answers or {}).get(name),
        )

    entries = sorted(_by_score(rules, list(map(entry, stats))), key=lambda e: _ORDER.index(e.kind))
    pairs = all_pairs(contenders, lower_is_better=lower)
    rivals = [each.stats for each in entries]
    return Evaluation(
        **_described(rules, len(truth.cases), drawn),
        entries=tuple(entries),
        first_place=first_place(pairs),
        pairs=tuple(pairs),
        head_to_head=tuple(compare(rules, rivals[0], rivals[1], drawn) if len(rivals) == 2 else ()),
        other_rankings=tuple(other_rankings(rules, models)),
        hard_cases=hard_cases(rules, truth, models, limit=hardest),
        plots=(stability_plot(contenders, lower_is_better=lower),) if pairs else (),
    )


def evaluate_agreement(
    rules: Rules[Any], reads: Mapping[str, Reads], *, shared_cases: bool, resamples: int, seed: int
) -> Evaluation:
    """For readers with no truth."""
    panel = agreement_only(rules, reads, shared_cases=shared_cases, resamples=resamples, seed=seed)
    shared = set.intersection(*(set(each.cases) for each in reads.values()))
    drawn = Resamples(Truth(tuple(sorted(shared)), None), count=resamples, seed=seed)
    entries = tuple(Entry(name=name, kind="reader") for name in reads)
    return Evaluation(**_described(rules, panel.cases, drawn), entries=entries, panel=panel)


def _described(rules: Rules[Any], cases: int, drawn: Resamples) -> dict[str, Any]:
    return {
        "task": rules.kind,
        "cases": cases,
        "units": drawn.units,
        "resampling": Resampling(unit=drawn.unit, resamples=drawn.count, seed=drawn.seed),
        "scale": dict(rules.describe()),
        "formula": rules.formula(),
        "columns": rules.metrics,
        "metrics": {"score": rules.metric("score"), **rules.catalogue()},
    }


def _by_score(rules: Rules[Any], entries: Sequence[Entry]) -> list[Entry]:
    values = np.array([[each.metrics["score"].value for each in entries]], np.float64)
    order = ranks(values, lower_is_better=rules.metric("score").lower_is_better)[0]
    return [entries[i] for i in order.argsort(kind="stable")]
