"""The masked autoencoder, RETFound's own method: hide most patches, and rebuild their pixels."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn.functional import mse_loss

from snellen_baselines.portable.design import Array
from snellen_baselines.portable.hardware import mixed_precision
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.portable.preprocessing import centre, normalise
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.autoencoder import Autoencoder, patches, pick
from snellen_baselines.pretraining.pretext import Item, Pretext

HIDDEN_SHARE = 0.75
SHEET_FILE = "reconstructions.png"
SHEET_PHOTOS = 6


class MAE(Pretext):
    title = "MAE"
    defaults = Recipe(
        backbone="vit_large_patch16_224",
        weights="none",
        layout="mae",
        epochs=200,
        batch_size=64,
        learning_rate=1.5e-4,
        warmup=0.05,
        validation_share=0.1,
    )
    # Of each of `targets`.
    channels: ClassVar[tuple[int, ...]] = (3,)

    network: Autoencoder

    @classmethod
    def handover(cls, recipe: Recipe) -> dict[str, Any]:
        options = recipe.options | Classification.presets["retfound"].options
        return super().handover(recipe) | {"options": options}

    def build(self) -> Autoencoder:
        return Autoencoder(self.recipe, self.channels)

    def targets(self, inputs: Tensor) -> list[Tensor]:
        """The picture that each decoder rebuilds."""
        return [inputs]

    def deal(self, rng: np.random.Generator) -> list[Array]:
        """The places of the patches that are shown, and of those that are hidden."""
        order = rng.permutation(self.network.encoder.patch_embed.num_patches)
        return np.split(order, [int(len(order) * (1 - HIDDEN_SHARE))])

    def views(self, item: Item, rng: np.random.Generator) -> tuple[Array, ...]:
        return self.view(self.course.photos[item[0]], rng), *self.deal(rng)

    def forward(self, *batch: Tensor) -> Tensor:
        photos, shown, hidden = batch
        inputs = normalise(photos, self.recipe)
        with mixed_precision(inputs.device):
            rebuilt = self.network(inputs, shown, hidden)
        errors = [
            mse_loss(guess.float(), pick(patches(target, self.network.side), hidden))
            for guess, target in zip(rebuilt, self.targets(inputs), strict=True)
        ]
        return torch.stack(errors).mean()

    def tensors(self) -> dict[str, Tensor]:
        return self.network.in_retfound_layout()

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        rng, images = np.random.default_rng(self.recipe.seed), self.course.held_out[:SHEET_PHOTOS]
        photos, shown, hidden = self.collate(
            (centre(self.course.photos[i], self.recipe.crop), *self.deal(rng)) for i in images
        )
        rebuilt = self.network.eval()(normalise(photos, self.recipe), shown, hidden)[0]
        colours = rebuilt.unflatten(2, (-1, 3)).cpu() * torch.tensor(self.recipe.std)
        colours = (colours + torch.tensor(self.recipe.mean)).flatten(2).clamp(0, 1)
        rows = {
            "Held-out photo": photos.cpu() / 255,
            "Shown": self.painted(photos, hidden, torch.full_like(colours, 0.5)),
            "Filled in": self.painted(photos, hidden, colours),
        }
        figure = Figure(figsize=(0.3 + 1.8 * len(images), 5.5), layout="constrained")
        grid = figure.subplots(len(rows), len(images), squeeze=False)
        for line, (title, pictures) in zip(grid, rows.items(), strict=True):
            line[0].set_ylabel(title)
            for axes, picture in zip(line, pictures, strict=True):
                axes.imshow(picture.numpy())
                axes.set(xticks=[], yticks=[])
        figure.savefig(folder / SHEET_FILE, dpi=120)
        super().save(folder)

    def painted(self, photos: Tensor, hidden: Tensor, colours: Tensor) -> Tensor:
        """The photos, from 0 to 1, with `colours` in the place of the hidden patches."""
        side, across = self.network.side, self.recipe.crop // self.network.side
        rows = patches(photos.cpu().permute(0, 3, 1, 2) / 255, side)
        rows = rows.scatter(1, hidden.cpu()[..., None].expand_as(colours), colours)
        return rows.view(-1, across, across, side, side, 3).transpose(2, 3).reshape(photos.shape)
