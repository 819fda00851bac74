"""From a method's name and a user's changes to a recipe for pre-training."""

from typing import Any

from pydantic import ValidationError

from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.lesion import LesionContrast
from snellen_baselines.pretraining.mae import MAE
from snellen_baselines.pretraining.multimodal import MultiModal
from snellen_baselines.pretraining.pretext import Pretext
from snellen_baselines.pretraining.rotation import Rotation
from snellen_baselines.pretraining.uni4eye import Uni4Eye
from snellen_baselines.recipes import choose_recipe
from snellen_evaluator.challenge.spec import explain
from snellen_evaluator.errors import InputError, printable

METHODS: dict[str, type[Pretext]] = {
    "mae": MAE,
    "uni4eye": Uni4Eye,
    "lesion": LesionContrast,
    "rotation": Rotation,
    "multimodal": MultiModal,
}
# A preset's options that belong to fine-tuning.
_LATER = ("drop_path_rate", "global_pool")
# Crops are whole patches of most vision transformers.
_PATCH = 16


def pretraining_recipe(method: str, model: str | None = None, **changes: Any) -> Recipe:
    """The method's defaults, on the network of a preset or a timm model. None changes nothing."""
    if method not in METHODS:
        raise InputError(f"There is no method {printable(method)}. Use {', '.join(METHODS)}.")
    base = METHODS[method].defaults
    named = choose_recipe("classification", model or base.backbone)
    if named.layout not in ("timm", base.layout):
        raise InputError(f"{method} cannot continue from {model}. Choose another --model.")
    implied: dict[str, Any] = {
        "backbone": named.backbone,
        "even_light": named.even_light,
        "options": {name: value for name, value in named.options.items() if name not in _LATER},
    }
    if named.layout != "timm":
        implied["weights"] = named.weights
    if base.layout == "timm":
        implied |= {"mean": named.mean, "std": named.std}
    changes = {name: value for name, value in changes.items() if value is not None}
    crop = changes.get("size", base.size) * base.crop // base.size
    implied["crop"] = max(32, crop - crop % _PATCH)
    try:
        return base.but(**implied | changes)
    except ValidationError as error:
        raise InputError(" ".join(explain(error))) from None
