"""The objectives that learn from labels: the whole network, or its head alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from snellen_baselines.portable.design import DESIGN_FILE, WEIGHTS_FILE, Array, Design
from snellen_baselines.portable.pooled import Pooled
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.portable.preprocessing import Pixels, normalise
from snellen_baselines.progress import Reporter
from snellen_baselines.trainer import Objective, save_weights
from snellen_baselines.validation import Validation
from snellen_evaluator.errors import InputError


@dataclass(frozen=True)
class Lesson:
    design: Design
    # Prepared photos, held-out ones included.
    photos: Mapping[str, Pixels]
    # Of the training images alone.
    targets: Mapping[str, Any]
    validation: Validation


class FineTuning(Objective):
    def __init__(self, lesson: Lesson, network: nn.Module) -> None:
        super().__init__()
        self.lesson, self.design, self.network = lesson, lesson.design, network
        self.images = list(lesson.targets)
        self.examples_per_epoch = len(self.images) * self.design.views_per_epoch
        self.select = self.design.recipe.select
        self.lower_is_better = lesson.validation.rules.metric(self.select).lower_is_better

    def example(self, index: int, rng: np.random.Generator) -> tuple[Array, ...]:
        image = self.images[index % len(self.images)]
        return self.design.example(self.lesson.photos[image], self.lesson.targets[image], rng)

    def forward(self, *batch: Tensor) -> Tensor:
        photos, targets = batch
        outputs = self.design.forward(self.network, normalise(photos, self.design.recipe))
        return self.design.loss(outputs, targets)

    def held_out_values(self) -> Iterable[Array]:
        # Flips would make validation four times slower, only to rank the same epochs.
        predictor = Predictor(self.design, self.network, flips=False)
        return predictor.values(self.lesson.photos[i] for i in self.lesson.validation.images)

    def validate(self) -> dict[str, float | None]:
        return self.lesson.validation.metrics(self.design, self.held_out_values())

    def whole_network(self) -> nn.Module:
        return self.network

    def save(self, folder: Path) -> None:
        (folder / DESIGN_FILE).write_text(self.design.model_dump_json(indent=2), encoding="utf-8")
        save_weights(self.whole_network(), folder / WEIGHTS_FILE)


class LinearProbe(FineTuning):
    """Each photo passes through the frozen backbone once, and the head learns from its features."""

    def __init__(self, lesson: Lesson, network: Any, reporter: Reporter) -> None:
        head = network.get_classifier()
        if not isinstance(head, nn.Linear):
            name = lesson.design.recipe.backbone
            raise InputError(f"--frozen needs a model whose head is one linear layer, not {name}.")
        super().__init__(lesson, nn.Linear(head.in_features, head.out_features))
        for parameter in self.network.parameters():
            nn.init.zeros_(parameter)
        # Inside a predictor, the backbone is no submodule, so it is neither trained nor stored.
        self.frozen = Predictor(self.design, network, flips=False)
        features = self.features(reporter.track(self.images, "Features", len(self.images)))
        # Features of one total variance, however many they are, let one rate suit any backbone.
        self.mean = features.mean(dim=0)
        self.scale = (features.std(dim=0, correction=0) + 1e-3) * (head.in_features / 64) ** 0.5
        self.training_features = ((features - self.mean) / self.scale).cpu().numpy()
        self.held_out = (self.features(lesson.validation.images) - self.mean) / self.scale

    @torch.no_grad()
    def features(self, images: Iterable[str]) -> Tensor:
        assert isinstance(self.design, Pooled)
        batches = self.frozen.batches(self.lesson.photos[image] for image in images)
        return torch.cat(
            [self.design.forward(self.frozen.network, batch, pre_logits=True) for batch in batches]
        )

    def example(self, index: int, rng: np.random.Generator) -> tuple[Array, ...]:
        return self.training_features[index], self.lesson.targets[self.images[index]]

    def forward(self, *batch: Tensor) -> Tensor:
        features, targets = batch
        return self.design.loss(self.network(features), targets)

    @torch.no_grad()
    def held_out_values(self) -> Iterable[Array]:
        return self.design.activate(self.network(self.held_out), ()).cpu().numpy()

    @torch.no_grad()
    def whole_network(self) -> nn.Module:
        """The backbone, with the standardisation folded into its own head."""
        network: Any = self.frozen.network
        learnt, head = self.network.state_dict(), network.get_classifier()
        head.weight.copy_(learnt["weight"] / self.scale)
        head.bias.copy_(learnt["bias"] - head.weight @ self.mean)
        return self.frozen.network
