"""All that a reader study shows, on one stated set of cases."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.errors import InputError, count, some
from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.readers.agreement import Agreement, agreement
from snellen_evaluator.readers.reading import Chart, Reads
from snellen_evaluator.readers.verdicts import ReaderComparison, against_readers
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import Estimate, Record, estimates, sample

MAX_READERS = 100


class Row(Record):
    name: str
    kind: str = "reader"
    metrics: dict[str, Estimate]  # By each key of `Panel.columns`, on the panel's cases.


class Panel(Record):
    """Without a truth it has only the cases, the readers' names and their agreement."""

    cases: int
    # Which cases these are and who left any unread, then what was computed, in sentences.
    coverage: str
    method: str
    readers: tuple[Row, ...]
    agreement: Agreement | None
    mean: Row | None = None
    entries: tuple[Row, ...] = ()
    comparisons: tuple[ReaderComparison, ...] = ()
    columns: tuple[str, ...] = ()
    compared: tuple[str, ...] = ()
    titles: dict[str, str] = {}
    margin: float | None = None
    mmac_test: str | None = None
    chart: Chart | None = None
    notes: tuple[str, ...] = ()

    def plots(self) -> list[Plot]:
        if self.chart is None:
            return []
        titles = [self.titles[key] for key in self.compared]
        tail = f"Lines are 95% intervals, on {count(self.cases, 'case')}."
        if self.chart == "operating_points":
            title = f"{titles[0]} against {titles[1].lower()}"
            caption = f"Circles are models, squares ensembles and triangles readers. {tail}"
            return [Plot("readers", title, caption, deferred("readers", "operating_points", self))]
        caption = f"{tail} The dashed one is the readers' mean, and the band its interval."
        return [
            Plot(
                f"readers-{number}",
                f"{title}: models against readers",
                caption,
                deferred("readers", "bars", self, key),
            )
            for number, (key, title) in enumerate(zip(self.compared, titles, strict=True), 1)
        ]


def compare_with_readers(
    rules: Rules[Any],
    truth: Truth[Any],
    reads: Mapping[str, Reads],
    entries: Mapping[str, CaseStats],
    resamples: Resamples,
    *,
    margin: float | None = None,
    shared_cases: bool = False,
    tallied: Mapping[str, CaseStats] | None = None,
    kinds: Mapping[str, str] | None = None,
    keys: Sequence[str] | None = None,
    called: str = "readers",
) -> Panel:
    """`entries`, `resamples` and any readers already `tallied` cover all of the truth's cases.

    Entries are models unless `kinds` says otherwise.
    An unfinished reader is an error, unless `shared_cases` asks for the cases that all have read.
    `keys` replaces the kind's compared metrics, and `called` is what sentences call the readers.
    """
    if margin is not None:
        check_margin(margin)
    rows, coverage = _choose_cases(truth.cases, reads, shared_cases)
    if len(rows) < len(truth.cases):
        truth = truth.only(rows, rules.take(truth.answers, rows))
        resamples = Resamples(truth, count=resamples.count, seed=resamples.seed)
        entries, tallied = (
            {name: {k: v[rows] for k, v in stats.items()} for name, stats in each.items()}
            for each in (entries, tallied or {})
        )
    answers = _aligned(rules, reads, truth.cases)
    readers = {
        name: (tallied or {}).get(name) or rules.tally(truth, given)
        for name, given in answers.items()
    }
    reading = rules.reading()
    compared = tuple(keys or reading.compared)
    columns = tuple(dict.fromkeys(("score", *rules.metrics, *compared)))

    def samples(stats: CaseStats) -> Any:
        sampled = sample(rules, stats, resamples.weights, columns)
        return np.array([sampled[key] for key in columns])

    def row(name: str, sampled: Any, kind: str = "reader") -> Row:
        return Row(
            name=name, kind=kind, metrics=dict(zip(columns, estimates(sampled), strict=True))
        )

    # A t test of the readers' mean takes two readers.
    mmac_test = reading.mmac_test if len(readers) > 1 or reading.per_image else None
    theirs = {name: samples(stats) for name, stats in readers.items()}
    return Panel(
        cases=len(truth.cases),
        coverage=coverage,
        method=_method(len(readers), called, resamples, mmac_test, margin)
        if entries
        else _intervals(resamples),
        readers=tuple(row(name, sampled) for name, sampled in theirs.items()),
        agreement=agreement(rules, truth.cases, answers, resamples.weights),
        mean=row(f"Mean of {called}", np.mean(list(theirs.values()), axis=0)),
        entries=tuple(
            row(name, samples(stats), (kinds or {}).get(name, "model"))
            for name, stats in entries.items()
        ),
        comparisons=tuple(
            against_readers(rules, entries, readers, resamples, compared, margin, called)
        ),
        columns=columns,
        compared=compared,
        titles={key: rules.metric(key).title for key in columns},
        margin=margin,
        mmac_test=mmac_test,
        chart=reading.chart,
        notes=tuple(rules.cautions(next(iter(readers.values())))),
    )


