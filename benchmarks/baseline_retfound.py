"""Write a full-size ViT-L/16 checkpoint of RANDOM weights in RETFound's layout, and check it.

    python -m benchmarks.baseline_retfound FILE

It proves the loading path where the official weights are out of reach. It is no model of anything.
"""

import sys
from pathlib import Path

import torch

from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.weights import initial_network
from snellen_evaluator.errors import InputError

from tests.baselines.toys import differing, mae_checkpoint


def main(file: Path) -> None:
    recipe = choose_recipe("classification", "retfound", weights=str(file))
    design = Classification(kind="classification", recipe=recipe, labels=(0, 1, 2, 3, 4))
    torch.manual_seed(0)
    checkpoint = mae_checkpoint()
    state = checkpoint["model"]

    renamed = {key.replace("blocks.23.", "layers.23."): value for key, value in state.items()}
    torch.save(checkpoint | {"model": renamed}, file)
    try:
        initial_network(design)
    except InputError as error:
        print(f"With a renamed block: {error}")
    else:
        sys.exit("A renamed block was accepted.")

    torch.save(checkpoint, file)
    network = initial_network(design)
    fresh = sorted(differing(network, state))
    print(f"{sum(p.numel() for p in network.parameters()):,} parameters. Fresh: {', '.join(fresh)}")
    sys.exit(fresh != ["fc_norm.bias", "fc_norm.weight", "head.bias", "head.weight"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
