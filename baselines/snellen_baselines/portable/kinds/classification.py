"""Grading: RETFound, and the supervised models that Zhang et al. compare it with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..design import Array
from ..pooled import Pooled
from ..recipe import LAPTOP, TINY, Recipe

if TYPE_CHECKING:
    from snellen_evaluator.cases import Truth

PAPER = Recipe(backbone="resnet50.a1_in1k", select="auroc")
VIT = PAPER.but(layer_decay=0.65, options={"drop_path_rate": 0.2})


class Classification(Pooled):
    presets = {
        "retfound": VIT.but(
            backbone="vit_large_patch16_224",
            options=VIT.options | {"global_pool": "avg"},
            weights="hf-hub:YukunZhou/RETFound_mae_natureCFP",
            layout="mae",
        ),
        "retfound-dinov2": VIT.but(
            backbone="vit_large_patch14_dinov2",
            weights="hf-hub:YukunZhou/RETFound_dinov2_meh",
            layout="dinov2",
        ),
        "vit-b16": VIT.but(backbone="vit_base_patch16_224.augreg_in21k_ft_in1k"),
        "vit-l16": VIT.but(backbone="vit_large_patch16_224.augreg_in21k_ft_in1k"),
        "densenet121": PAPER.but(backbone="densenet121.tv_in1k"),
        "efficientnet-b3": PAPER.but(backbone="efficientnet_b3.ra2_in1k"),
        "vgg16": PAPER.but(backbone="vgg16.tv_in1k"),
        "resnet50": PAPER,
        "laptop": LAPTOP.but(label_smoothing=0, neighbour_smoothing=0.15),
        "tiny": TINY,
    }
    generic = PAPER

    labels: tuple[int, ...]

    @classmethod
    def plan(cls, recipe: Recipe, rules: Any, truth: "Truth[Any]") -> Self:
        return cls(kind=rules.kind, recipe=recipe, labels=tuple(rules.labels))

    @property
    def width(self) -> int:
        return len(self.labels)

    def targets(self, truth: "Truth[Any]") -> dict[str, Array]:
        spread = np.eye(self.width, k=1) + np.eye(self.width, k=-1)
        spread *= self.recipe.neighbour_smoothing
        shares = (spread + np.diag(1 - spread.sum(axis=1))).astype(np.float32)
        return {
            case.image: shares[self.labels.index(grade)]
            for case, grade in zip(truth.cases, truth.answers.labels, strict=True)
        }

    def stratum(self, target: Array) -> float:
        return float(target.argmax())

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(outputs, targets, label_smoothing=self.recipe.label_smoothing)

    def activate(self, outputs: Tensor, flipped: Sequence[int]) -> Tensor:
        return outputs.softmax(dim=1)

    def evidence(self, outputs: Tensor) -> Tensor:
        return outputs.max()

    def caption(self, values: Array) -> str:
        return f"grade {self.labels[values.argmax()]}, p = {values.max():.2f}"