def agreement_only(
    rules: Rules[Any],
    reads: Mapping[str, Reads],
    *,
    shared_cases: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Panel:
    """For reads with no truth. The cases are those that any reader has read."""
    if len(reads) < 2:
        raise InputError("Without a truth there is only agreement, which needs two readers.")
    known = sorted({case for each in reads.values() for case in each.cases})
    rows, coverage = _choose_cases(known, reads, shared_cases)
    cases = tuple(known[row] for row in rows)
    drawn = Resamples(Truth(cases, None), count=resamples, seed=seed)
    return Panel(
        cases=len(cases),
        coverage=coverage,
        method=f"There is no truth, so only agreement is given. {_intervals(drawn)}",
        readers=tuple(Row(name=name, metrics={}) for name in reads),
        agreement=agreement(rules, cases, _aligned(rules, reads, cases), drawn.weights),
    )


def check_margin(margin: float) -> None:
    if not 0 < margin < math.inf:
        raise InputError("A non-inferiority margin is a number above 0, such as 0.05.")


def _choose_cases(
    cases: Sequence[Case], reads: Mapping[str, Reads], shared: bool
) -> tuple[list[int], str]:
    if not 1 <= len(reads) <= MAX_READERS:
        raise InputError(f"A panel has 1 to {MAX_READERS} readers, not {len(reads):,}.")
    unread = {
        name: set(cases).difference(each.cases)
        for name, each in reads.items()
        if each.cases is not cases
    }
    total, everyone = len(cases), "every reader" if len(reads) > 1 else "the reader"
    behind = [f"{name} has read {total - len(left):,}" for name, left in unread.items() if left]
    if not behind:
        return list(range(total)), f"All {count(total, 'case')}, read by {everyone}."
    missed = set().union(*unread.values())
    rows = [row for row, case in enumerate(cases) if case not in missed]
    progress = f"Of the {count(total, 'case')}, {some(behind, 10)}."
    if not rows:
        raise InputError(f"{progress} No case was read by {everyone}: leave some readers out.")
    if not shared:
        raise InputError(
            f"{progress} Leave the unfinished out, or compare on the shared cases: "
            f"the {len(rows):,} that {everyone} has read (--shared-cases)."
        )
    return rows, f"Only the {count(len(rows), 'case')} that {everyone} has read. {progress}"


def _aligned(
    rules: Rules[Any], reads: Mapping[str, Reads], cases: Sequence[Case]
) -> dict[str, Any]:
    return {
        name: each.answers if each.cases == cases else rules.gather([each], cases)
        for name, each in reads.items()
    }


def _intervals(drawn: Resamples) -> str:
    return (
        f"Metrics have 95% percentile intervals from {drawn.count:,} resamples of "
        f"{count(drawn.units, drawn.unit)} (seed {drawn.seed})."
    )


def _method(
    readers: int, called: str, drawn: Resamples, mmac_test: str | None, margin: float | None
) -> str:
    test = (
        "Each entry was compared with the one reader by the paired bootstrap, which speaks of "
        "that reader only"
        if readers == 1
        else f"Each entry was compared with the mean of {readers} {called} by the "
        "Obuchowski-Rockette method, with Hillis's degrees of freedom and covariances from the "
        f"jackknife over {drawn.unit}s"
    )
    sentences = [
        _intervals(drawn),
        f"{test}; p values were adjusted by Holm's method over all entries and compared metrics.",
    ]
    if mmac_test:
        sentences.append(f"MMAC's {mmac_test} is given for reference, with its Bonferroni value.")
    if margin is not None:
        sentences.append(
            "Non-inferiority holds where the unadjusted 95% interval of the difference excludes "
            f"a loss of {margin:g}."
        )
    return " ".join(sentences)
