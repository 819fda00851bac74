"""`snellen baseline pretrain` and `compare`: does pre-training on one's own photos help?"""

from pathlib import Path
from typing import Annotated

from typer import Option

from snellen_evaluator.errors import InputError
from snellen_platform.commands.options import (
    Exclude,
    ImageColumn,
    Labels,
    Tables,
    TargetColumn,
    Text,
    Texts,
    dataset,
    listed,
    parse_labels,
)

Folders = list[Path] | None
Masks = Annotated[Path | None, Option(help="For lesion: a folder or zip of lesion masks.")]
Paired = Annotated[
    Path | None, Option(help="For multimodal: a folder of angiograms, named like their photos.")
]
Size = Annotated[int | None, Option(help="Resize photos to a square of this side.")]


def pretrain(
    method: Annotated[str, Option(help="mae, uni4eye, lesion, rotation or multimodal.")],
    images: Annotated[list[Path], Option(help="A folder of photos. They need no labels.")],
    out: Annotated[Path, Option(help="The checkpoint to write. Repeat the command to resume.")],
    masks: Masks = None,
    paired: Paired = None,
    exclude: Exclude = None,
    model: Annotated[
        Text, Option(help="A timm model or a preset. retfound continues from RETFound's weights.")
    ] = None,
    weights: Annotated[
        Text, Option(help="Start from a FILE, hf-hub:OWNER/REPO, timm (ImageNet) or none.")
    ] = None,
    epochs: int | None = None,
    batch_size: Annotated[int | None, Option(help="Over all GPUs together.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak, after warm-up.")] = None,
    size: Size = None,
    validation_share: Annotated[float | None, Option(help="Of the photos.")] = None,
    seed: int | None = None,
) -> None:
    """Learn from unlabelled photos, and write a checkpoint for `train --weights`."""
    from snellen_baselines.pretraining import running
    from snellen_baselines.pretraining.methods import METHODS, pretraining_recipe
    from snellen_evaluator.files.images import find_images

    recipe = pretraining_recipe(
        method,
        model,
        weights=weights,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        size=size,
        validation_share=validation_share,
        seed=seed,
    )
    given, needed = {"masks": masks, "paired": paired}, METHODS[method].needs
    if unused := [option for option in given if given[option] and option != needed]:
        raise InputError(f"--method {method} has no use for --{unused[0]}. Leave it out.")
    data = running.Unlabelled(find_images(images, exclude or ()), masks or paired)
    running.pretrain(method, data, recipe, out)


def compare(
    truth: Annotated[Path, Option(help="The development set's table of grades.")],
    images: Annotated[list[Path], Option(help="A folder of its photos.")],
    external_truth: Annotated[Path, Option(help="The external test set's table of grades.")],
    external_images: Annotated[list[Path], Option(help="A folder of its photos.")],
    out: Annotated[Path, Option(help="A folder for everything. Repeat the command to resume.")],
    models: Annotated[
        str, Option(help="paper, laptop, or their models, presets and timm models, with commas.")
    ] = "laptop",
    skip: Annotated[Texts, Option(help="A model of the list to leave out.")] = None,
    weights: Annotated[Texts, Option(help="NAME=FILE: start this model from a file.")] = None,
    unlabelled: Annotated[
        Folders, Option(help="Photos to pre-train on.  [default: the training photos]")
    ] = None,
    masks: Masks = None,
    mask_images: Annotated[
        Folders, Option(help="The photos of --masks, if they are not those above.")
    ] = None,
    paired: Paired = None,
    labels: Labels = None,
    positive_from: Annotated[
        int | None, Option(help="The curves' lowest grade of disease.  [default: the middle one]")
    ] = None,
    image_column: ImageColumn = None,
    target_column: TargetColumn = None,
    table: Tables = None,
    exclude: Exclude = None,
    external_image_column: Annotated[Text, Option(help="[default: --image-column]")] = None,
    external_target_column: Annotated[Text, Option(help="[default: --target-column]")] = None,
    external_table: Tables = None,
    external_exclude: Exclude = None,
    internal_share: Annotated[float, Option(help="Of the development set's patients.")] = 0.2,
    epochs: Annotated[int | None, Option(help="Of training, for every model.")] = None,
    pretrain_epochs: Annotated[int | None, Option(help="Of pre-training.")] = None,
    batch_size: Annotated[int | None, Option(help="For training and pre-training.")] = None,
    size: Size = None,
    seed: int = 0,
    synthetic: Annotated[bool, Option("--synthetic", help="Label the reports so.")] = False,
) -> None:
    """Train a list of classifiers on one split, and compare them on two test sets."""
    from snellen_baselines.comparing import reporting, running
    from snellen_baselines.comparing.contenders import KIND, choose_contenders
    from snellen_evaluator.kinds import infer_rules
    from snellen_evaluator.terminal import print_evaluation

    development = dataset(truth, images, table, (image_column, target_column), exclude)
    columns = (external_image_column or image_column, external_target_column or target_column)
    external = dataset(external_truth, external_images, external_table, columns, external_exclude)
    rules = infer_rules(KIND, development.source(), labels=parse_labels(labels))
    scoring = reporting.scoring_rules(rules, positive_from)
    study = running.Study(
        rules,
        development=development,
        external=external,
        out=out,
        internal_share=internal_share,
        seed=seed,
        synthetic=synthetic,
        unlabelled=unlabelled or (),
        companions={"masks": masks, "paired": paired},
        companion_photos={"masks": mask_images or ()},
    )
    chosen = choose_contenders(listed(models) or (), skip or (), weights or ())
    training = {"epochs": epochs, "batch_size": batch_size, "size": size}
    pretraining = {"epochs": pretrain_epochs, "batch_size": batch_size, "size": size}
    trained = running.train_all(study, {n: c.but(training, pretraining) for n, c in chosen.items()})
    for page, evaluation in reporting.write_reports(trained, scoring).items():
        print(f"\nThe {page.parent.name} test set: {page}")
        print_evaluation(evaluation)
