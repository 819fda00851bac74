"""From a model's name and a user's changes to a recipe that can be trained."""

from typing import Any

import timm
from pydantic import ValidationError

from snellen_baselines.portable.design import Design, design_class, designed_kinds
from snellen_baselines.portable.pooled import Pooled
from snellen_baselines.portable.recipe import Recipe
from snellen_evaluator.challenge.spec import explain
from snellen_evaluator.errors import InputError

# A head alone takes milliseconds an epoch, and bears a higher rate than a pre-trained network.
FROZEN = {
    "epochs": 60,
    "batch_size": 64,
    "learning_rate": 2e-3,
    "layer_decay": None,
    "flips": False,
}


def choose_recipe(kind: str, model: str | None = None, **changes: Any) -> Recipe:
    """A preset, or any timm model, with `changes` to its settings. None changes nothing."""
    if kind not in designed_kinds():
        raise InputError(f"There are no baselines for {kind}.")
    design = design_class(kind)
    changes = {name: value for name, value in changes.items() if value is not None}
    model = model or next(iter(design.presets))
    base = design.presets.get(model) or design.generic.but(backbone=model)
    try:
        recipe = base.but(**changes)
        recipe = base.but(**_implied(design, base, recipe) | changes)
    except ValidationError as error:
        raise InputError(" ".join(explain(error))) from None
    _check(design, recipe)
    return recipe


def _implied(design: type[Design], base: Recipe, recipe: Recipe) -> dict[str, Any]:
    """The settings that follow from others, unless the user sets them too."""
    try:
        published = timm.get_pretrained_cfg(recipe.backbone, allow_unregistered=False)
    except RuntimeError:
        raise InputError(
            f"{recipe.backbone} is neither a timm model nor a preset of this task "
            f"({', '.join(design.presets)})."
        ) from None
    implied: dict[str, Any] = dict(FROZEN) if recipe.frozen else {}
    # RETFound was trained with ImageNet's statistics, whatever timm says of its architecture.
    if published and recipe.layout == "timm":
        implied |= {"mean": published.mean, "std": published.std}
    crop = recipe.size * base.crop // base.size
    implied["crop"] = max(32, crop - crop % design.stride)
    return implied


def _check(design: type[Design], recipe: Recipe) -> None:
    if recipe.decoder not in design.decoders:
        known = ", ".join(filter(None, design.decoders)) or "none"
        raise InputError(f"There is no decoder {recipe.decoder} for this task. It has: {known}.")
    if recipe.crop > recipe.size:
        raise InputError(f"A crop of {recipe.crop} does not fit in a size of {recipe.size}.")
    if recipe.size % design.stride or recipe.crop % design.stride:
        raise InputError(f"For this task, size and crop must be multiples of {design.stride}.")
    if recipe.frozen and not issubclass(design, Pooled):
        raise InputError("--frozen trains a linear head, so it cannot draw masks.")
