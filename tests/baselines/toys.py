"""Synthetic photos that are learnt in a second, and checkpoints in RETFound's layouts."""

import argparse
import csv

import cv2
import numpy as np
import timm
import torch
from timm.models.vision_transformer import Block

from snellen_baselines.recipes import choose_recipe
from snellen_evaluator.challenge.spec import DatasetSpec
from snellen_evaluator.challenge.survey import survey
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import score

HEIGHT, WIDTH = 64, 80
RULES = {
    # A scale that does not start at 0, so that a position cannot pass for a grade.
    "classification": parse_rules({"kind": "classification", "labels": [1, 2, 3]}),
    "segmentation": parse_rules({"kind": "segmentation", "lesions": ["Green", "Blue"]}),
    "regression": parse_rules({"kind": "regression"}),
}
QUICK = {
    "classification": {"size": 32, "epochs": 12},
    "segmentation": {"size": 64, "crop": 32, "epochs": 8},
    "regression": {"size": 32, "epochs": 20},
}
SMALL_VIT = {"depth": 2, "embed_dim": 32, "num_heads": 2}


def draw(folder, photos, seed):
    """Photos of a blue square and a green disc, whose size gives the grade and the refraction."""
    rng = np.random.default_rng(seed)
    for name in ("images", "masks/Green", "masks/Blue"):
        (folder / name).mkdir(parents=True)
    rows = [("image", "grade", "refraction", "patient")]
    for number in range(photos):
        grade, name = 1 + number % 3, f"eye_{number:02}"
        green, blue = np.zeros((2, HEIGHT, WIDTH), np.uint8)
        cv2.circle(green, rng.integers((18, 20), (30, 44)).tolist(), 5 * grade, 255, -1)
        x, y = rng.integers((50, 8), (62, 42))
        blue[y : y + 14, x : x + 14] = 255
        photo = rng.integers((20, 40, 120), (40, 60, 160), (HEIGHT, WIDTH, 3), np.uint8)
        photo[green > 0], photo[blue > 0] = (40, 230, 60), (240, 60, 40)
        for place, picture in {"images": photo, "masks/Green": green, "masks/Blue": blue}.items():
            cv2.imwrite(str(folder / place / f"{name}.png"), picture)
        rows.append((name, grade, -3.0 * grade, f"p{number // 2}"))
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


def dataset(kind, folder):
    truth, column = {
        "classification": ("truth.csv", "grade"),
        "segmentation": ("masks", None),
        "regression": ("truth.csv", "refraction"),
    }[kind]
    return DatasetSpec(images=folder / "images", truth=folder / truth, target_column=column)


def quick(kind, **changes):
    return choose_recipe(kind, "tiny", **QUICK[kind] | changes)


def scored(rules, data, predictions):
    truth = survey("task", "test", rules, data).truth
    stats = rules.tally(truth, rules.read(predictions, truth.cases))
    return {key: m.value for key, m in score(rules, stats, Resamples(truth)).metrics.items()}


def small_retfound(weights, model="retfound", **changes):
    options = choose_recipe("classification", model).options | SMALL_VIT
    return choose_recipe("classification", model, weights=str(weights), options=options, **changes)


def random_encoder(name, **options):
    state = timm.create_model(name, num_classes=0, **options).state_dict()
    # Otherwise a norm or a bias that was never loaded would equal its fresh value.
    return {key: value + 0.01 * torch.randn_like(value) for key, value in state.items()}


def mae_checkpoint(**options):
    """Random weights, named as in RETFound's MAE checkpoint."""
    state = random_encoder("vit_large_patch16_224", **options)
    width = state["cls_token"].shape[-1]
    # The real decoder has 8 blocks to the encoder's 24.
    blocks = [Block(512, 16, qkv_bias=True) for _ in range(options.get("depth", 24) // 3)]
    decoder = {
        **torch.nn.ModuleList(blocks).state_dict(prefix="decoder_blocks."),
        "mask_token": torch.zeros(1, 1, 512),
        "decoder_pos_embed": torch.zeros(1, 197, 512),
        "decoder_embed.weight": torch.zeros(512, width),
        "decoder_norm.weight": torch.ones(512),
        "decoder_pred.weight": torch.zeros(768, 512),
    }
    return {"model": state | decoder, "epoch": 800, "args": argparse.Namespace(mask_ratio=0.75)}


def dinov2_checkpoint(**options):
    state = random_encoder("vit_large_patch14_dinov2", **options)
    state["mask_token"] = torch.zeros(1, state["cls_token"].shape[-1])
    heads = {"dino_head.mlp.0.weight": torch.ones(4, 4), "ibot_head.mlp.0.weight": torch.ones(4, 4)}
    return {"teacher": {f"backbone.{key}": value for key, value in state.items()} | heads}


def differing(network, stored):
    return {
        key
        for key, value in network.state_dict().items()
        if key not in stored or not torch.equal(value, stored[key])
    }
