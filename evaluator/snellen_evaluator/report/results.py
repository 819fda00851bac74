"""The parts of a report on the entries: scores, ranks, their own figures and subgroups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from snellen_evaluator.errors import count
from snellen_evaluator.evaluation import Entry
from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.kinds.rules import FEW_CASES, Leaders
from snellen_evaluator.ranking import MAX_PLOTTED
from snellen_evaluator.report.material import Block, Material, Panels
from snellen_evaluator.report.tables import Column, Table
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.subgroups import subgroup_columns, subgroups

Item = TypeVar("Item")

# More columns of intervals than this do not fit across a page.
ACROSS = 5
INTERVALS = "Small figures are 95% intervals."


def results(material: Material) -> Iterator[Block]:
    result, rules = material.evaluation, material.rules
    entries = [entry for entry in result.entries if entry.metrics]
    if not entries:
        return
    overall = (key for key in rules.catalogue() if "/" not in key and key not in rules.metrics)
    keys = ["score", *rules.beside_score([*rules.metrics, *overall])]
    keys = [k for k in keys if k == "score" or any(e.metrics[k].value is not None for e in entries)]
    lower = " (lower is better)" if rules.metric("score").lower_is_better else ""
    for suffix, some in across(keys):
        yield Table(
            f"results{suffix}",
            f"Results on {count(result.cases, 'case')}{', continued' if suffix else ''}",
            f"Score: {result.formula}{lower}. {INTERVALS} Only teams' models take a rank.",
            [
                Column("Rank"),
                Column("Entry"),
                *(Column(rules.metric(key).title, "estimate") for key in some),
            ],
            [
                [each.rank, each.label, *(each.metrics[key] for key in some)]
                for each in entries
                if not suffix or any(each.metrics[key].value is not None for key in some)
            ],
        )
    yield from result.notes()
    if len(entries) > 1:
        drawn = [e for e in entries if not e.rank or e.rank <= MAX_PLOTTED][: 2 * MAX_PLOTTED]
        rows = [(_short(each), each.kind, each.metrics["score"]) for each in drawn]
        yield Plot(
            "scores",
            "Scores",
            f"{result.formula}, with 95% intervals.{_cut(len(drawn), len(entries))}",
            deferred("comparisons", "scores", rows),
        )
    titles = rules.catalogue()
    for suffix, group in across(material.featured, ACROSS + 1):
        detail: list[list[Any]] = [
            [titles[k].title, *(e.metrics[k] for e in group)] for k in titles if "/" in k
        ]
        if detail := [row for row in detail if any(cell.value is not None for cell in row[1:])]:
            columns = [Column("Metric"), *(Column(each.label, "estimate") for each in group)]
            yield Table(
                f"in-detail{suffix}", "The leading entries in detail", INTERVALS, columns, detail
            )


def ranking(material: Material) -> Iterator[Block]:
    result = material.evaluation
    if not result.pairs:
        return
    yield result.first_place
    yield from result.plots
    leader = result.pairs[0].first
    yield Table(
        "ranks",
        "Ranks, and the leader's lead over each team",
        f"Differences in the score are {leader} minus the team, and are paired. Holm's adjustment "
        f"covers every pair of teams. {INTERVALS}",
        [
            Column("Rank"),
            Column("Team"),
            Column("Rank interval", "plain"),
            Column("Chance of first, %", "percent"),
            Column("Difference", "difference"),
            Column("p", "p"),
            Column("Holm p", "p"),
        ],
        list(_ranks(material, leader)),
    )
    for number, other in enumerate(result.other_rankings, 1):
        yield Table(
            f"other-rules-{number}",
            f"Ranks on {other.title} under other rules",
            "challengeR's rules. A rival is beaten by a one-sided Wilcoxon signed-rank test.",
            [Column("Team"), *(Column(rule, "plain") for rule in other.rules)],
            [[each.name, *(place.rank for place in each.places)] for each in other.entries],
        )


def _ranks(material: Material, leader: str) -> Iterator[list[object]]:
    behind = {pair.second: pair for pair in material.evaluation.pairs if pair.first == leader}
    for entry in (each for each in material.evaluation.entries if each.rank):
        pair = behind.get(entry.name)
        yield [
            entry.rank,
            entry.label,
            entry.rank_low and f"{entry.rank_low} to {entry.rank_high}",
            None if entry.first is None else 100 * entry.first,
            *((pair, pair.p, pair.p_adjusted) if pair else (None, None, None)),
        ]


def figures(material: Material) -> Iterator[Block]:
    """The leaders side by side, every entry's first figure, and the leaders' others."""
    rules, featured = material.rules, material.featured
    if not (material.truth and featured):
        return
    names = {_short(each): each for each in featured}
    yield from rules.side_by_side(
        Leaders(
            material.truth,
            {label: each.stats for label, each in names.items()},
            lambda label: material.answers(names[label].name),
            material.photo,
        )
    )
    entries = [each for each in material.evaluation.entries if each.metrics]
    drawn, leading = entries[:MAX_PLOTTED], {each.name for each in featured}
    parts: dict[Plot, list[tuple[str, Plot]]] = {}
    for place, entry in enumerate(entries, 1):
        wanted = None if entry.name in leading else int(place <= len(drawn))
        for plot in rules.plots(entry.stats)[:wanted]:
            own = replace(plot, key=f"{plot.key}-{place}-{entry.name}")
            parts.setdefault(plot, []).append((_short(entry), own))
    for number, (plot, own_parts) in enumerate(parts.items()):
        whose = " The leading entries are shown." if number else _cut(len(own_parts), len(entries))
        yield Panels(plot.title, plot.caption + whose * (len(entries) > 1), own_parts)


def groups(material: Material) -> Iterator[Block]:
    truth, featured, how = material.truth, material.featured, material.evaluation.resampling
    if not (truth and featured and (columns := subgroup_columns(truth))):
        return
    drawn = Resamples(truth, count=how.resamples, seed=how.seed)
    found = {
        each.name: [subgroups(material.rules, truth, each.stats, drawn, by) for by in columns]
        for each in featured
    }
    leader = found[featured[0].name]
    for suffix, some in across(featured, ACROSS + 1):
        yield Table(
            f"subgroups{suffix}",
            "The leading entries' scores by subgroup",
            f"{INTERVALS} A small group has under {FEW_CASES} {how.unit}s.",
            [
                Column("Group"),
                Column("Cases", "plain"),
                *(Column(each.label, "estimate") for each in some),
            ],
            [
                [
                    f"{split.column.replace('_', ' ').capitalize()}: {group.name}"
                    + " (small)" * group.small,
                    group.cases,
                    *(found[each.name][i].groups[j].metrics["score"] for each in some),
                ]
                for i, split in enumerate(leader)
                for j, group in enumerate(split.groups)
            ],
        )
    plots = [replace(s.plot(), key=f"subgroups-{n}-{s.column}") for n, s in enumerate(leader, 1)]
    yield Panels(
        f"Subgroups of {featured[0].label}", plots[0].caption, [(p.title, p) for p in plots]
    )


def across(columns: Sequence[Item], size: int = ACROSS) -> Iterator[tuple[str, Sequence[Item]]]:
    """As many at a time as fit across a page, each lot with an ending for its table's key."""
    # Evenly, so that no table is left with one column.
    size = math.ceil(len(columns) / math.ceil(len(columns) / size)) if columns else size
    for start in range(0, len(columns), size):
        yield f"-{start // size + 1}" * bool(start), columns[start : start + size]


def _short(entry: Entry) -> str:
    """For a figure, where a long name loses its middle and must still be told apart."""
    return f"{entry.rank}. {entry.name}" if entry.rank else entry.label


def _cut(shown: int, total: int) -> str:
    return f" The first {shown} of {total:,} entries are shown." if shown < total else ""
