import csv
import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.text import Text
from PIL import Image

from snellen_evaluator import InputError, evaluate
from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.figures import render
from snellen_evaluator.figures.style import headed, named_rows
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.report import files
from snellen_evaluator.report.characteristics import characteristics
from snellen_evaluator.report.material import Material
from snellen_evaluator.report.methods import methods
from snellen_evaluator.report.tables import escape

from tests.conftest import missing
from tests.shared_data import DATA, needs_data

HOSTILE = r"=cmd|' /C calc'!A0 <script>$\input{x}$ 50% & _"
LABELS = np.arange(60) % 3
GRADING = parse_rules({"kind": "classification", "labels": [0, 1, 2], "positive_from": 1})
VALUES = parse_rules({"kind": "regression"})
MASKS = parse_rules({"kind": "segmentation", "lesions": ["Choroidal_Neovascularization", "Spot"]})


def noisy(seed):
    seen = LABELS + np.random.default_rng(seed).normal(0, 0.5, len(LABELS))
    odds = np.exp(-((seen[:, None] - np.arange(3)) ** 2))
    return odds / odds.sum(axis=1, keepdims=True)


def material(rules, truth, predictions, **options):
    result, cases = (
        evaluate(rules, truth, predictions, resamples=50, **options),
        rules.cases_of(truth),
    )
    known = Truth(cases, rules.from_arrays(truth, cases))
    return Material(result, rules, known, lambda name: result[name].answers, "A title", "", "")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    result = evaluate(
        "classification",
        LABELS,
        {HOSTILE: noisy(0).argmax(axis=1), "b": noisy(1).argmax(axis=1)},
        ensembles="vote",
        readers={f"Dr {n}": noisy(n).argmax(axis=1) for n in (2, 3)},
        margin=0.1,
        columns={"patient": np.arange(60) // 2, "centre": ["A", "B"] * 30},
        seed=7,
        report=folder,
        synthetic=True,
    )
    return folder, result


def rows(folder, table):
    with (folder / f"tables/{table}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_page_stands_alone_and_each_figure_and_table_is_also_a_file(written):
    folder, _ = written
    page = (folder / "report.html").read_text()
    assert all(url.startswith(("data:", "#")) for url in re.findall(r'(?:src|href)="(.*?)"', page))
    stems = {
        kind: {p.stem for p in folder.glob(f"*/*.{kind}")} for kind in ("svg", "pdf", "csv", "tex")
    }
    assert len(stems["svg"]) == len(stems["pdf"]) == page.count("<img")
    assert len(stems["csv"]) == len(stems["tex"]) == page.count("<table")
    assert {"scores", "rank-stability", "readers", "confusion-3-vote-ensemble"} <= stems["svg"]
    assert {"dataset", "results", "ensemble-gains", "against-readers", "subgroups"} <= stems["csv"]
    assert all(path.read_bytes().startswith(b"%PDF") for path in folder.glob("*/*.pdf"))


def test_tables_hold_the_evaluations_numbers_in_full(written):
    folder, result = written
    for row, entry in zip(rows(folder, "results"), result.entries, strict=True):
        assert float(row["QWK low"]) == entry.metrics["qwk"].low
    tested = [float(row["Holm p"]) for row in rows(folder, "against-readers")]
    assert tested == [row.p_adjusted for row in result.reader_comparisons]
    assert json.loads((folder / "results.json").read_text())["resampling"]["seed"] == 7


def test_a_name_stays_text_everywhere(written):
    folder, _ = written
    assert "<script" not in (folder / "report.html").read_text()
    assert f"'{HOSTILE}" in [row["Entry"] for row in rows(folder, "results")]
    assert not any(r"\input" in path.read_text() for path in folder.glob("tables/*.tex"))
    assert escape(r"[a] $\x{_}$ 5% #1 & ~^") == (
        r"{[}a{]} \$\textbackslash{}x\{\_\}\$ 5\% \#1 \& \textasciitilde{}\textasciicircum{}"
    )


def test_synthetic_data_is_labelled_in_every_file_that_can_travel_alone(written):
    folder, _ = written
    for pattern in ("*.html", "methods.txt", "*/*.svg", "*/*.csv", "*/*.tex"):
        assert all("synthetic" in path.read_text().lower() for path in folder.glob(pattern))


def test_the_methods_say_what_was_done_and_no_more(written):
    text = (written[0] / "methods.txt").read_text()
    for phrase in ("2 models, 1 ensemble and 2 readers on 60 cases from 30 patients", "(seed 7)"):
        assert phrase in text
    for pattern in ("Obuchowski-Rockette", "loss of 0.1", r"NumPy \d", "hash [0-9a-f]{64}"):
        assert re.search(pattern, text)
    plain = methods(material(VALUES, [1.0, 2, 4], {"a": [1.0, 2, 3]}))
    assert "resamples of images" in plain
    assert not re.search("Holm|reader|ensemble|synthetic", plain)


def test_characteristics_are_by_split_and_centre():
    columns = {
        "patient": ("p", "p", "q", "r"),
        "eye": ("L", "l", "R", "R"),
        "age": ("50", "52", "", "70"),
        "sex": ("F", "female", "M", ""),
        "data_center": ("1", "1", "1", "2"),
    }
    truth = Truth(tuple(map(Case, "abcd")), np.array([-1.0, -3, -2, 4]), columns)
    people, labels = characteristics(VALUES, {"Test": truth})
    assert [[text for _, text, _ in row] for row in people.shown()] == [
        ["Test", "1", "3", "2", "2", "51.00 (1.41)", "66.7", "33.3"],
        ["Test", "2", "1", "1", "1", "70.00", "\N{EN DASH}", "\N{EN DASH}"],
        ["Test", "All", "4", "3", "3", "57.33 (11.02)", "66.7", "33.3"],
    ]
    assert labels.rows[0][2:] == ["\N{MINUS SIGN}2.00 (1.00)", "-3 D", "-1 D"]


@needs_data
def test_mmacs_validation_set_is_described_as_its_paper_does():
    rules = parse_rules({"kind": "classification", "labels": range(5)})
    truth = rules.read_truth(TruthSource(DATA / "mmac-task1/truth.csv"))
    first, second, _ = characteristics(rules, {"Validation": truth})[0].shown()
    assert [text for _, text, _ in first[2:]] == ["215", "49.90 (11.42)", "29.8", "70.2"]
    assert [text for _, text, _ in second[2:4]] == ["33", "60.42 (12.32)"]


def test_photos_appear_only_when_asked_for_and_a_new_report_leaves_nothing_of_the_old(tmp_path):
    mask = np.zeros((40, 40), np.uint8)
    mask[10:20, 10:20] = 255
    for folder, pixels in (("truth", mask), ("old", mask), ("new", mask), ("photos", mask // 2)):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    out, drawn = tmp_path / "out", []
    (out / "figures").mkdir(parents=True)
    (out / "figures/mine.svg").touch()
    for team, photos in (("old", True), ("new", False), ("new", False)):
        images = tmp_path / "photos" if len(drawn) < 2 else None
        evaluate(
            "segmentation",
            tmp_path / "truth",
            tmp_path / team,
            report=out,
            images=images,
            photos=photos,
        )
        drawn.append(re.findall(r'base64,([^"]*)"', (out / "figures/masks.svg").read_text()))
    assert drawn[0] != drawn[1] == drawn[2]
    assert {path.stem for path in out.glob("figures/*")} == {"mine", "masks", "dsc-1-new"}
    with pytest.raises(InputError, match="folder of images"):
        evaluate("segmentation", tmp_path / "truth", tmp_path / "new", report=out, photos=True)


def test_readers_with_no_truth_get_a_report_of_their_agreement(tmp_path):
    reads = pd.DataFrame({"image": list("abcd"), "Li": [0, 1, 2, 2], "Ng": [0, 1, 1, 2]})
    evaluate("classification", None, readers={"panel": reads}, report=tmp_path)
    assert rows(tmp_path, "reader-pairs")[0]["Exact agreement"] == "0.75"
    assert "only agreement" in (tmp_path / "methods.txt").read_text()


def faults(figure):
    """Each text that leaves the figure, and each two that overlap."""
    drawn, draw = {}, Text.draw

    def spy(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", spy)
        figure.draw_without_rendering()
    inside = figure.bbox.contains
    found = [
        t.get_text() for t, box in drawn.items() if not (inside(*box.min) and inside(*box.max))
    ]
    pairs = combinations(drawn.items(), 2)
    return found + [
        (a.get_text(), b.get_text()) for (a, one), (b, two) in pairs if one.overlaps(two)
    ]


def spots(seed):
    shifts = np.random.default_rng(seed).integers(0, 4, 5)
    masks = [np.roll(np.pad(np.ones((8, 8)), 8), shift, axis=0) for shift in shifts]
    return dict.fromkeys(MASKS.lesions, masks)


@pytest.mark.parametrize(
    ("rules", "truth", "answer"),
    [(GRADING, LABELS, noisy), (MASKS, spots(99), spots)],
    ids=["grades", "masks"],
)
def test_no_text_is_clipped_or_overlaps_with_forty_long_names(rules, truth, answer):
    name = "WOMEN'S AND MEN'S MEMORIAL MACULA WORKGROUP, DEPARTMENT OF MEDICAL IMAGING {}".format
    teams, readers = (
        {name(n): answer(n) for n in numbers} for numbers in (range(40), range(40, 45))
    )
    contents = files.sections(material(rules, truth, teams, ensembles="vote", readers=readers))
    firsts = [parts[0] for blocks in contents.values() for b in blocks if (parts := files.parts(b))]
    assert len(firsts) >= 6
    for heading, plot in firsts:
        assert faults(headed(plot.draw(), heading, "Synthetic data")) == [], plot.key


@pytest.mark.filterwarnings("error:Glyph .* missing from font")
def test_east_asian_names_are_drawn_in_a_font_that_has_them():
    if not (fonts := [path for path in font_manager.findSystemFonts() if "microhei" in path]):
        missing("There is no WenQuanYi Micro Hei. scripts/test installs it.")
    # Matplotlib's own list may be older than the font.
    font_manager.fontManager.addfont(fonts[0])
    figure, _ = named_rows(["眼底", "ひかり", "안과"], "Score")
    assert b"WenQuanYi" in render(headed(figure, "近视"))
