"""An evaluation as tables for a terminal."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from snellen_evaluator.comparison import Difference
from snellen_evaluator.ensembles.analysis import Analysis
from snellen_evaluator.errors import count, printable
from snellen_evaluator.evaluation import Evaluation
from snellen_evaluator.grid import UNDEFINED, grid, number, print_grid, with_interval
from snellen_evaluator.readers.panel import Panel
from snellen_evaluator.scoring import Estimate
from snellen_evaluator.text import NON_INFERIORITY, OUTCOMES, p_value

Block = Text | Table


def print_evaluation(evaluation: Evaluation, *, full: bool = False) -> None:
    """The leaderboard's columns and the leader's pairs; if `full`, all of each."""
    width = shutil.get_terminal_size((120, 0)).columns
    for block in _blocks(evaluation, full, width):
        if isinstance(block, Text):
            Console(width=width).print(block)
        else:
            print_grid(block)


def _blocks(result: Evaluation, full: bool, width: int) -> Iterator[Block]:
    how = result.resampling
    scale = ", ".join(f"{key}: {name}" if name else key for key, name in result.scale.items())
    if result.panel and not result.panel.mean:
        yield _text(f"{result.task.capitalize()}. {scale}")
        yield from _readers(result.panel, result, full, width)
        return
    lower = " (lower is better)" if result.metrics["score"].lower_is_better else ""
    yield _text(f"{result.task.capitalize()} of {count(result.cases, 'case')}. {scale}")
    yield _text(f"Score: {result.formula}{lower}.")
    yield _text(
        f"95% intervals from {how.resamples:,} resamples of {count(result.units, how.unit)}, "
        f"seed {how.seed}."
    )
    yield from _leaderboard(result)
    keys = [key for key in result.metrics if key != "score"] if full else result.columns
    rows = [([entry.name], entry.metrics) for entry in result.entries]
    yield from _metric_tables("Metrics", ["Entry"], rows, keys, result, width)
    yield from _pairs(result, full)
    for ranking in result.other_rankings:
        places = [
            [entry.name, *(f"{place.rank} ({place.value:.3f})" for place in entry.places)]
            for entry in ranking.entries
        ]
        yield from _table(
            f"Rank under other rules: {ranking.title}", ["Entry", *ranking.rules], places
        )
    for analysis in result.ensembles:
        yield from _ensemble(analysis)
    if result.panel:
        yield from _readers(result.panel, result, full, width)
    yield from _subgroups(result, width)
    if full:
        yield from _hard_cases(result)
    yield from _notes(result)


def _leaderboard(result: Evaluation) -> Iterator[Block]:
    header = ["Rank", "Entry", "Score", "Rank interval", "Chance of first"]
    rows = [
        [
            str(entry.rank or "-"),
            entry.label,
            _estimate(entry.metrics["score"]),
            f"{entry.rank_low} to {entry.rank_high}" if entry.rank_low else UNDEFINED,
            UNDEFINED if entry.first is None else f"{entry.first:.1%}",
        ]
        for entry in result.entries
    ]
    shown = slice(None) if len(rows) > 1 else slice(1, 3)
    yield from _table(
        "Ranking", header[shown], [row[shown] for row in rows], labels=1 + (len(rows) > 1)
    )


def _metric_tables(
    title: str,
    header: list[str],
    rows: Sequence[tuple[list[str], Mapping[str, Estimate]]],
    keys: Sequence[str],
    result: Evaluation,
    width: int,
) -> Iterator[Block]:
    """As many tables as it takes for the columns to fit."""
    labels = [header, *(label for label, _ in rows)]
    columns = [
        [result.metrics[key].title, *(_estimate(metrics[key]) for _, metrics in rows)]
        for key in keys
        if any(metrics[key].value is not None for _, metrics in rows)
    ]
    room = width - sum(_width(column) for column in zip(*labels, strict=True))
    while columns:
        fit = max(1, sum(used <= room for used in accumulate(map(_width, columns))))
        cells = [[*label, *row] for label, *row in zip(labels, *columns[:fit], strict=True)]
        yield from _table(title, cells[0], cells[1:])
        title, columns = "", columns[fit:]


def _pairs(result: Evaluation, full: bool) -> Iterator[Block]:
    if not result.pairs:
        return
    leader = result.pairs[0].first
    rows = [
        [pair.first, pair.second, *_difference(pair), _p(pair.p_adjusted)]
        for pair in result.pairs
        if full or pair.first == leader
    ]
    header = ["Entry", "minus", "Score difference", "p", "Holm p"]
    if full:
        yield from _table("Paired differences", header, rows, labels=2)
    else:
        yield from _table(
            f"{leader} against each rival", ["Rival", *header[2:]], [r[1:] for r in rows]
        )
    yield _text(result.first_place)
    if result.head_to_head:
        shown = (row for row in result.head_to_head if full or row.key in result.columns)
        title = f"{result.entries[0].name} minus {result.entries[1].name}"
        rows = [[row.title, *_difference(row)] for row in shown]
        yield from _table(title, ["Metric", "Difference", "Unadjusted p"], rows)


def _subgroups(result: Evaluation, width: int) -> Iterator[Block]:
    header = ["Group", "Cases", *(["Patients"] if result.resampling.unit == "patient" else [])]
    for entry in result.entries:
        for split in entry.subgroups:
            rows = [
                (
                    [g.name + " (small)" * g.small, f"{g.cases:,}", f"{g.units:,}"][: len(header)],
                    g.metrics,
                )
                for g in split.groups
            ]
            title = f"{entry.name} by {split.column}"
            yield from _metric_tables(
                title, header, rows, ["score", *result.columns], result, width
            )


def _hard_cases(result: Evaluation) -> Iterator[Block]:
    hard = result.hard_cases
    rows = [
        [
            f"{case.image} {case.lesion}".strip(),
            case.truth,
            "; ".join(f"{each.answer} ({len(each.entries)})" for each in case.answers[:3]),
            f"{case.wrong} of {hard.entries}",
        ]
        for case in hard.cases
    ]
    if rows:
        title = f"Cases that most entries get wrong: {len(rows)} of {hard.total:,}"
        yield from _table(title, ["Case", "Truth", "Answers", "Wrong"], rows, labels=3)
        yield _text(hard.rule)


def _ensemble(analysis: Analysis) -> Iterator[Block]:
    header = ["Member", "Its own score", "Without it", "With minus without", "p", "Agreement"]
    rows = [
        [
            m.name,
            number(m.score.value),
            number(m.without.value),
            *_difference(m.adds),
            number(m.mean_agreement),
        ]
        for m in analysis.members
    ]
    yield from _table(f"The {analysis.name}, with each member left out", header, rows)
    yield _text(f"{analysis.rule} Agreement with the others: {analysis.agreement_title}.")
    yield from map(_text, (analysis.verdict, *analysis.notes))


def _readers(panel: Panel, result: Evaluation, full: bool, width: int) -> Iterator[Block]:
    yield Text("\nReaders", "bold")
    yield _text(f"{panel.coverage} {panel.method}")
    if panel.mean:
        # On all of the cases, the others have their rows above.
        own = (*panel.entries, *panel.readers) if panel.cases < result.cases else ()
        listed = (*own, *[panel.mean] * (len(panel.readers) > 1))
        rows = [([row.name], row.metrics) for row in listed]
        yield from _metric_tables("", ["Name"], rows, panel.columns, result, width)
    if panel.comparisons:
        declared, theirs = panel.margin is not None, panel.mmac_test is not None
        header = ["Entry", "Metric", "Minus readers", "p", "Holm p", "Verdict"]
        header += ["Non-inferior"] * declared + ["MMAC's p"] * theirs
        cells = [
            [
                *(
                    row.entry,
                    row.title,
                    *_difference(row),
                    _p(row.p_adjusted),
                    OUTCOMES[row.outcome],
                ),
                *[NON_INFERIORITY[row.non_inferior]] * declared,
                *[_p(row.mmac_p)] * theirs,
            ]
            for row in panel.comparisons
        ]
        yield from _table("Models against readers", header, cells, labels=2)
        leader = panel.entries[0].name
        yield from (_text(row.verdict) for row in panel.comparisons if full or row.entry == leader)
    if agreement := panel.agreement:
        cells = [[row.title, _estimate(row.estimate)] for row in agreement.overall]
        yield from _table("Agreement between readers", ["Measure", "Value"], cells)
        if full or not panel.mean:
            cells = [
                [pair.first, pair.second, *map(number, pair.values)] for pair in agreement.pairs
            ]
            yield from _table("", ["Reader", "With", *agreement.titles], cells, labels=2)


def _notes(result: Evaluation) -> Iterator[Block]:
    if notes := result.notes():
        yield Text("\nNotes", "bold")
        yield from map(_text, notes)


def _table(
    title: str, header: Sequence[str], rows: Sequence[Sequence[str]], *, labels: int = 1
) -> Iterator[Block]:
    yield Text(f"\n{printable(title)}" if title else "", "bold")
    yield grid(header, rows, range(labels))


def _text(text: str) -> Text:
    return Text(printable(text))


def _width(column: Sequence[str]) -> int:
    return max(map(cell_len, column)) + 2


def _estimate(estimate: Estimate) -> str:
    return with_interval(estimate.value, estimate.low, estimate.high)


def _difference(row: Difference) -> list[str]:
    return [with_interval(row.difference, row.low, row.high, "+z.3f"), _p(row.p)]


def _p(p: float | None) -> str:
    return UNDEFINED if p is None else p_value(p)
