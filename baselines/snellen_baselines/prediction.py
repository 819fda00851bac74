"""A finished run's prediction file for a folder of photos."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from pathlib import Path
from typing import Any

from snellen_baselines.photos import photos_in, read_photos
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.progress import Reporter
from snellen_baselines.runs import read_settings, replacing, require_finished
from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.rules import Rules


def predict(run: Path, images: Path, out: Path, *, exclude: Iterable[str] = ()) -> None:
    """Write a table of answers, with probabilities for grades, or a zip of masks."""
    require_finished(run)
    rules = parse_rules(read_settings(run)["rules"])
    if out.suffix != rules.suffix or out.is_dir():
        raise InputError(f"Predictions for {rules.kind} go in a {rules.suffix} file, not {out}.")
    files = photos_in(images, exclude)
    write_predictions(Predictor.load(run), rules, files, out)


def write_predictions(
    predictor: Predictor, rules: Rules[Any], files: Mapping[str, Path], out: Path
) -> None:
    design = predictor.design
    cases = [Case(image, lesion) for image in files for lesion in design.lesions_asked]

    def returns() -> Iterator[Array]:
        sizes, photos = tee(read_photos(files.values(), design.recipe))
        for values, (size, _) in zip(predictor.values(p for _, p in photos), sizes, strict=True):
            yield from (design.answer(values, lesion, size) for lesion in design.lesions_asked)

    answers = rules.from_returns(Reporter().track(returns(), "Predicting", len(cases)), cases)
    with replacing(out) as temporary:
        rules.write(answers, cases, temporary)
