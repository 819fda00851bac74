"""Grad-CAM (Selvaraju et al. 2020) for convolutional networks and vision transformers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from snellen_baselines.photos import photos_in, read_frame
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.pooled import Pooled
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.portable.preprocessing import Pixels, prepare
from snellen_baselines.progress import Reporter
from snellen_baselines.runs import require_finished
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.images import image_id

SHEET_FILE = "sheet.png"
SHEET_ROWS = 8
THUMBNAIL_WIDTH = 384


def explain(runs: Sequence[Path], images: Path, out: Path, only: Sequence[str] = ()) -> Path:
    """Write `out/<run>/<image>.png` for each photo, and return a sheet of the first few."""
    files = photos_in(images)
    chosen = list(dict.fromkeys(map(image_id, only))) or list(files)
    if unknown := [image for image in chosen if image not in files]:
        raise InputError(f"{images} has no image called {some(unknown)}.")
    sheet = draw_overlays(runs, {image: files[image] for image in chosen}, out)
    sheet.savefig(out / SHEET_FILE, dpi=150)
    return out / SHEET_FILE


def draw_overlays(runs: Sequence[Path], files: Mapping[str, Path], out: Path) -> Figure:
    chosen = list(files)
    named = {run.resolve().name: run for run in runs}
    if len(named) < len(runs):
        raise InputError("Overlays are filed under their run's name, so each run needs its own.")
    for run in runs:
        require_finished(run)

    rows = {image: [(_thumbnail(read_frame(files[image])), image)] for image in chosen[:SHEET_ROWS]}
    for name, run in named.items():
        predictor = Predictor.load(run)
        if not isinstance(predictor.design, Pooled):
            raise InputError(f"{run} draws masks, which show where it looked. Use `predict`.")
        (out / name).mkdir(parents=True, exist_ok=True)
        for image in Reporter().track(chosen, "Explaining", len(chosen)):
            pixels = read_frame(files[image])
            heat, values = heat_map(predictor, pixels)
            picture = _overlay(pixels, heat)
            (out / name / f"{image}.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
            if image in rows:
                caption = f"{name}\n{predictor.design.caption(values)}"
                rows[image].append((_thumbnail(picture), caption))
    return _sheet(list(rows.values()))


def heat_map(predictor: Predictor, frame: Pixels) -> tuple[Array, Array]:
    """Weights from 0 to 1 for each pixel of a BGR frame, and the answer that they explain."""
    design, recipe = predictor.design, predictor.design.recipe
    assert isinstance(design, Pooled)
    (inputs,) = predictor.batches([prepare(frame, recipe)])
    with torch.enable_grad():
        activations, outputs = _trace(predictor.network.requires_grad_(False), inputs)
        (gradients,) = torch.autograd.grad(design.evidence(outputs[0]), activations)
    activations, gradients = (_as_grid(predictor.network, t) for t in (activations, gradients))
    coarse = (gradients.mean(dim=(1, 2), keepdim=True) * activations.detach()).sum(dim=0).relu()
    seen = cv2.resize((coarse / coarse.max().clamp(min=1e-30)).cpu().numpy(), (recipe.crop,) * 2)
    # The margin that the centre crop left out gets no weight.
    square = np.zeros((recipe.size, recipe.size), np.float32)
    design.frame(square)[:] = seen  # type: ignore[arg-type]
    values = design.activate(outputs.detach(), ())[0].cpu().numpy()
    return cv2.resize(square, frame.shape[1::-1]), values


def _trace(network: Any, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The last layer whose positions still reach the answer, and the outputs."""
    if not hasattr(network, "num_prefix_tokens"):
        features = network.forward_features(inputs).requires_grad_()
        return features, network.forward_head(features)
    # Under class-token pooling, the patch tokens that leave the last block affect nothing.
    caught: list[Tensor] = []
    with network.blocks[-1].norm1.register_forward_hook(
        lambda module, arguments, output: caught.append(output.requires_grad_())
    ):
        outputs = network(inputs)
    return caught[0], outputs


def _as_grid(network: Any, batch: Tensor) -> Tensor:
    """A batch of one as channels, rows and columns."""
    if batch.ndim == 3:
        patches = batch[0, getattr(network, "num_prefix_tokens", 0) :]
        return patches.T.reshape(batch.shape[2], round(len(patches) ** 0.5), -1)
    channels_last = getattr(network, "output_fmt", None) == "NHWC"
    return batch[0].permute(2, 0, 1) if channels_last else batch[0]


def _overlay(frame: Pixels, heat: Array) -> Pixels:
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    return np.asarray(cv2.addWeighted(frame, 0.6, colours, 0.4, 0), np.uint8)


def _thumbnail(picture: Pixels) -> Array:
    scale = THUMBNAIL_WIDTH / picture.shape[1]
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[..., ::-1]


def _sheet(rows: Sequence[Sequence[tuple[Array, str]]]) -> Figure:
    figure = Figure(figsize=(2.4 * len(rows[0]), 2.8 * len(rows)), layout="constrained")
    # A wide sheet is shrunk to fit a page, and its captions with it.
    size = min(max(9, 1.5 * len(rows[0])), 15)
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for line, row in zip(grid, rows, strict=True):
        for axes, (picture, caption) in zip(line, row, strict=True):
            axes.imshow(picture)
            axes.set_title(caption, fontsize=size, parse_math=False)
            axes.set_axis_off()
    return figure
