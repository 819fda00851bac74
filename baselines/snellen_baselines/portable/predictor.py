"""A network and its design, ready to answer."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from .design import WEIGHTS_FILE, Array, Design, read_design
from .hardware import best_device, place
from .preprocessing import Pixels, normalise, prepare

FLIPS = ((), (-1,), (-2,), (-2, -1))
PIXELS_PER_BATCH = {"cpu": 16 * 224**2, "cuda": 64 * 224**2}


class Predictor:
    def __init__(self, design: Design, network: nn.Module, *, flips: bool) -> None:
        self.design = design
        self.device = best_device()
        self.network = place(network, self.device).eval()
        self.flips = FLIPS if flips else FLIPS[:1]
        self.batch_size = max(1, PIXELS_PER_BATCH[self.device.type] // design.recipe.size**2)

    @classmethod
    def load(cls, folder: Path) -> Self:
        design = read_design(folder)
        network = design.network(pretrained=False)
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        return cls(design, network, flips=design.recipe.flips)

    def batches(self, photos: Iterable[Pixels]) -> Iterator[Tensor]:
        """Prepared photos as the network's inputs."""
        framed = map(self.design.frame, photos)
        while batch := list(islice(framed, self.batch_size)):
            yield normalise(torch.from_numpy(np.stack(batch)).to(self.device), self.design.recipe)

    def values(self, photos: Iterable[Pixels]) -> Iterator[Array]:
        """The activated outputs for each prepared photo."""
        for inputs in self.batches(photos):
            with torch.inference_mode():
                views = [
                    self.design.activate(self.design.forward(self.network, inputs.flip(axes)), axes)
                    for axes in self.flips
                ]
                mean = torch.stack(views).mean(dim=0)
            yield from mean.cpu().numpy()

    def answer(self, frame: Pixels, lesion: str = "") -> Array:
        """The answer for one BGR frame."""
        (values,) = self.values([prepare(frame, self.design.recipe)])
        return self.design.answer(values, lesion, (frame.shape[0], frame.shape[1]))
