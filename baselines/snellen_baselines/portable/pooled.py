"""The part shared by the kinds whose answer is about the whole photo."""

from abc import abstractmethod
from typing import Any

import numpy as np
import timm
from torch import Tensor, nn

from .augmentation import look, random_resized_crop, recolour
from .design import Array, Design
from .hardware import mixed_precision
from .preprocessing import Pixels, centre


class Pooled(Design):
    """A stock timm model, whose head maps pooled features to a few numbers."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers the head gives."""

    @abstractmethod
    def evidence(self, outputs: Tensor) -> Tensor:
        """The one number, from a photo's raw outputs, that a heat map explains."""

    @abstractmethod
    def caption(self, values: Array) -> str: ...

    def network(self, *, pretrained: bool, **timm_options: Any) -> nn.Module:
        options = self.recipe.options | timm_options
        published = timm.get_pretrained_cfg(self.recipe.backbone)
        if published and published.fixed_input_size:
            options["img_size"] = self.recipe.crop
        return timm.create_model(
            self.recipe.backbone, pretrained=pretrained, num_classes=self.width, **options
        )

    def example(self, photo: Pixels, target: Any, rng: np.random.Generator) -> tuple[Array, Array]:
        seen = look(photo, random_resized_crop(self.recipe, rng), self.recipe.crop)
        return recolour(seen, self.recipe.jitter, rng), target

    def frame(self, photo: Pixels) -> Pixels:
        return centre(photo, self.recipe.crop)

    def forward(self, network: Any, inputs: Tensor, *, pre_logits: bool = False) -> Tensor:
        with mixed_precision(inputs.device):
            features = network.forward_features(inputs)
        # Sixteen bits would round the answer itself to two or three digits.
        outputs: Tensor = network.forward_head(features.float(), pre_logits=pre_logits)
        return outputs

    def answer(self, values: Array, lesion: str, size: tuple[int, int] | None) -> Array:
        return values
