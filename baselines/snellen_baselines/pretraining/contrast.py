"""What the methods share that tell one example from the rest of its batch."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from snellen_baselines.portable.hardware import mixed_precision
from snellen_baselines.portable.preprocessing import normalise
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.pretext import Pretext, classifier

EMBEDDING = 128
RESNET = Recipe(
    backbone="resnet18",
    weights="none",
    jitter=0.4,
    epochs=200,
    batch_size=64,
    learning_rate=1e-3,
    warmup=0.05,
    validation_share=0.1,
)


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return functional.normalize(rows) @ functional.normalize(columns).T


def simclr_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Each view must pick out its twin from all the other views."""
    views = torch.cat([first, second])
    logits = (cosines(views, views) / temperature).fill_diagonal_(-torch.inf)
    twins = torch.arange(len(views), device=views.device).roll(len(first))
    return functional.cross_entropy(logits, twins)


def instance_softmax_loss(anchors: Tensor, twins: Sequence[Tensor], temperature: float) -> Tensor:
    """Each twin must be taken for its own anchor, and no anchor for another."""
    own = torch.arange(len(anchors), device=anchors.device)
    drawn = [functional.cross_entropy(cosines(each, anchors) / temperature, own) for each in twins]
    mistaken = (cosines(anchors, anchors) / temperature).softmax(dim=1) * (own != own[:, None])
    return torch.stack(drawn).sum() - torch.log1p(-mistaken).sum() / len(anchors)


class Contrastive(Pretext):
    """A backbone, and a projection of its features that the checkpoint leaves out."""

    contrasts = True
    width: ClassVar[int] = EMBEDDING

    network: nn.ModuleDict

    def build(self) -> nn.ModuleDict:
        backbone = classifier(self.recipe)
        backbone.reset_classifier(0)
        features = backbone.head_hidden_size
        projection = nn.Sequential(
            nn.Linear(features, features), nn.ReLU(), nn.Linear(features, self.width)
        )
        return nn.ModuleDict({"backbone": backbone, "projection": projection})

    def embed(self, *views: Tensor) -> tuple[Tensor, ...]:
        # In one pass, or batch normalisation's statistics would differ between twins.
        inputs = normalise(torch.cat(views), self.recipe)
        with mixed_precision(inputs.device):
            features = self.network["backbone"](inputs)
        embedded: Tensor = self.network["projection"](features.float())
        return embedded.chunk(len(views))

    def tensors(self) -> dict[str, Tensor]:
        return self.network["backbone"].state_dict()
