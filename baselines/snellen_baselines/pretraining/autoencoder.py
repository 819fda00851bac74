"""A vision transformer that sees some patches, and decoders that fill in the rest."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from timm.layers import build_sincos2d_pos_embed, resample_abs_pos_embed
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.pretext import classifier
from snellen_baselines.retfound import Layout, check_names, load_retfound
from snellen_baselines.weights import read_checkpoint
from snellen_evaluator.errors import InputError

DECODER_NAMES = ("mask_token", "decoder_")
# What precedes the names of a second decoder, so that RETFound's loader drops them too.
SECOND = "decoder_second."
_ENCODER = Layout("model", "", DECODER_NAMES, ("head.",))
_NORM: Any = partial(nn.LayerNorm, eps=1e-6)


def patches(pictures: Tensor, side: int) -> Tensor:
    """NCHW as one row for each patch, in reading order. A row runs by line, column and channel."""
    blocks = pictures.unflatten(3, (-1, side)).unflatten(2, (-1, side))  # type: ignore[no-untyped-call]
    rows: Tensor = blocks.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)
    return rows


def pick(rows: Tensor, places: Tensor) -> Tensor:
    return rows.take_along_dim(places[..., None], dim=1)


def fixed_positions(grid: tuple[int, int], width: int) -> Tensor:
    """Sines and cosines of each patch's place, after zeros for the class token."""
    return torch.cat([torch.zeros(1, width), build_sincos2d_pos_embed(list(grid), width)])[None]


class Decoder(nn.Module):
    """Its attributes have the names of RETFound's tensors."""

    decoder_pos_embed: Tensor

    def __init__(self, encoder: Any, channels: int) -> None:
        super().__init__()
        # RETFound's decoder would outweigh an encoder smaller than ViT-B.
        width, depth = (512, 8) if encoder.embed_dim >= 768 else (128, 2)
        side, self.grid = encoder.patch_embed.patch_size[0], encoder.patch_embed.grid_size
        self.mask_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.register_buffer("decoder_pos_embed", fixed_positions(self.grid, width))
        self.decoder_embed = nn.Linear(encoder.embed_dim, width)
        self.decoder_blocks = nn.Sequential(
            *(Block(width, width // 32, qkv_bias=True, norm_layer=_NORM) for _ in range(depth))
        )
        self.decoder_norm = _NORM(width)
        self.decoder_pred = nn.Linear(width, side * side * channels)

    def forward(self, encoded: Tensor, shown: Tensor, hidden: Tensor) -> Tensor:
        """The hidden patches. Each token carries its place, so their order does not matter."""
        places = pick(self.decoder_pos_embed[:, 1:], torch.cat([shown, hidden], dim=1))
        blanks = self.mask_token.expand(*hidden.shape, -1)
        tokens = torch.cat([self.decoder_embed(encoded), blanks], dim=1)
        first = self.decoder_pos_embed[:, :1].expand(len(tokens), -1, -1)
        tokens = self.decoder_blocks(tokens + torch.cat([first, places], dim=1))
        rebuilt: Tensor = self.decoder_pred(self.decoder_norm(tokens[:, -hidden.shape[1] :]))
        return rebuilt

    def load(self, stored: Mapping[str, Tensor], name: str) -> None:
        check_names(set(self.state_dict()), set(stored), name)
        try:
            places = stored["decoder_pos_embed"]
            places = resample_abs_pos_embed(places, list(self.grid), antialias=False)
            self.load_state_dict({**stored, "decoder_pos_embed": places})
        except RuntimeError as error:
            fault = str(error).splitlines()[-1].strip()
            raise InputError(f"{name} does not fit the decoder: {fault}") from None


class Autoencoder(nn.Module):
    def __init__(self, recipe: Recipe, channels: tuple[int, ...]) -> None:
        """With one decoder for each number of `channels`."""
        super().__init__()
        continues = recipe.weights not in ("none", "timm")
        checkpoint = read_checkpoint(recipe) if continues else {}
        self.encoder = _encoder(recipe.but(weights="none") if continues else recipe)
        self.side: int = self.encoder.patch_embed.patch_size[0]
        decoders = [Decoder(self.encoder, number) for number in channels]
        self.decoders = nn.ModuleList(decoders)
        if continues:
            load_retfound(self.encoder, checkpoint, _ENCODER, recipe.weights)
            stored = checkpoint["model"]
            first = [k for k in stored if k.startswith(DECODER_NAMES) and not k.startswith(SECOND)]
            decoders[0].load({key: stored[key] for key in first}, recipe.weights)
            second = {k.removeprefix(SECOND): stored[k] for k in stored if k.startswith(SECOND)}
            if second and decoders[1:]:
                decoders[1].load(second, recipe.weights)
        self.encoder.reset_classifier(0)

    def forward(self, inputs: Tensor, shown: Tensor, hidden: Tensor) -> list[Tensor]:
        encoder = self.encoder
        seen = pick(encoder.patch_embed(inputs).flatten(1, -2) + encoder.pos_embed[:, 1:], shown)
        first = (encoder.cls_token + encoder.pos_embed[:, :1]).expand(len(seen), -1, -1)
        encoded = encoder.norm(encoder.blocks(encoder.norm_pre(torch.cat([first, seen], dim=1))))
        return [decoder(encoded, shown, hidden) for decoder in self.decoders]

    def in_retfound_layout(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = self.encoder.state_dict()
        for prefix, decoder in zip(("", SECOND), self.decoders, strict=False):
            tensors |= decoder.state_dict(prefix=prefix)
        return tensors


def _encoder(recipe: Recipe) -> Any:
    encoder = classifier(recipe.but(layout="timm"))
    plain = type(encoder) is VisionTransformer and not encoder.no_embed_class
    if not (plain and encoder.cls_token is not None and encoder.global_pool == "token"):
        raise InputError(
            f"This method needs a plain vision transformer, not {recipe.backbone}. "
            "Use --model vit-l16, vit-b16 or vit_tiny_patch16_224."
        )
    side = encoder.patch_embed.patch_size[0]
    if recipe.crop % side or recipe.crop < 2 * side:
        raise InputError(
            f"The crop of {recipe.crop} px is not a grid of {side} px patches. Change --size."
        )
    if recipe.weights == "none":
        encoder.pos_embed.data = fixed_positions(encoder.patch_embed.grid_size, encoder.embed_dim)
    encoder.pos_embed.requires_grad_(False)
    return encoder
