"""Lesion masks, after MMAC's winners: one network, with one output for each lesion."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np
import segmentation_models_pytorch as smp
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ..augmentation import look, random_view, recolour
from ..design import Array, Design
from ..hardware import mixed_precision
from ..preprocessing import Pixels
from ..recipe import TINY, Recipe

if TYPE_CHECKING:
    from snellen_evaluator.cases import Truth

# An image's masks by lesion, at the prepared size. Nobody looked for a lesion that is left out.
Masks = dict[str, Pixels]
UNKNOWN = -1
# Lesions cover about this share of a photo. Starting there saves the steps spent on learning it.
PRIOR_LOGIT = -4.0
ROUND_A_LESION = 0.6

WINNERS = Recipe(
    backbone="resnet34.a1_in1k",
    decoder="unet",
    size=800,
    crop=384,
    least_area=0.7,
    rotate=True,
    jitter=0.2,
    batch_size=8,
    learning_rate=1e-3,
    warmup=0.1,
    flips=True,
)


class Segmentation(Design):
    presets = {
        "unet": WINNERS,
        "unet++": WINNERS.but(decoder="unetplusplus"),
        "deeplabv3+": WINNERS.but(decoder="deeplabv3plus"),
        "manet": WINNERS.but(decoder="manet"),
        "laptop": WINNERS.but(backbone="resnet18.tv_in1k", crop=192, even_light=True, epochs=8),
        "tiny": TINY.but(
            decoder="unet",
            options=TINY.options | {"encoder_depth": 3, "decoder_channels": [32, 16, 16]},
            size=256,
            crop=64,
            epochs=3,
            learning_rate=1e-2,
        ),
    }
    generic = WINNERS
    decoders = ("unet", "unetplusplus", "deeplabv3plus", "manet")
    stride = 32

    lesions: tuple[str, ...]

    @classmethod
    def plan(cls, recipe: Recipe, rules: Any, truth: "Truth[Any]") -> Self:
        return cls(kind=rules.kind, recipe=recipe, lesions=rules.lesions)

    def network(self, *, pretrained: bool, **timm_options: Any) -> nn.Module:
        network = smp.create_model(
            self.recipe.decoder,
            encoder_name=f"tu-{self.recipe.backbone}",
            # Any value but None, False included, loads timm's weights.
            encoder_weights=pretrained or None,
            classes=len(self.lesions),
            **self.recipe.options | timm_options,
        )
        nn.init.constant_(network.segmentation_head[0].bias, PRIOR_LOGIT)
        assert isinstance(network, nn.Module)
        return network

    def targets(self, truth: "Truth[Any]") -> dict[str, Masks]:
        masks: dict[str, Masks] = defaultdict(dict)
        for case, mask in zip(truth.cases, truth.answers, strict=True):
            full = mask.pixels().astype(np.uint8) * 255
            square = cv2.resize(full, (self.recipe.size,) * 2, interpolation=cv2.INTER_AREA)
            masks[case.image][case.lesion] = np.asarray(square, np.uint8)
        return dict(masks)

    def stratum(self, target: Masks) -> float:
        return float(sum(1 << self.lesions.index(k) for k, mask in target.items() if mask.any()))

    @property
    def views_per_epoch(self) -> int:
        return round((self.recipe.size / self.recipe.crop) ** 2)

    def example(
        self, photo: Pixels, target: Masks, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A crop at nearly full resolution, more often than not round a lesion."""
        side = self.recipe.crop
        middle = rng.uniform(side / 2, self.recipe.size - side / 2, 2)
        present = [mask for mask in target.values() if cv2.countNonZero(mask)]
        if present and rng.random() < ROUND_A_LESION:
            points = np.reshape(cv2.findNonZero(present[rng.integers(len(present))]), (-1, 2))
            middle = rng.choice(points) + rng.uniform(-0.4, 0.4, 2) * side
        extent = np.full(2, side * self.recipe.least_area ** rng.uniform(-0.5, 0.5))
        view = random_view(self.recipe, rng, middle=middle, extent=extent)
        masks = np.full((len(self.lesions), side, side), UNKNOWN, np.float32)
        for lesion, mask in target.items():
            masks[self.lesions.index(lesion)] = look(mask, view, side) / 255
        return recolour(look(photo, view, side), self.recipe.jitter, rng), masks

    def frame(self, photo: Pixels) -> Pixels:
        return photo

    def forward(self, network: nn.Module, inputs: Tensor) -> Tensor:
        with mixed_precision(inputs.device):
            logits: Tensor = network(inputs)
        return logits.float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Dice plus cross-entropy, over the lesions that each image was annotated for."""
        known = (targets != UNKNOWN).float()
        targets, chances = targets * known, outputs.sigmoid() * known
        entropy = binary_cross_entropy_with_logits(outputs, targets, known, reduction="sum")
        over = (0, 2, 3)
        dice = (2 * (chances * targets).sum(over) + 1) / ((chances + targets).sum(over) + 1)
        return entropy / known.sum() + (1 - dice).mean()

    def activate(self, outputs: Tensor, flipped: Sequence[int]) -> Tensor:
        return outputs.sigmoid().flip(tuple(flipped))

    @property
    def lesions_asked(self) -> tuple[str, ...]:
        return self.lesions

    def answer(self, values: Array, lesion: str, size: tuple[int, int] | None) -> Array:
        if lesion not in self.lesions:
            raise ValueError(f"This model knows {', '.join(self.lesions)}, and not {lesion}.")
        assert size
        chances = cv2.resize(values[self.lesions.index(lesion)], size[::-1])
        return np.where(chances > 0.5, np.uint8(255), np.uint8(0))
