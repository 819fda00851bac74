"""The parts of a report on ensembles and on readers."""

from collections.abc import Iterator

from snellen_evaluator.errors import count
from snellen_evaluator.readers.agreement import Agreement
from snellen_evaluator.readers.panel import Panel
from snellen_evaluator.report.material import Block, Material
from snellen_evaluator.report.results import INTERVALS, across
from snellen_evaluator.report.tables import Column, Table
from snellen_evaluator.text import NON_INFERIORITY, OUTCOMES

# With more members, their agreement is a list of pairs that would run to pages.
_MAX_ACROSS = 10


def ensembles(material: Material) -> Iterator[Block]:
    result = material.evaluation
    if not result.ensembles:
        return
    yield Table(
        "ensemble-gains",
        "Each ensemble against its best member",
        f"Differences in the score are the ensemble minus the member, and are paired. {INTERVALS} "
        "The p values are not adjusted.",
        [
            Column("Ensemble"),
            Column("Score", "estimate"),
            Column("Best member"),
            Column("Its score", "estimate"),
            Column("Difference", "difference"),
            Column("p", "p"),
        ],
        [
            [result[e.name].label, gain.ensemble, e.members[0].name, gain.member, gain, gain.p]
            for e in result.ensembles
            for gain in e.gains[:1]
        ],
    )
    side = "below" if material.rules.metric("score").lower_is_better else "above"
    for number, each in enumerate(result.ensembles, 1):
        label, weighed = result[each.name].label, any(m.weight != 1 for m in each.members)
        yield from (f"{label}: {note}" for note in each.notes)
        yield Table(
            f"ensemble-{number}-members",
            f"What each member adds to {label}",
            f"Each is left out in turn, and helps where the difference is {side} zero. {INTERVALS}",
            [
                Column("Member"),
                *[Column("Weight", "plain")] * weighed,
                Column("Its own score", "estimate"),
                Column("Ensemble without it", "estimate"),
                Column("With minus without", "difference"),
                Column("p", "p"),
                Column(f"{each.agreement_title}, with the others", "number"),
            ],
            [
                [
                    m.name,
                    *[m.weight] * weighed,
                    m.score,
                    m.without,
                    m.adds,
                    m.adds.p,
                    m.mean_agreement,
                ]
                for m in each.members
            ],
        )
        if 2 < (size := len(each.members)) <= _MAX_ACROSS:
            yield Table(
                f"ensemble-{number}-agreement",
                f"Agreement between the members of {label}",
                f"{each.agreement_title}.",
                [Column("Member"), *(Column(str(n + 1), "number") for n in range(size))],
                [[f"{n}. {m.name}", *m.agreement] for n, m in enumerate(each.members, 1)],
            )


def readers(material: Material) -> Iterator[Block]:
    if not (panel := material.evaluation.panel):
        return
    yield panel.coverage
    if panel.mean:
        yield from panel.plots()
        # With one reader, the mean is that reader.
        rows = (*panel.readers, *[panel.mean] * (len(panel.readers) > 1))
        if panel.cases != material.evaluation.cases:
            rows = (*panel.entries, *rows)
        for suffix, keys in across(panel.columns):
            yield Table(
                f"readers{suffix}",
                f"Readers on {count(panel.cases, 'case')}{', continued' if suffix else ''}",
                " ".join([INTERVALS, *panel.notes]),
                [Column("Name"), *(Column(panel.titles[key], "estimate") for key in keys)],
                [[row.name, *(row.metrics[key] for key in keys)] for row in rows],
            )
    if panel.comparisons:
        yield _verdicts(panel)
    if panel.agreement:
        yield from _agreement(panel.agreement, panel.cases)


def _verdicts(panel: Panel) -> Table:
    declared, theirs = panel.margin is not None, panel.mmac_test is not None
    whom = panel.mean.name if panel.mean and len(panel.readers) > 1 else panel.readers[0].name
    return Table(
        "against-readers",
        "Models against readers",
        f"Differences are the entry minus: {whom}. {INTERVALS} The verdict follows the "
        "Holm-adjusted p, and “not settled” does not mean “as good as”."
        + f" MMAC's p is from its {panel.mmac_test}."
        * theirs,
        [
            Column("Entry"),
            Column("Metric"),
            Column("Difference", "difference"),
            Column("p", "p"),
            Column("Holm p", "p"),
            Column("Verdict"),
            *[Column(f"Non-inferior at {panel.margin}")] * declared,
            *[Column("MMAC's p", "p"), Column("With Bonferroni", "p")] * theirs,
        ],
        [
            [
                row.entry,
                row.title,
                row,
                row.p,
                row.p_adjusted,
                OUTCOMES[row.outcome],
                *[NON_INFERIORITY[row.non_inferior]] * declared,
                *[row.mmac_p, row.mmac_p_bonferroni] * theirs,
            ]
            for row in panel.comparisons
        ],
    )


def _agreement(agreement: Agreement, cases: int) -> Iterator[Block]:
    yield Table(
        "reader-agreement",
        "Agreement between readers",
        f"On {count(cases, 'case')}. {INTERVALS}",
        [Column("Measure"), Column("Value", "estimate")],
        [[row.title, row.estimate] for row in agreement.overall],
    )
    yield Table(
        "reader-pairs",
        "Agreement between each two readers",
        f"On {count(cases, 'case')}.",
        [
            Column("Reader"),
            Column("With"),
            *(Column(title, "number") for title in agreement.titles),
        ],
        [[pair.first, pair.second, *pair.values] for pair in agreement.pairs],
    )
