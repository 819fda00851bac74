"""A network with the weights that training starts from."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import load_file
from torch import nn

from snellen_baselines.portable.design import Design
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.retfound import LAYOUTS, check_names, load_retfound
from snellen_evaluator.errors import InputError

HUB = "hf-hub:"


def initial_network(design: Design) -> nn.Module:
    recipe = design.recipe
    _check_buildable(design)
    if recipe.layout in LAYOUTS:
        if recipe.weights in ("none", "timm"):
            raise InputError(
                f"RETFound needs its own checkpoint, not --weights {recipe.weights}. "
                "For the same network with other weights, use --model vit-l16."
            )
        checkpoint = read_checkpoint(recipe)
        network = design.network(pretrained=False)
        load_retfound(network, checkpoint, LAYOUTS[recipe.layout], recipe.weights)
        return network
    if recipe.weights == "none":
        return design.network(pretrained=False)
    if recipe.weights == "timm":
        return published_network(design)
    state = checked_state(recipe)
    try:
        return design.network(pretrained=True, pretrained_cfg_overlay={"state_dict": state})
    except RuntimeError as error:
        fault = str(error).splitlines()[-1].strip()
        raise InputError(f"{recipe.weights} does not fit the network: {fault}") from None


def _check_buildable(design: Design) -> None:
    """Try the architecture without memory or weights, so that its faults are told from theirs."""
    name, side = design.recipe.backbone, design.recipe.crop
    try:
        with torch.device("meta"):
            design.network(pretrained=False).eval()(torch.empty(2, 3, side, side))
    except NotImplementedError:
        pass  # An operation that only a real device has.
    except (TypeError, ValueError, AssertionError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be built for this task, on crops of {side} px ({error!r}). "
            "Choose another --model or --size."
        ) from None


def published_network(design: Design) -> nn.Module:
    name = design.recipe.backbone
    published = timm.get_pretrained_cfg(name)
    advice = "Give a file with --weights FILE, or start at random with --weights none."
    if not (published and published.has_weights):
        raise InputError(f"timm publishes no weights for {name}. {advice}")
    try:
        return design.network(pretrained=True)
    except OSError as error:
        raise InputError(
            f"The weights of {name} could not be downloaded ({hub_failure(error)}). {advice}"
        ) from None


def checked_state(recipe: Recipe) -> dict[str, Any]:
    """A timm model's tensors less its classifier. timm itself would skip any that are misnamed."""
    checkpoint = read_checkpoint(recipe)
    state = checkpoint.get("state_dict", checkpoint.get("model", checkpoint))
    with torch.device("meta"):
        model: Any = timm.create_model(recipe.backbone, **recipe.options)
    heads = model.pretrained_cfg["classifier"]
    fresh = tuple(f"{head}." for head in ([heads] if isinstance(heads, str) else heads))

    def counts(key: str) -> bool:
        # Older checkpoints lack batch normalisation's step counter, which holds nothing learnt.
        return not key.startswith(fresh) and not key.endswith("num_batches_tracked")

    check_names(set(filter(counts, model.state_dict())), set(filter(counts, state)), recipe.weights)
    return {key: state[key] for key in filter(counts, state)}


def read_checkpoint(recipe: Recipe) -> Mapping[str, Any]:
    """Read tensors and plain data. Code in a pickle is refused, never run."""
    path = download(recipe) if recipe.weights.startswith(HUB) else Path(recipe.weights)
    if not path.is_file():
        raise InputError(f"{path} is not a file. For a model hub's, write {HUB}OWNER/REPO.")
    refusal = InputError(
        f"{path} is not a checkpoint that can be read safely: it is damaged, "
        "or holds more than named tensors and plain data."
    )
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([argparse.Namespace]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    # A damaged pickle can raise almost anything.
    except Exception:
        raise refusal from None
    if not isinstance(checkpoint, Mapping):
        raise refusal
    return checkpoint


def download(recipe: Recipe) -> Path:
    repo = recipe.weights.removeprefix(HUB)
    # RETFound's repositories each name their file after themselves.
    file = f"{repo.rpartition('/')[2]}.pth" if recipe.layout in LAYOUTS else "model.safetensors"
    try:
        return Path(hf_hub_download(repo, file))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{file} could not be downloaded ({hub_failure(error)}). If {repo} is gated, as "
            "RETFound is, request access on its Hugging Face page and run `hf auth login`. "
            "Or give a copy with --weights FILE, or choose an open model such as --model resnet50."
        ) from None


def hub_failure(error: Exception) -> str:
    # The hub client words a refusal as a connection problem, and keeps the status on the cause.
    for link in (error, error.__cause__):
        if isinstance(link, HfHubHTTPError):
            return f"the hub answered {link.response.status_code}"
    return "the hub could not be reached" if isinstance(error, OSError) else str(error)
