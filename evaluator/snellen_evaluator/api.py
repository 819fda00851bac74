"""`evaluate`: paths, arrays or data frames in, an `Evaluation` out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snellen_evaluator import inputs
from snellen_evaluator.cases import Size, Truth, TruthSource
from snellen_evaluator.ensembles.methods import WEIGHTED
from snellen_evaluator.ensembles.recipes import Recipe
from snellen_evaluator.errors import InputError
from snellen_evaluator.evaluation import Evaluation, evaluate_agreement, evaluate_answers
from snellen_evaluator.files.images import find_images
from snellen_evaluator.files.mask_cases import AbsentMasks
from snellen_evaluator.inputs import Data, Location
from snellen_evaluator.kinds.rules import Rules

# Paths, or any data by name.
Several = Mapping[str, Data] | Iterable[Location] | Location


def evaluate(
    task: str | Rules[Any],
    truth: Data | None,
    predictions: Several = (),
    *,
    labels: Sequence[int] | Mapping[int, str] | None = None,
    positive_from: int | None = None,
    lesions: Sequence[str] | None = None,
    absent_masks: AbsentMasks = None,
    tolerance: float | None = None,
    unit: str | None = None,
    metrics: Sequence[str] | None = None,
    ranking: Sequence[str] | Mapping[str, float] | None = None,
    image_column: str | None = None,
    target_column: str | None = None,
    tables: Sequence[Location] = (),
    exclude: Sequence[str] = (),
    images: Location | None = None,
    columns: Mapping[str, Iterable[object]] | None = None,
    ensembles: Sequence[str] | str = (),
    weights: Mapping[str, float] | None = None,
    readers: Several = (),
    margin: float | None = None,
    shared_cases: bool = False,
    by: Sequence[str] = (),
    hardest: int = 10,
    resamples: int = 1000,
    seed: int = 0,
    figures: Location | None = None,
    report: Location | None = None,
    title: str = "",
    splits: Mapping[str, Sequence[Location]] | None = None,
    photos: bool = False,
    synthetic: bool = False,
) -> Evaluation:
    """Score and compare `predictions`, their `ensembles` and the `readers`.

    `task` is a kind or a challenge's rules. Files and data frames are matched by image, and
    arrays by position. `columns` gives patients and other fields of a truth that is an array.
    Input that cannot be used raises `InputError`. docs/evaluate.md describes the rest.
    """
    declared = {
        "labels": labels,
        "positive_from": positive_from,
        "lesions": lesions,
        "absent_masks": absent_masks,
        "tolerance": tolerance,
        "unit": unit,
        "metrics": metrics,
        "ranking": ranking,
    }
    named, panel = _named(predictions), _named(readers)
    if not named and not panel:
        raise InputError("There are no predictions to evaluate, and no readers.")
    if not panel and (margin is not None or shared_cases):
        raise InputError("A margin and shared cases are for a comparison with readers. Give some.")
    if (photos or splits) and not report:
        raise InputError("Photos and other splits are for a report. Give its folder.")
    if photos and not images:
        raise InputError("Give the folder of images that the report's photos come from.")
    files = find_images([Path(images)], exclude) if images else {}
    known: Truth[Any] | None = None
    source = TruthSource(
        Path(), tuple(map(Path, tables)), image_column, target_column, frozenset(exclude)
    )
    if truth is None:
        if named or ensembles or by or exclude or figures or splits or margin is not None:
            raise InputError("Give the truth. Without one, there is only the readers' agreement.")
        rules, reads = inputs.load_readers_alone(task, panel, declared)
        result = evaluate_agreement(
            rules, reads, shared_cases=shared_cases, resamples=resamples, seed=seed
        )
    else:
        rules, known, answers, reads = _load(
            task, truth, replace(source, images=_sizes(files)), named, panel, declared, columns
        )
        result = evaluate_answers(
            rules,
            known,
            answers,
            ensembles=_recipes(rules, ensembles, weights),
            reads=reads,
            margin=margin,
            shared_cases=shared_cases,
            by=by,
            hardest=hardest,
            resamples=resamples,
            seed=seed,
        )
        if figures:
            from snellen_evaluator.figures.folder import write_figures

            write_figures(result, rules, known, files, Path(figures))
    if report:
        from snellen_evaluator.report.local import write_report

        others = {
            name: rules.read_truth(replace(source, path=Path(first), tables=tuple(map(Path, more))))
            for name, (first, *more) in (splits or {}).items()
        }
        shown = files if photos else None
        write_report(
            result,
            rules,
            known,
            Path(report),
            title=title,
            synthetic=synthetic,
            splits=others,
            photos=shown,
        )
    return result


def _named(given: Several) -> Mapping[str, Data]:
    return given if isinstance(given, Mapping) else inputs.name_entries(given)


def _sizes(files: Mapping[str, Path]) -> dict[str, Size] | None:
    if not files:
        return None
    from snellen_evaluator.files.photos import readable

    return {image: photo.size for image, photo in readable(files).items()}


def _load(
    task: str | Rules[Any],
    truth: Data,
    source: TruthSource,
    predictions: Mapping[str, Data],
    readers: Mapping[str, Data],
    declared: Mapping[str, Any],
    columns: Mapping[str, Iterable[object]] | None,
) -> inputs.Loaded:
    """`source` has all of the truth's description but its path."""
    if not inputs.names_images(truth):
        if source != TruthSource(source.path):
            raise InputError(
                "A truth given as an array has no image names or column names to refer to."
            )
        return inputs.load_arrays(task, truth, predictions, readers, declared, columns or {})
    if columns:
        raise InputError("`columns` is for a truth given as an array. Use `tables` with a file.")
    with TemporaryDirectory() as folder:
        source = replace(source, path=inputs.as_file(truth, Path(folder, "truth")))
        return inputs.load_files(task, source, predictions, readers, declared)


def _recipes(
    rules: Rules[Any], methods: Sequence[str] | str, weights: Mapping[str, float] | None
) -> list[Recipe]:
    listed = [methods] if isinstance(methods, str) else methods
    recipes = [Recipe.parse(rules, method, weights) for method in listed]
    if weights and not any(recipe.weights for recipe in recipes):
        raise InputError(f"Only the method {WEIGHTED} takes weights.")
    return recipes
