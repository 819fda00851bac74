"""Tasks whose answer is a mask of a lesion."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.ensembles import arithmetic
from snellen_evaluator.ensembles.methods import Combining, Method
from snellen_evaluator.errors import InputError, Problem, some
from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.figures.segmentation_plots import gallery
from snellen_evaluator.files import mask_cases
from snellen_evaluator.files.mask_cases import UNNAMED_LESION, AbsentMasks, Masks
from snellen_evaluator.files.mask_sets import lesion_key
from snellen_evaluator.files.masks import array_mask
from snellen_evaluator.kinds.rules import (
    CaseStats,
    Leaders,
    Metric,
    Mistakes,
    Ranking,
    Rules,
    paired,
)
from snellen_evaluator.readers.folders import read_folders
from snellen_evaluator.readers.reading import Reading, Reads
from snellen_evaluator.resampling import Floats, Weights, ratio

# Percentile intervals of a mean DSC are too narrow on fewer images than this.
FEW_IMAGES = 30
WRONG_BELOW_DSC = 0.5

_FAMILIES = (
    Metric("dsc", "DSC"),
    Metric("recall", "Recall"),
    Metric("precision", "Precision"),
    Metric("nsd", "NSD"),
    Metric("hd95", "HD95 (px)", lower_is_better=True),
)
_DSC_PRESENT = Metric("dsc_present", "DSC where present")

# A lesion's name is also a folder's.
Lesion = Annotated[str, Field(pattern=r"^\w([\w .()+-]*[\w)+])?$", max_length=80)]


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        lesions = json.loads(Path(dir_path, "task.json").read_bytes())["lesions"]
        self.percentiles = dict.fromkeys(lesions, 95)

    def predict(self, input_image: Any, lesion_type: str, patient_info_dict: dict[str, Any]) -> Any:
        """A mask of the image's height and width: 255 on the lesion, and 0 elsewhere.

        `input_image` is uint8, height by width by 3, in BGR order.
        """
        green = input_image[:, :, 1]
        bright = green >= np.percentile(green, self.percentiles[lesion_type])
        return bright.astype(np.uint8) * 255


class Segmentation(Rules[Masks]):
    suffix: ClassVar[str] = ".zip"
    output: ClassVar[str] = "masks"
    truth_form: ClassVar[str] = "A zip with a folder of masks for each lesion."
    overlay_legend: ClassVar[str] = (
        "The white outline is the truth. Blue is what the entries marked: "
        "the stronger, the more of them."
    )
    reads_truth_by: ClassVar[tuple[str, ...]] = ("lesions", "absent_masks")
    starter: ClassVar[type] = model

    kind: Literal["segmentation"] = "segmentation"
    ranking: Ranking = {"dsc": 1}
    lesions: tuple[Lesion, ...] = Field(min_length=1, max_length=50)
    # What it means that a truth has no mask of a lesion for an image.
    absent_masks: AbsentMasks = None
    # NSD's, in pixels.
    tolerance: float = Field(1, ge=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _show_each_lesion(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or "metrics" in data:
            return data
        lesions = data.get("lesions")
        several = isinstance(lesions, list | tuple) and len(lesions) > 1
        each = [f"dsc/{lesion}" for lesion in data["lesions"]] if several else ["dsc"]
        return {**data, "metrics": [*each, "recall", "precision"]}

    @field_validator("lesions")
    @classmethod
    def _check_distinct(cls, lesions: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(lesion_key, lesions))) < len(lesions):
            raise ValueError("Two lesions have the same name.")
        return lesions

    @classmethod
    def infer(cls, source: TruthSource, declared: Mapping[str, Any]) -> dict[str, Any]:
        return {} if "lesions" in declared else {"lesions": mask_cases.find_lesions(source.path)}

    @classmethod
    def infer_from_arrays(cls, values: Any, declared: Mapping[str, Any]) -> dict[str, Any]:
        return {"lesions": list(values) if isinstance(values, Mapping) else [UNNAMED_LESION]}

    @classmethod
    def infer_from_reads(cls, paths: Sequence[Path], declared: Mapping[str, Any]) -> dict[str, Any]:
        return cls.infer(TruthSource(paths[0]), declared)

    def cases_of(self, values: Any) -> tuple[Case, ...]:
        stacks = self._stacks(values)
        return tuple(
            Case(case.image, lesion, array_mask(np.asarray(stacks[lesion][i]), case.image).size)
            for i, case in enumerate(super().cases_of(stacks[self.lesions[0]]))
            for lesion in sorted(self.lesions)
        )

    def from_arrays(self, values: Any, cases: Sequence[Case]) -> Masks:
        stacks = self._stacks(values)
        by_image = zip(*(stacks[lesion] for lesion in sorted(self.lesions)), strict=True)
        return super().from_arrays((mask for masks in by_image for mask in masks), cases)

    def _stacks(self, values: Any) -> Mapping[str, Any]:
        stacks = values if isinstance(values, Mapping) else {self.lesions[0]: values}
        if set(stacks) != set(self.lesions) or len(set(map(len, stacks.values()))) > 1:
            raise InputError(f"Give one mask per image for each of {some(self.lesions, 10)}.")
        return stacks

    def catalogue(self) -> Mapping[str, Metric]:
        families = (*_FAMILIES, _DSC_PRESENT) if self.absent_masks == "empty" else _FAMILIES
        each = (
            Metric(f"{m.key}/{lesion}", f"{m.title}, {_title(lesion)}", m.lower_is_better)
            for m in families
            for lesion in self.lesions
        )
        return {metric.key: metric for metric in (*families, *each)}

    def describe(self) -> Mapping[str, str]:
        return {"Lesions": ", ".join(map(_title, self.lesions))}

    def survey_truth(self, source: TruthSource) -> tuple[Truth[Masks], list[Problem]]:
        return mask_cases.survey_masks(source, self.lesions, self.absent_masks)

    def read(
        self, path: Path, cases: Sequence[Case], *, name: str = "", like: TruthSource | None = None
    ) -> Masks:
        exclude = like.exclude if like else ()
        return mask_cases.read_masks(path, name or path.name, cases, self.lesions, exclude)

    def read_reads(
        self, path: Path, cases: Sequence[Case] | None, *, name: str, like: TruthSource | None
    ) -> dict[str, Reads]:
        return read_folders(self.lesions, path, cases, name, like)

    def reading(self) -> Reading:
        keys = {f"dsc/{lesion}": i for i, lesion in enumerate(self.lesions)}
        if len(keys) == 1:
            keys = {"dsc": 0}
        return Reading(
            widget="brush",
            as_returns=lambda answers: (mask.pixels() for mask in answers),
            compared=tuple(keys),
            agreement=tuple(keys),
            chart="bars",
            mmac_test="Mann-Whitney test",
            per_image=lambda stats, key: stats["dsc"][stats["lesion"] == keys[key]],
        )

    def combining(self) -> Combining:
        def marked(least: Callable[[int], int], who: str) -> Method:
            return Method(
                lambda members, _: arithmetic.marked_by(members, least(len(members))),
                f"A pixel is marked where {who} it.",
                without_each=lambda each: arithmetic.marked_without_each(
                    each, least(len(each) - 1)
                ),
            )

        return Combining(
            {
                "vote": marked(lambda size: size // 2 + 1, "more than half of the members mark"),
                "or": marked(lambda size: 1, "any member marks"),
                "and": marked(lambda size: size, "every member marks"),
            },
            otherwise="masks have no probabilities to average.",
            likeness=arithmetic.mean_dice,
            likeness_title="Mean DSC",
            lesions=self.lesions,
        )

    def summarise(self, answers: Masks) -> Mapping[str, int | str]:
        areas = [area for mask in answers if (area := np.count_nonzero(mask.pixels()))]
        median = {"Median area, px": round(float(np.median(areas)))} if areas else {}
        return {"With the lesion": len(areas), **median}

    def conventions(self) -> str:
        absent = " An image with no truth mask had no lesion." * (self.absent_masks == "empty")
        return (
            "The Dice similarity coefficient (DSC) was taken per image, averaged within each "
            "lesion, and then over lesions; two empty masks score 1. The normalised surface "
            f"distance (NSD) had a tolerance of {self.tolerance:g} px.{absent}"
        )

    def write(self, answers: Masks, cases: Sequence[Case], path: Path) -> None:
        mask_cases.write_masks(answers, cases, path)

    def from_returns(self, returns: Iterable[NDArray[Any]], cases: Sequence[Case]) -> Masks:
        return tuple(
            array_mask(returned, f"The {case.lesion} mask of {case.image}", case.size)
            for case, returned in paired(returns, cases)
        )

    def join(self, pieces: Sequence[Masks]) -> Masks:
        return tuple(mask for piece in pieces for mask in piece)

    def take(self, answers: Masks, rows: list[int]) -> Masks:
        return tuple(answers[row] for row in rows)

    def output_files(self, cases: Sequence[Case]) -> list[str]:
        return [f"{self.output}/{mask_cases.file_name(case)}" for case in cases]

    def tally(self, truth: Truth[Masks], answers: Masks) -> CaseStats:
        from snellen_evaluator.metrics.overlap import Overlap, overlap

        pairs = zip(truth.answers, answers, strict=True)
        rows = [overlap(true.pixels(), answer.pixels(), self.tolerance) for true, answer in pairs]
        lesion = np.array([self.lesions.index(case.lesion) for case in truth.cases])
        columns = np.array(rows, np.float64).T
        return {"lesion": lesion, **dict(zip(Overlap._fields, columns, strict=True))}

    def measure(
        self, stats: CaseStats, weights: Weights, keys: Collection[str]
    ) -> Mapping[str, Floats]:
        families = {key.partition("/")[0] for key in keys}
        of_lesion = stats["lesion"] == np.arange(len(self.lesions))[:, None]
        measured = {}
        for family, values in _per_image(stats).items():
            if family in families:
                counted = of_lesion & ~np.isnan(values)
                sums = weights.total(np.vstack([np.where(counted, values, 0), counted]))
                means = ratio(*np.split(sums, 2))
                measured[family] = means.mean(axis=0)
                for lesion, mean in zip(self.lesions, means, strict=True):
                    measured[f"{family}/{lesion}"] = mean
        return measured

    def cautions(self, stats: CaseStats) -> list[str]:
        sizes = np.bincount(stats["lesion"], minlength=len(self.lesions))
        small = [
            _title(name) for name, n in zip(self.lesions, sizes, strict=True) if n < FEW_IMAGES
        ]
        which = f" of {some(small, 10)}" if len(self.lesions) > 1 else ""
        return [f"Under {FEW_IMAGES} images{which}: intervals may be too narrow."] if small else []

    def plots(self, stats: CaseStats) -> Sequence[Plot]:
        values = {
            _title(lesion): stats["dsc"][stats["lesion"] == i]
            for i, lesion in enumerate(self.lesions)
        }
        caption = "One point per image. The bar is the mean."
        return [Plot("dsc", "DSC per image", caption, deferred("segmentation", "dsc", values))]

    def side_by_side(self, leaders: Leaders[Masks]) -> Sequence[Plot]:
        return gallery(leaders, [_title(lesion) for lesion in self.lesions])

    def mistakes(self, stats: CaseStats) -> Mistakes:
        rule = f"its DSC is below {WRONG_BELOW_DSC}"
        return Mistakes(stats["dsc"] < WRONG_BELOW_DSC, 1 - stats["dsc"], rule)

    def describe_case(self, stats: CaseStats, case: int) -> tuple[str, str]:
        true, answered = (
            f"{pixels:,.0f} px" if (pixels := stats[side][case]) else "No lesion"
            for side in ("truth_pixels", "answer_pixels")
        )
        return true, f"{answered}, DSC {stats['dsc'][case]:.2f}"

    def case_metrics(self, stats: CaseStats) -> Mapping[str, Floats]:
        per_image, found = _per_image(stats), {}
        for key in self.ranking:
            family, _, only = key.partition("/")
            # Precision's images differ from entry to entry, so its values do not pair up.
            for i, lesion in enumerate(self.lesions if family != "precision" else ()):
                values = per_image[family][stats["lesion"] == i]
                if only in ("", lesion) and not np.isnan(values).all():
                    found[f"{family}/{lesion}"] = values[~np.isnan(values)]
        return found

    def overlay(
        self, photo: NDArray[np.uint8], truth: Masks, answers: Sequence[Masks], case: int
    ) -> NDArray[np.uint8]:
        from snellen_evaluator.figures.overlays import draw_masks

        return draw_masks(photo, truth[case], [masks[case] for masks in answers])


def _title(lesion: str) -> str:
    return lesion.replace("_", " ")


def _per_image(stats: CaseStats) -> dict[str, Floats]:
    """NaN where an image does not count towards the metric's mean."""
    true, answered, shared = (stats[f"{side}_pixels"] for side in ("truth", "answer", "shared"))
    return {
        "dsc": stats["dsc"],
        "recall": ratio(shared, true),
        # Marking nothing where there is a lesion counts as 0.
        "precision": np.where(true + answered > 0, shared / np.maximum(answered, 1), np.nan),
        "nsd": stats["nsd"],
        "hd95": stats["hd95"],
        "dsc_present": np.where(true > 0, stats["dsc"], np.nan),
    }
