"""Lesion-based contrastive learning: two shifted patches round one lesion must be told as one."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from snellen_baselines.portable.augmentation import look, random_view, recolour
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.contrast import RESNET, Contrastive, simclr_loss
from snellen_baselines.pretraining.corpus import Corpus
from snellen_baselines.pretraining.pretext import Item
from snellen_evaluator.cases import TruthSource
from snellen_evaluator.errors import refuse
from snellen_evaluator.files.mask_cases import find_lesions, survey_masks

TEMPERATURE = 0.07
# How far a patch may move from the lesion, as a share of its side.
SHIFT = 0.25
# A photo can have hundreds of exudates, whose patches are all but the same.
LESIONS_PER_EPOCH = 8


def lesion_centres(mask: NDArray[np.bool_], side: int) -> Array:
    """The middle (x, y) of each lesion's box, in the photo resized to a square of `side`."""
    boxes = np.asarray(cv2.connectedComponentsWithStats(mask.view(np.uint8))[2], np.float64)[1:]
    centres: Array = (boxes[:, :2] + boxes[:, 2:4] / 2) * side / np.array(mask.shape[::-1]) - 0.5
    return centres


class LesionContrast(Contrastive):
    title = "Lesion-based contrastive"
    # A patch has so little contrast that stronger changes of colour drown it.
    defaults = RESNET.but(
        backbone="resnet50", size=512, crop=128, rotate=True, jitter=0.1, learning_rate=3e-4
    )
    needs = "masks"

    @classmethod
    def read_companions(cls, path: Path, corpus: Corpus, recipe: Recipe) -> Mapping[str, Array]:
        source = TruthSource(path, images=corpus.sizes)
        truth, problems = survey_masks(source, find_lesions(path), "skip")
        refuse(problems)
        centres: dict[str, list[Array]] = defaultdict(list)
        for case, mask in zip(truth.cases, truth.answers, strict=True):
            if case.image in corpus.photos:
                centres[case.image] += list(lesion_centres(mask.pixels(), recipe.size))
        return {image: np.array(found) for image, found in centres.items() if found}

    def examples_of(self, image: str) -> int:
        return min(len(self.course.companions[image]), LESIONS_PER_EPOCH)

    def views(self, item: Item, rng: np.random.Generator) -> tuple[Array, ...]:
        image, at = item
        # Each of a photo's examples draws from its own lesions, so that none meets itself.
        lesion = rng.choice(self.course.companions[image][at::LESIONS_PER_EPOCH])
        return self.patch(image, lesion, rng), self.patch(image, lesion, rng)

    def patch(self, image: str, lesion: Array, rng: np.random.Generator) -> Array:
        side = self.recipe.crop
        middle = lesion + side * rng.uniform(-SHIFT, SHIFT, 2)
        view = random_view(self.recipe, rng, middle=middle, extent=np.full(2, float(side)))
        return recolour(look(self.course.photos[image], view, side), self.recipe.jitter, rng)

    def forward(self, *batch: Tensor) -> Tensor:
        first, second = self.embed(*batch)
        return simclr_loss(first, second, TEMPERATURE)
