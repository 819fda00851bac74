import csv
import shutil

import cv2
import pytest

from snellen_baselines.comparing import contenders
from snellen_baselines.comparing.contenders import LAPTOP, PAPER, Contender, choose_contenders
from snellen_baselines.comparing.running import Study, train_all
from snellen_baselines.comparing.sets import Labelled, Sets
from snellen_baselines.pretraining.running import Unlabelled
from snellen_baselines.progress import Reporter
from snellen_baselines.trainer import Trainer
from snellen_evaluator import evaluate
from snellen_evaluator.errors import InputError

from tests.baselines.test_commands import snellen
from tests.baselines.toys import RULES, dataset

KIND = "classification"
SMALL = {
    "rotation": Contender("tiny", method="rotation", against=("random",)),
    "multimodal": Contender("tiny", method="multimodal", against=("random",)),
    "random": Contender("tiny"),
}


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def sets_of(own, external, share=0.2):
    read = [Labelled.read(RULES[KIND], dataset(KIND, f), Reporter()) for f in (own, external)]
    return Sets(RULES[KIND], *read, share, seed=0)


def save_again(source, target):
    """The same photo, but not the same pixels."""
    larger = cv2.resize(cv2.imread(str(source)), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    cv2.imwrite(str(target), cv2.imdecode(cv2.imencode(".jpg", larger)[1], 1))


@pytest.fixture(scope="module")
def compared(taught, unseen, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    with pytest.MonkeyPatch.context() as patched:
        patched.setitem(contenders.LISTS, "small", SMALL)
        snellen(
            *("baseline", "compare", "--models", "small", "--out", out, "--target-column", "grade"),
            *("--truth", taught / "truth.csv", "--images", taught / "images"),
            *("--external-truth", unseen / "truth.csv", "--external-images", unseen / "images"),
            *("--size", 32, "--epochs", 2, "--pretrain-epochs", 1, "--synthetic"),
        )
    return out


def test_the_table_holds_what_evaluate_makes_of_the_predictions(compared, unseen):
    files = {name: compared / f"predictions/external/{name}.csv" for name in ("rotation", "random")}
    result = evaluate(KIND, unseen / "truth.csv", files, target_column="grade")
    table = rows(compared / "external/tables/comparison.csv")
    assert [row["Pre-training"] for row in table] == ["Rotation-oriented", "Random"]
    for row in table:
        for title in ("Accuracy", "Sensitivity", "Specificity", "Precision", "F1", "AUROC"):
            found = result[row["Model"]].metrics[title.lower()]
            shown = [float(row[title + end]) for end in ("", " low", " high")]
            assert shown == pytest.approx([found.value, found.low, found.high])

    (gain,) = rows(compared / "external/tables/pre-training-gains.csv")
    assert (gain["Model"], gain["Control"]) == ("rotation", "random")
    assert float(gain["Difference"]) == pytest.approx(
        float(table[0]["AUROC"]) - float(table[1]["AUROC"])
    )


@pytest.mark.parametrize("test", ["internal", "external"])
def test_each_report_has_the_curves_and_the_heat_maps_and_says_what_is_missing(test, compared):
    for figure in ("roc-and-precision-recall", "decision-curves", "grad-cam"):
        assert (compared / test / f"figures/{figure}.pdf").is_file()
    page = (compared / test / "report.html").read_text()
    assert "multimodal was not trained: it needs --paired." in page
    assert "Synthetic data" in page


def test_every_model_learns_from_one_split_that_holds_no_test_photo(compared):
    first, second = (rows(compared / f"runs/{name}/split.csv") for name in ("rotation", "random"))
    tested = {row["image"] for row in rows(compared / "predictions/internal/random.csv")}
    assert first == second
    assert (len(first), len(tested)) == (48, 12)
    assert not tested & {row["image"] for row in first}


def test_finished_models_are_not_trained_again(compared, taught, unseen, monkeypatch):
    monkeypatch.setattr(Trainer, "fit", lambda *_: pytest.fail("It trained again."))
    study = Study(RULES[KIND], dataset(KIND, taught), dataset(KIND, unseen), compared)
    same = SMALL["rotation"].but({"size": 32, "epochs": 2}, {"size": 32, "epochs": 1})
    train_all(study, {"rotation": same}, quiet=True)
    with pytest.raises(InputError, match=r"rotation: .* differs in: epochs"):
        train_all(study, {"rotation": same.but({"epochs": 3}, {})}, quiet=True)


def test_a_run_does_not_outlive_its_checkpoint(taught, unseen, tmp_path):
    (tmp_path / "runs/rotation").mkdir(parents=True)
    study = Study(RULES[KIND], dataset(KIND, taught), dataset(KIND, unseen), tmp_path)
    with pytest.raises(InputError, match=r"rotation\.pth is gone"):
        train_all(study, {"rotation": SMALL["rotation"]}, quiet=True)


def test_the_internal_test_set_keeps_patients_and_copies_whole(taught, unseen, tmp_path):
    own = shutil.copytree(taught, tmp_path / "own")
    # Patients have two photos each, so this ties them into fours.
    for first in range(0, 60, 4):
        save_again(own / f"images/eye_{first:02}.png", own / f"images/eye_{first + 2:02}.png")
    inside = [int(image[-2:]) // 4 for image in sets_of(own, unseen).tests["internal"].files]
    assert [inside.count(four) for four in set(inside)] == [4, 4, 4]


def test_a_copy_of_an_external_photo_is_left_out_and_named(taught, unseen, tmp_path):
    own = shutil.copytree(taught, tmp_path / "own")
    save_again(unseen / "images/eye_03.png", own / "images/eye_07.png")
    sets = sets_of(own, unseen)
    assert "eye_07" not in sets.training.files | sets.tests["internal"].files
    assert "eye_07.png" in sets.training.spec.exclude
    assert "(eye_07 is its eye_03)" in sets.notes[0]
    assert "shares 6 patient ids" in sets.notes[1]
    with pytest.raises(InputError, match="Every photo is in the external test set"):
        sets_of(unseen, unseen)


@pytest.mark.parametrize("source", ["training", "unlabelled", "masks"])
def test_no_test_photo_is_pre_trained_on(source, taught, unseen, tmp_path, monkeypatch):
    everything = shutil.copytree(taught / "images", tmp_path / "everything")
    save_again(unseen / "images/eye_00.png", everything / "outsider.png")
    where = {
        "unlabelled": {"unlabelled": [everything]},
        "masks": {"companion_photos": {"masks": [everything]}},
    }.get(source, {})
    data = dataset(KIND, taught), dataset(KIND, unseen)
    study = Study(RULES[KIND], *data, tmp_path, companions={"masks": taught / "masks"}, **where)

    def stop(method, given: Unlabelled, *_, **__):
        raise StopIteration(set(given.files))

    monkeypatch.setattr("snellen_baselines.comparing.running.pretrain", stop)
    with pytest.raises(StopIteration) as stopped:
        train_all(study, {"lesion": Contender("tiny", method="lesion")}, quiet=True)
    assert stopped.value.value == set(sets_of(taught, unseen).training.files)


def test_the_papers_list_is_its_eleven_models():
    made = [(c.start, c.recipe().backbone.partition(".")[0]) for c in PAPER.values()]
    large, base = "vit_large_patch16_224", "vit_base_patch16_224"
    supervised = (base, large, "densenet121", "efficientnet_b3", "vgg16", "resnet50")
    assert made == [
        ("RETFound", large),
        ("Uni4Eye", large),
        ("Lesion-based contrastive", "resnet50"),
        ("Multi-modal", "resnet18"),
        ("Rotation-oriented", "resnet18"),
        *(("ImageNet", name) for name in supervised),
    ]
    assert {(c.recipe().epochs, c.recipe().select) for c in PAPER.values()} == {(50, "auroc")}


def test_on_the_laptop_list_each_method_has_its_own_network_and_schedule_as_controls():
    same = {"backbone", "epochs", "crop", "learning_rate", "batch_size"}
    for contender in (each for each in LAPTOP.values() if each.method):
        assert [LAPTOP[name].start for name in contender.against] == ["Random", "ImageNet"]
        for control in map(LAPTOP.get, contender.against):
            assert control.recipe().model_dump(include=same) == contender.recipe().model_dump(
                include=same
            )


def test_models_are_chosen_by_list_or_name_and_may_start_from_a_file():
    files = ["retfound=own.pth", "uni4eye=own.pth"]
    chosen = choose_contenders(["paper", "convnext_tiny"], skip=["vgg16"], weights=files)
    assert list(chosen) == [*(name for name in PAPER if name != "vgg16"), "convnext_tiny"]
    assert (
        chosen["retfound"].recipe().weights == chosen["uni4eye"].pretraining().weights == "own.pth"
    )
    with pytest.raises(InputError, match="vgg: not among the models"):
        choose_contenders(["paper"], skip=["vgg"])
    with pytest.raises(InputError, match="NAME=FILE"):
        choose_contenders(["paper"], weights=["own.pth"])


def test_an_unknown_model_is_refused_before_anything_trains(taught, unseen, tmp_path):
    study = Study(RULES[KIND], dataset(KIND, taught), dataset(KIND, unseen), tmp_path)
    with pytest.raises(InputError, match="resnet19 is neither"):
        train_all(study, choose_contenders(["tiny", "resnet19"]))
    assert not any(tmp_path.iterdir())
