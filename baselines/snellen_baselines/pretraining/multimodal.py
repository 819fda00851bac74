"""Multi-modal learning: a photo, another view of it and its angiogram must be told as one."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import Tensor

from snellen_baselines.photos import photos_in
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.contrast import RESNET, Contrastive, instance_softmax_loss
from snellen_baselines.pretraining.corpus import Corpus, read_corpus
from snellen_baselines.pretraining.pretext import Item
from snellen_baselines.progress import Reporter

TEMPERATURE = 0.1


class MultiModal(Contrastive):
    title = "Multi-modal"
    defaults = RESNET
    needs = "paired"

    @classmethod
    def read_companions(cls, path: Path, corpus: Corpus, recipe: Recipe) -> Mapping[str, Array]:
        files = {image: file for image, file in photos_in(path).items() if image in corpus.photos}
        return read_corpus(files, recipe, Reporter()).photos if files else {}

    def views(self, item: Item, rng: np.random.Generator) -> tuple[Array, ...]:
        photo, paired = self.course.photos[item[0]], self.course.companions[item[0]]
        return tuple(self.view(picture, rng) for picture in (photo, photo, paired))

    def forward(self, *batch: Tensor) -> Tensor:
        anchors, *twins = self.embed(*batch)
        return instance_softmax_loss(anchors, twins, TEMPERATURE)
