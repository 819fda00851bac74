"""What each task kind provides to the baselines. Nothing else branches on the kind."""

import json
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from . import kinds
from .preprocessing import Pixels
from .recipe import Recipe, Settings

if TYPE_CHECKING:
    from snellen_evaluator.cases import Truth

DESIGN_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"

Array = NDArray[Any]


class Design(Settings, ABC):
    """A model apart from its weights: its recipe, its scale, and the behaviour of its kind."""

    # Recipes by name. The first is the default.
    presets: ClassVar[Mapping[str, Recipe]]
    # The recipe for a timm model that has no preset.
    generic: ClassVar[Recipe]
    decoders: ClassVar[tuple[str | None, ...]] = (None,)
    # The side of the network's input must be a multiple of this.
    stride: ClassVar[int] = 1

    kind: str
    recipe: Recipe

    @classmethod
    @abstractmethod
    def plan(cls, recipe: Recipe, rules: Any, truth: "Truth[Any]") -> Self:
        """The design for a dataset, given the evaluator's rules of this kind."""

    @abstractmethod
    def network(self, *, pretrained: bool, **timm_options: Any) -> nn.Module: ...

    @abstractmethod
    def targets(self, truth: "Truth[Any]") -> dict[str, Any]:
        """What to learn from each image."""

    @abstractmethod
    def stratum(self, target: Any) -> float:
        """Sorts images, so that the validation split can sample evenly along this order."""

    @property
    def views_per_epoch(self) -> int:
        return 1

    @abstractmethod
    def example(self, photo: Pixels, target: Any, rng: np.random.Generator) -> tuple[Array, Array]:
        """A random view of a prepared photo, and its target."""

    @abstractmethod
    def frame(self, photo: Pixels) -> Pixels:
        """The part of a prepared photo that predictions are made from."""

    @abstractmethod
    def forward(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """The network's raw outputs, computed in mixed precision and given in fp32."""

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def activate(self, outputs: Tensor, flipped: Sequence[int]) -> Tensor:
        """Raw outputs as values to average, for inputs that were flipped along these axes."""

    @property
    def lesions_asked(self) -> tuple[str, ...]:
        """The lesion of each case that one image gives."""
        return ("",)

    @abstractmethod
    def answer(self, values: Array, lesion: str, size: tuple[int, int] | None) -> Array:
        """What a bundle's `predict` returns for one case."""


def designed_kinds() -> list[str]:
    """A task kind need not have baselines."""
    return [module.name for module in pkgutil.iter_modules(kinds.__path__)]


def design_class(kind: str) -> type[Design]:
    # Imported by name, so that a classifier never pays for the segmentation library.
    found: type[Design] = getattr(import_module(f".kinds.{kind}", __package__), kind.title())
    return found


def read_design(folder: Path) -> Design:
    stored = json.loads((folder / DESIGN_FILE).read_bytes())
    return design_class(stored["kind"]).model_validate(stored)
