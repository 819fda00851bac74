"""The settings of a baseline."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Colour = tuple[float, float, float]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Schedule(Settings):
    """How the trainer optimises. The defaults are those of Zhang et al. and RETFound."""

    epochs: int = Field(default=50, ge=1)
    # Over all processes together, so that the number of GPUs does not change the recipe.
    batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=5e-4, gt=0)
    final_learning_rate: float = Field(default=1e-6, ge=0)
    # A share of the run, so that it scales with `epochs`.
    warmup: float = Field(default=0.2, ge=0, lt=1)
    weight_decay: float = Field(default=0.05, ge=0)
    layer_decay: float | None = Field(default=None, gt=0, le=1)
    seed: int = Field(default=0, ge=0, lt=2**32)


class Preprocessing(Settings):
    """How a photo becomes a network's input."""

    # Photos are resized to a square of `size`, and the network sees a square of `crop` from it.
    size: int = Field(default=256, ge=32)
    crop: int = Field(default=224, ge=32)
    even_light: bool = False
    # RGB, on a scale of 0 to 1. The defaults are ImageNet's.
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)


class Recipe(Schedule, Preprocessing):
    # A timm model name, and arguments for `timm.create_model`.
    backbone: str
    options: dict[str, Any] = {}
    # An architecture of segmentation-models-pytorch.
    decoder: str | None = None
    # "timm" for the backbone's published weights, "none", a file, or "hf-hub:OWNER/REPO".
    weights: str = "timm"
    layout: Literal["timm", "mae", "dinov2"] = "timm"
    frozen: bool = False

    # Augmentation: the least share of the photo that a crop keeps, turns, and colour changes.
    least_area: float = Field(default=0.2, gt=0, le=1)
    rotate: bool = False
    jitter: float = Field(default=0, ge=0, lt=1)

    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    # The share of a grade's target that goes to each grade next to it.
    neighbour_smoothing: float = Field(default=0, ge=0, lt=1 / 3)

    validation_share: float = Field(default=0.2, gt=0, lt=1)
    # The validation metric whose best epoch is kept.
    select: str = "score"
    # Average each answer over the photo and its three flips.
    flips: bool = False

    def but(self, **changes: Any) -> "Recipe":
        return Recipe.model_validate(self.model_dump() | changes)


# Small enough to learn synthetic photos in seconds, from no downloaded weights.
TINY = Recipe(
    backbone="resnet10t",
    options={"channels": [16, 32, 48, 64], "stem_width": 16},
    weights="none",
    size=96,
    crop=96,
    least_area=0.9,
    epochs=15,
    learning_rate=5e-3,
)

# A quarter of an hour for 400 photos on two cores. Small lesions need the resolution.
LAPTOP = Recipe(
    backbone="resnet18.tv_in1k",
    size=448,
    crop=448,
    even_light=True,
    least_area=0.75,
    rotate=True,
    jitter=0.2,
    epochs=22,
    learning_rate=3e-4,
    warmup=0.1,
    flips=True,
)
