"""The models that a comparison trains, and the named lists of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.methods import METHODS, pretraining_recipe
from snellen_baselines.recipes import choose_recipe
from snellen_evaluator.errors import InputError, some

KIND = "classification"


@dataclass(frozen=True)
class Contender:
    # A preset of `train` or a timm model, and changes to its recipe.
    model: str
    changes: Mapping[str, Any] = field(default_factory=dict)
    # The method that pre-trains it first, if any, and changes to that recipe.
    method: str | None = None
    method_changes: Mapping[str, Any] = field(default_factory=dict)
    # The contenders that show whether its pre-training helped.
    against: tuple[str, ...] = ()

    def but(self, changes: Mapping[str, Any], method_changes: Mapping[str, Any]) -> Self:
        return replace(
            self,
            changes={**self.changes, **_given(changes)},
            method_changes={**self.method_changes, **_given(method_changes)},
        )

    def starting_from(self, weights: str) -> Self:
        start = {"weights": weights}
        return self.but({}, start) if self.method else self.but(start, {})

    def pretraining(self) -> Recipe:
        assert self.method
        return pretraining_recipe(self.method, self.model, **self.method_changes)

    def recipe(self, checkpoint: str | None = None) -> Recipe:
        changes = dict(self.changes)
        if self.method:
            changes |= METHODS[self.method].handover(self.pretraining()) | {"weights": checkpoint}
        return choose_recipe(KIND, self.model, **changes)

    @property
    def start(self) -> str:
        """Where its weights come from, in a word or two."""
        if self.method:
            return METHODS[self.method].title
        recipe = self.recipe()
        if recipe.layout != "timm":
            return "RETFound"
        return {"timm": "ImageNet", "none": "Random"}.get(recipe.weights, "Own weights")


def _given(changes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if value is not None}


PAPER = {
    "retfound": Contender("retfound", against=("vit-l16",)),
    "uni4eye": Contender("vit-l16", method="uni4eye", against=("vit-l16",)),
    "lesion": Contender("resnet50", method="lesion", against=("resnet50",)),
    # The paper has no supervised ResNet18.
    "multimodal": Contender("resnet18", method="multimodal", against=("resnet50",)),
    "rotation": Contender("resnet18", method="rotation", against=("resnet50",)),
    **{
        name: Contender(name)
        for name in ("vit-b16", "vit-l16", "densenet121", "efficientnet-b3", "vgg16", "resnet50")
    },
}

_SHORT = {"size": 128, "epochs": 12, "batch_size": 32, "least_area": 0.7, "warmup": 0.1}
_VIT = Contender(
    "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    _SHORT | {"learning_rate": 2e-4},
    method_changes={"size": 128, "epochs": 40, "batch_size": 16, "learning_rate": 1e-3},
)
_RESNET = Contender(
    "resnet18.tv_in1k",
    _SHORT,
    method_changes={"size": 80, "epochs": 15, "batch_size": 32},
)
_ON_VIT = replace(_VIT, against=("vit-random", "vit-imagenet"))
_ON_RESNET = replace(_RESNET, against=("resnet-random", "resnet-imagenet"))
# Each method beside the same network from random weights and from ImageNet's.
LAPTOP = {
    "vit-mae": replace(_ON_VIT, method="mae"),
    "vit-uni4eye": replace(_ON_VIT, method="uni4eye"),
    "resnet-lesion": replace(_ON_RESNET, method="lesion").but({}, {"size": 256}),
    "resnet-multimodal": replace(_ON_RESNET, method="multimodal"),
    "resnet-rotation": replace(_ON_RESNET, method="rotation"),
    "vit-random": _VIT.starting_from("none"),
    "vit-imagenet": _VIT,
    "resnet-random": _RESNET.starting_from("none"),
    "resnet-imagenet": _RESNET,
}
LISTS = {"paper": PAPER, "laptop": LAPTOP}


def choose_contenders(
    names: Sequence[str], skip: Collection[str] = (), weights: Sequence[str] = ()
) -> dict[str, Contender]:
    """A name is a list's, a listed model's, a preset's or a timm model's."""
    chosen: dict[str, Contender] = {}
    for name in names:
        chosen |= LISTS.get(name) or {name: (PAPER | LAPTOP).get(name) or Contender(name)}
    files = {name: file for name, _, file in (each.partition("=") for each in weights)}
    if not all(files.values()):
        raise InputError("Give --weights as NAME=FILE, such as retfound=RETFound.pth.")
    if unknown := [name for name in (*skip, *files) if name not in chosen]:
        raise InputError(f"{some(unknown)}: not among the models ({some(chosen, 20)}).")
    chosen |= {name: chosen[name].starting_from(file) for name, file in files.items()}
    return {name: contender for name, contender in chosen.items() if name not in skip}
