"""A checkpoint of `pretrain` names its own network, so that `train --weights` needs no more."""

from pathlib import Path
from typing import Any

from timm.models import split_model_name_tag

from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.weights import read_checkpoint
from snellen_evaluator.errors import InputError, printable


def starting_recipe(kind: str, model: str | None = None, **changes: Any) -> Recipe:
    """As `choose_recipe`, on the network that the weights were pre-trained as."""
    asked = choose_recipe(kind, model, **changes)
    if not (Path(asked.weights).is_file() and (made := read_checkpoint(asked).get("handover"))):
        return asked
    # RETFound's preset stands for its way of loading and training, at any size of network.
    free = not changes.get("backbone") and (not model or asked.layout == made["layout"] != "timm")
    wanted, own = (split_model_name_tag(name)[0] for name in (asked.backbone, made["backbone"]))
    if not free and wanted != own:
        raise InputError(
            f"{asked.weights} was pre-trained as {printable(own)}, not {wanted}. "
            "Leave out --model and --backbone."
        )
    if not model and asked.layout != made["layout"]:
        model = made["backbone"]
    options = choose_recipe(kind, model).options | made["options"]
    return choose_recipe(kind, model, **changes | made | {"options": options})
