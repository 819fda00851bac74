"""What the self-supervised objectives share."""

import argparse
import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from snellen_baselines.portable.augmentation import look, random_resized_crop, recolour
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.portable.preprocessing import Pixels
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.corpus import Corpus
from snellen_baselines.runs import replacing
from snellen_baselines.trainer import Objective
from snellen_baselines.weights import initial_network

# A photo's id, and which of its examples in an epoch this is.
Item = tuple[str, int]
NETWORK_SETTINGS = {"backbone", "options", "layout", "mean", "std"}


@dataclass(frozen=True)
class Course:
    recipe: Recipe
    photos: Mapping[str, Pixels]
    # What the method needs beside each photo, if anything.
    companions: Mapping[str, Array]
    training: Sequence[str]
    held_out: Sequence[str]
    out: Path


class Pretext(Objective):
    """A task that needs no labels. The epoch with the least loss on held-out photos is kept."""

    title: ClassVar[str]
    defaults: ClassVar[Recipe]
    # The option that names the photos' companions.
    needs: ClassVar[str | None] = None
    # Whether an example is told from the others of its batch, so that it needs some.
    contrasts: ClassVar[bool] = False

    select = "held_out_loss"
    lower_is_better = True

    def __init__(self, course: Course) -> None:
        super().__init__()
        self.course, self.recipe = course, course.recipe
        self.items = self.items_of(course.training)
        self.examples_per_epoch = len(self.items)
        self.network = self.build()

    @classmethod
    def read_companions(cls, path: Path, corpus: Corpus, recipe: Recipe) -> Mapping[str, Array]:
        """For a method that `needs` them. A photo that has none is left out."""
        return {}

    @classmethod
    def handover(cls, recipe: Recipe) -> dict[str, Any]:
        """The settings of `train` that fit the checkpoint."""
        return recipe.model_dump(include=NETWORK_SETTINGS)

    @abstractmethod
    def build(self) -> nn.Module:
        """All that is trained: the backbone, and what serves this task alone."""

    @abstractmethod
    def views(self, item: Item, rng: np.random.Generator) -> tuple[Array, ...]: ...

    @abstractmethod
    def tensors(self) -> dict[str, Tensor]:
        """What the checkpoint keeps, under the names that `train` expects."""

    def examples_of(self, image: str) -> int:
        return 1

    def items_of(self, images: Iterable[str]) -> list[Item]:
        return [(image, at) for image in images for at in range(self.examples_of(image))]

    def example(self, index: int, rng: np.random.Generator) -> tuple[Array, ...]:
        return self.views(self.items[index], rng)

    def view(self, photo: Pixels, rng: np.random.Generator) -> Pixels:
        seen = look(photo, random_resized_crop(self.recipe, rng), self.recipe.crop)
        return recolour(seen, self.recipe.jitter, rng)

    def collate(self, examples: Iterable[tuple[Array, ...]]) -> list[Tensor]:
        device = next(self.parameters()).device
        return [torch.from_numpy(np.stack(part)).to(device) for part in zip(*examples, strict=True)]

    def held_out_batches(self) -> Iterator[list[Tensor]]:
        """The same views every time, so that only the network moves the loss."""
        rng, items = np.random.default_rng(self.recipe.seed), self.items_of(self.course.held_out)
        batches = math.ceil(len(items) / self.recipe.batch_size)
        for places in np.array_split(rng.permutation(len(items)), batches):
            yield self.collate(self.views(items[at], rng) for at in places)

    @torch.no_grad()
    def held_out_loss(self) -> float:
        self.eval()
        return float(np.mean([self(*batch).item() for batch in self.held_out_batches()]))

    def validate(self) -> dict[str, float | None]:
        return {self.select: self.held_out_loss()}

    def save(self, folder: Path) -> None:
        checkpoint = {
            "model": {name: tensor.cpu().contiguous() for name, tensor in self.tensors().items()},
            "args": argparse.Namespace(method=self.title, **self.recipe.model_dump()),
            "handover": self.handover(self.recipe),
        }
        with replacing(self.course.out) as temporary:
            torch.save(checkpoint, temporary)


def classifier(recipe: Recipe) -> Any:
    """The network as `train` would start it. Its head has no use here."""
    return initial_network(Classification(kind="classification", recipe=recipe, labels=(0, 1)))
