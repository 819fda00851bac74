"""Rotation-oriented learning: half of the embedding tells the turn, and half tells the photo."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from snellen_baselines.portable.design import Array
from snellen_baselines.pretraining.contrast import (
    EMBEDDING,
    RESNET,
    Contrastive,
    instance_softmax_loss,
)
from snellen_baselines.pretraining.pretext import Item

TEMPERATURE = 0.1
TURNS = 4


class Rotation(Contrastive):
    title = "Rotation-oriented"
    defaults = RESNET
    width = 2 * EMBEDDING

    def build(self) -> nn.ModuleDict:
        network = super().build()
        network["turn"] = nn.Linear(EMBEDDING, TURNS)
        return network

    def views(self, item: Item, rng: np.random.Generator) -> tuple[Array, ...]:
        photo, turns = self.course.photos[item[0]], rng.integers(TURNS, size=2)
        return *(np.rot90(self.view(photo, rng), turn) for turn in turns), turns

    def forward(self, *batch: Tensor) -> Tensor:
        *views, turns = batch
        oriented, upright = torch.stack(self.embed(*views)).chunk(2, dim=2)
        told = cross_entropy(self.network["turn"](oriented).flatten(0, 1), turns.T.flatten())
        return told + instance_softmax_loss(upright[0], [upright[1]], TEMPERATURE)
