"""The methods paragraph. Each sentence is there only if the thing was done."""

import platform
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from snellen_evaluator.errors import count, some
from snellen_evaluator.report.material import Material

_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "matplotlib": "Matplotlib"}


def methods(material: Material) -> str:
    return " ".join(filter(None, _sentences(material)))


def _sentences(material: Material) -> Iterator[str]:
    result, how = material.evaluation, material.evaluation.resampling
    if material.synthetic:
        yield "All data are synthetic: no patient is real."
    if scored := Counter(entry.kind for entry in result.entries if entry.metrics):
        patients = f" from {count(result.units, 'patient')}" * (how.unit == "patient")
        *most, last = (count(number, kind) for kind, number in scored.items())
        listed = " and ".join(filter(None, [", ".join(most), last]))
        yield f"We scored {listed} on {count(result.cases, 'case')}{patients}."
        yield material.provenance
        formula = result.formula.replace("Mean of", "the mean of", 1)
        lower = ", and lower is better" * material.rules.metric("score").lower_is_better
        yield f"The ranking score was {formula}{lower}."
        yield material.rules.conventions()
        yield (
            f"Intervals are 95% percentile intervals from {how.resamples:,} bootstrap resamples "
            f"of {how.unit}s (seed {how.seed}), which all entries shared."
        )
        if how.unit == "image":
            yield "No patients were named, so intervals are too narrow if any has several images."
    if result.pairs:
        yield (
            "Rank intervals and paired differences come from those resamples. A p value takes a "
            "difference as normal, with the standard deviation of its resamples."
        )
    if len(result.pairs) > 1:
        yield f"Holm's adjustment covered all {len(result.pairs):,} pairs of ranked entries."
    yield from _ensembles(material)
    if panel := result.panel:
        names = some((row.name for row in panel.readers), 10)
        yield f"The panel had {count(len(panel.readers), 'reader')}: {names}."
        yield f"Its cases: {_in_lower_case(panel.coverage)}"
        # It opens with the intervals, which on the same cases are those already described.
        same = scored and panel.cases == result.cases
        yield panel.method.partition(". ")[2] if same else panel.method
    libraries = ", ".join(f"{title} {version(name)}" for name, title in _LIBRARIES.items())
    yield (
        f"The analysis used Snellen {version('snellen')} on Python {platform.python_version()}, "
        f"with {libraries}."
    )
    yield material.dataset


def _ensembles(material: Material) -> Iterator[str]:
    result, first = material.evaluation, dict[str, str]()
    for each in result.ensembles:
        yield f"The ensemble “{each.name}” had {len(each.members)} members. {each.selection}"
        if (same := first.setdefault(each.rule, each.name)) == each.name:
            yield f"Its rule: {_in_lower_case(each.rule)}"
        else:
            yield f"Its rule was that of “{same}”."
        if result[each.name].caveat:
            yield "It was chosen on the set that scores it, so its results are optimistic."


def _in_lower_case(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
