"""`snellen baseline`: train a model, look at it, and package it as a submission."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from snellen_evaluator.errors import InputError, how_to_install
from snellen_platform.commands import options
from snellen_platform.commands.options import Text, Texts

app = Typer(no_args_is_help=True, rich_markup_mode=None)

Run = Annotated[Path, Argument(help="The --out of `snellen baseline train`.")]
Images = Annotated[Path, Option(help="The folder of photos.")]


@app.callback()
def require_extra() -> None:
    """Train a baseline model and package it as a submission."""
    needed = ("torch", "timm", "segmentation_models_pytorch")
    if missing := [name for name in needed if not find_spec(name)]:
        raise InputError(f"Baselines need {', '.join(missing)}. Run: {how_to_install('baselines')}")


@app.command()
def train(
    truth: options.Truth,
    images: Annotated[list[Path], Option(help="A folder of photos.")],
    out: Annotated[Path, Option(help="The run's folder. Repeat the command to resume.")],
    task: options.Task = None,
    challenge: options.Challenge = None,
    labels: options.Labels = None,
    absent_masks: options.AbsentMasks = None,
    image_column: options.ImageColumn = None,
    target_column: options.TargetColumn = None,
    table: options.Tables = None,
    exclude: options.Exclude = None,
    model: Annotated[Text, Option(help="A preset (see `presets`), or any timm model.")] = None,
    backbone: Annotated[Text, Option(help="A timm model to use in the preset.")] = None,
    weights: Annotated[Text, Option(help="Start from a FILE, hf-hub:OWNER/REPO or none.")] = None,
    frozen: Annotated[bool, Option("--frozen", help="Train the head alone, quickly.")] = False,
    epochs: int | None = None,
    batch_size: Annotated[int | None, Option(help="Over all GPUs together.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak, after warm-up.")] = None,
    size: Annotated[int | None, Option(help="Resize photos to a square of this side.")] = None,
    flips: Annotated[bool | None, Option(help="Average each answer over flips.")] = None,
    validation_share: Annotated[float | None, Option(help="Of the patients.")] = None,
    select: Annotated[Text, Option(help="Keep the epoch that is best by this metric.")] = None,
    seed: int | None = None,
) -> None:
    """Train on labelled photos. Settings that are not given come from the preset."""
    from snellen_baselines import training
    from snellen_baselines.pretraining.handover import starting_recipe

    data = options.dataset(truth, images, table, (image_column, target_column), exclude)
    rules = options.task_for(task, challenge, data.source(), labels, absent_masks).rules
    recipe = starting_recipe(
        rules.kind,
        model,
        backbone=backbone,
        weights=weights,
        frozen=frozen,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        size=size,
        flips=flips,
        validation_share=validation_share,
        select=select,
        seed=seed,
    )
    training.train(rules, data, recipe, out)


@app.command()
def predict(
    run: Run,
    images: Images,
    out: Annotated[Path, Option(help="A .csv file, or a .zip for masks.")],
    exclude: options.Exclude = None,
) -> None:
    """Write a prediction file for a folder of photos."""
    from snellen_baselines import prediction

    prediction.predict(run, images, out, exclude=exclude or ())
    print(f"Wrote {out}.")


@app.command()
def explain(
    runs: Annotated[list[Path], Argument(help="Runs to set side by side.")],
    images: Images,
    out: Annotated[Path, Option(help="A folder for the overlays and the sheet.")],
    only: Annotated[Texts, Option(help="An image to explain.  [default: all]")] = None,
) -> None:
    """Draw Grad-CAM overlays, and a sheet that compares the runs."""
    from snellen_baselines import explanation

    print(f"Wrote {explanation.explain(runs, images, out, only or ())} and the overlays beside it.")


@app.command()
def package(
    run: Run,
    out: Annotated[Path, Option(help="The bundle's .zip file, or the context's folder.")],
    docker: Annotated[bool, Option("--docker", help="Write a Docker build context.")] = False,
) -> None:
    """Write a code bundle to submit, or a build context for a container image."""
    from snellen_baselines import packaging

    (packaging.package_context if docker else packaging.package_bundle)(run, out)
    print(f"Wrote {out}.")


@app.command()
def presets() -> None:
    """List the presets of each task. The first is its default."""
    from snellen_baselines.portable.design import design_class, designed_kinds

    for kind in designed_kinds():
        print(kind)
        for name, recipe in design_class(kind).presets.items():
            print(f"  {name:17} {recipe.backbone:44} {recipe.size:4} px {recipe.epochs:3} epochs")
