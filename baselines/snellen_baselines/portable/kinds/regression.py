"""A number per photo, such as spherical equivalent, after MMAC's winners."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from ..design import Array
from ..pooled import Pooled
from ..recipe import LAPTOP, TINY, Recipe

if TYPE_CHECKING:
    from snellen_evaluator.cases import Truth

# Crops stay large, because the size of the disc and vessels in a photo depends on refraction.
WINNERS = Recipe(
    backbone="efficientnet_b3.ra2_in1k",
    size=512,
    crop=512,
    least_area=0.9,
    rotate=True,
    jitter=0.1,
    warmup=0.1,
    flips=True,
)


class Regression(Pooled):
    presets = {
        "efficientnet-b3": WINNERS,
        "resnet50": WINNERS.but(backbone="resnet50.a1_in1k"),
        "laptop": LAPTOP,
        "tiny": TINY,
    }
    generic = WINNERS

    # The network works in standard deviations from the mean, so one recipe suits any unit.
    mean: float
    deviation: float

    @classmethod
    def plan(cls, recipe: Recipe, rules: Any, truth: "Truth[Any]") -> Self:
        mean, deviation = float(np.mean(truth.answers)), float(np.std(truth.answers))
        return cls(kind=rules.kind, recipe=recipe, mean=mean, deviation=deviation or 1)

    @property
    def width(self) -> int:
        return 1

    def targets(self, truth: "Truth[Any]") -> dict[str, Array]:
        scaled = ((truth.answers - self.mean) / self.deviation).astype(np.float32)
        return {case.image: value for case, value in zip(truth.cases, scaled, strict=True)}

    def stratum(self, target: Array) -> float:
        return float(target)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return smooth_l1_loss(outputs[:, 0], targets)

    def activate(self, outputs: Tensor, flipped: Sequence[int]) -> Tensor:
        return outputs[:, 0] * self.deviation + self.mean

    def evidence(self, outputs: Tensor) -> Tensor:
        """How far the estimate lies from the training mean, on whichever side."""
        return outputs[0].abs()

    def caption(self, values: Array) -> str:
        return f"{values:.2f}"
