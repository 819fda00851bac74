"""Uni4Eye's 2-D part: a masked autoencoder whose second decoder rebuilds the gradient map."""

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from snellen_baselines.pretraining.mae import MAE


def gradient_map(pictures: Tensor) -> Tensor:
    """The length of the grey level's Sobel gradient, scaled so that a step of 1 gives 1."""
    across = pictures.new_tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4
    grey = pad(pictures.mean(dim=1, keepdim=True), (1, 1, 1, 1), mode="replicate")
    slopes = conv2d(grey, torch.stack([across, across.T])[:, None])
    return torch.hypot(slopes[:, :1], slopes[:, 1:])


class Uni4Eye(MAE):
    title = "Uni4Eye"
    channels = (3, 1)

    def targets(self, inputs: Tensor) -> list[Tensor]:
        return [inputs, gradient_map(inputs)]
