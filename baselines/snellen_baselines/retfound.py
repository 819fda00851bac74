"""RETFound's published checkpoints, mapped strictly onto timm's vision transformer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from snellen_evaluator.errors import InputError, count, some


@dataclass(frozen=True)
class Layout:
    # The checkpoint's entry that holds the tensors, and what precedes the encoder's names.
    entry: str
    prefix: str
    # Prefixes of the tensors that served pre-training alone, and of those that start afresh.
    dropped: tuple[str, ...]
    fresh: tuple[str, ...]


LAYOUTS = {
    "mae": Layout("model", "", ("norm.", "mask_token", "decoder_"), ("head.", "fc_norm.")),
    "dinov2": Layout(
        "teacher", "backbone.", ("mask_token", "dino_head.", "ibot_head."), ("head.",)
    ),
}


def check_names(expected: set[str], found: set[str], name: str) -> None:
    """Refuse weights of which any would go unloaded: training would go on, and learn little."""
    faults = [
        f"{verb} {count(len(names), noun)} ({some(sorted(names), 3)})"
        for verb, noun, names in (
            ("lacks", "tensor", expected - found),
            ("has", "unknown tensor", found - expected),
        )
        if names
    ]
    if faults:
        raise InputError(f"{name} does not fit the network: it {' and '.join(faults)}.")


def load_retfound(network: Any, checkpoint: Any, layout: Layout, name: str) -> None:
    """Fill every tensor of `network` but the layout's fresh ones, or raise `InputError`."""
    stored = checkpoint.get(layout.entry)
    if not isinstance(stored, Mapping):
        raise InputError(
            f"{name} is not this variant of RETFound: it has no '{layout.entry}' entry."
        )
    state: dict[str, Tensor] = {key.removeprefix(layout.prefix): stored[key] for key in stored}
    state = {key: value for key, value in state.items() if not key.startswith(layout.dropped)}
    wanted = {k: v for k, v in network.state_dict().items() if not k.startswith(layout.fresh)}
    check_names(set(wanted), set(state), name)

    # Only a square grid can be resized. Any other fails the check of shapes.
    if math.sqrt(state["pos_embed"].shape[1] - 1).is_integer():
        state["pos_embed"] = resample_abs_pos_embed(
            state["pos_embed"], list(network.patch_embed.grid_size), antialias=False
        )
    for key, tensor in wanted.items():
        if state[key].shape != tensor.shape:
            raise InputError(
                f"{name} does not fit the network: {key} is {tuple(state[key].shape)}, "
                f"not {tuple(tensor.shape)}."
            )
    network.load_state_dict(state, strict=False)
    nn.init.trunc_normal_(network.head.weight, std=2e-5)
