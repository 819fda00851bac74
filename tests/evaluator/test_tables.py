"""Tables as people save them give the clean file's result, or one message that says why not."""

import re
import zipfile

import openpyxl
import pytest

from snellen_evaluator import InputError
from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.files import tables
from snellen_evaluator.kinds import infer_rules, parse_rules

from tests.shared_data import DATA, needs_data

GRADING = parse_rules({"kind": "classification", "labels": {0: "None", 1: "Légère", 2: "Severe"}})
REFRACTION = parse_rules({"kind": "regression"})
CASES = [Case("010"), Case("001"), Case("1.2")]
CLEAN = "image,grade\n001,0\n010,2\n1.2,1\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


NAMED = "image,grade\n001,none\n010,SEVERE\n1.2,Légère\n"
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "image;grade\n001;0,0\n010;2,0\n1.2;1,0",
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title and blank rows": "Results, final\n\n" + CLEAN.replace("\n", "\n,\n"),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing commas": CLEAN.replace("\n", ",,,\r\n"),
    "header case and spaces": ' "Image Name", GRADE \n001, 0\n010, 2.0\n1.2, 1\n',
    "pandas index": ",Unnamed: 0,image,grade\n0,0,001,0\n1,1,010,2\n2,2,1.2,1\n",
    "pandas series": ",0\n001,0\n010,2\n1.2,1\n",
    "paths": "file,y\nval/001.png,0\nC:\\val\\010.JPG,2\n1.2.tiff,1\n",
    "unknown headers": "Stufe,Bild\n0,001\n2,010\n1,1.2\n",
    "truth beside prediction": "image,label,pred\n001,1,0\n010,1,2\n1.2,0,1\n",
    "truth beside probabilities": "id,y_true,prob_0,prob_1,prob_2\n001,1,1,0,0\n010,1,0,0,1\n"
    "1.2,0,0,1,0",
    "no grade": "image,prob_2,prob_1,prob_none\n001,0,0,1\n010,.5,.5,0\n1.2,.33,.34,.32\n",
    **{
        name: NAMED.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_grades_in_the_order_asked(form, saved):
    assert GRADING.read(saved(FORMS[form]), CASES).labels.tolist() == [2, 0, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_chinese_text_is_kept(encoding, saved):
    path = saved("image,grade,中心\na,0,上海市第六人民医院\nb,1,北京同仁医院\n".encode(encoding))
    assert GRADING.read_truth(TruthSource(path)).columns == {
        "中心": ("上海市第六人民医院", "北京同仁医院")
    }


def workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Grades")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_that_names_images(tmp_path):
    rows = [[], [None, "Image", "Grade"], [None, "001", 0], [None, "010", 2.0], [None, 1.2, "1"]]
    assert GRADING.read(workbook(tmp_path / "a.xlsx", rows), CASES).labels.tolist() == [2, 0, 1]
    rows[3][2] = 7
    with pytest.raises(InputError, match=r"a\.xlsx, row 4"):
        GRADING.read(workbook(tmp_path / "a.xlsx", rows), CASES)


def test_a_workbook_with_one_far_off_cell_is_refused_without_taking_all_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ100000"] = "image", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="very large"):
        GRADING.read(tmp_path / "far.xlsx", CASES)


def test_decimal_commas_and_typeset_minus_signs(saved):
    path = saved("image;SE\n001;-1,125\n010;\N{MINUS SIGN}2\n1.2;1,5E-1\n")
    assert REFRACTION.read(path, CASES).tolist() == [-2, -1.125, 0.15]


PROBABILITIES = "image,grade,prob_0,prob_1,prob_2\n001,0,1,0,0\n1.2,1,0,1,0\n010,2,"


@pytest.mark.parametrize(
    ("rules", "content", "message"),
    [
        (GRADING, "", "file.csv is empty"),
        (GRADING, "image,grade\n", "no rows below its header"),
        (GRADING, "001,0\n010,2\n1.2,1\n", "has no header"),
        (GRADING, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not a table"),
        (GRADING, CLEAN.replace("010,2\n", ""), "no row for 1 image (010)"),
        (GRADING, CLEAN + "001.png,0\n", "row 5: '001' is also in row 2"),
        (
            GRADING,
            CLEAN.replace("001", "1"),
            "row 2: '1' is not an image of this set. Missing are 001",
        ),
        (GRADING, CLEAN + ",1\n", "row 5: no image is named"),
        (GRADING, CLEAN.replace("010,2", "010,3"), "row 3 (010): '3' is not a grade"),
        (GRADING, CLEAN.replace("010,2", "010,1.5"), "row 3 (010): '1.5' is not a grade"),
        (GRADING, CLEAN.replace("010,2", "010,"), "row 3 (010): the grade is blank"),
        (GRADING, CLEAN.replace("grade", "a,b").replace(",0", ",0,0"), "any of 'a', 'b'"),
        (GRADING, CLEAN.replace("grade", "grade,Grade"), "two columns are called 'grade'"),
        (GRADING, PROBABILITIES + "0,,1\n", "row 4 (010): prob_1 is ''"),
        (GRADING, PROBABILITIES + "-1,0,2\n", "row 4 (010): a probability is outside 0 to 1"),
        (GRADING, PROBABILITIES + ".5,.5,.5\n", "row 4 (010): the probabilities add up to 1.5"),
        (GRADING, PROBABILITIES.replace("prob_2", "prob_3") + "0,0,1", "Give one for each grade"),
        (REFRACTION, CLEAN + "Total,3\n", "row 5: 'Total' is a summary"),
        (REFRACTION, CLEAN.replace("010,2", "010,nan"), "row 3 (010): 'nan' is not a number"),
        (REFRACTION, CLEAN.replace("010,2", "010,1e999"), "row 3 (010): '1e999' is not a number"),
        (REFRACTION, CLEAN.replace("010,2", "010,2,5"), "row 3: 3 cells, but the header has 2"),
        (REFRACTION, CLEAN.replace("010,2", '010,"1,250"'), "row 3: the comma in '1,250' could"),
        (REFRACTION, "image;se\n001;1.234\n010;2,5\n1.2;1\n", "row 3: the comma in '2,5' could"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(rules, content, message, saved):
    with pytest.raises(InputError, match=re.escape(message)) as error:
        rules.read(saved(content), CASES)
    assert str(error.value).startswith("file.csv")


def test_a_zip_or_an_oversized_table_is_refused(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    with pytest.raises(InputError, match="is not a workbook"):
        GRADING.read(tmp_path / "a.zip", CASES)
    with pytest.raises(InputError, match="too large"):
        GRADING.read(saved("image" + ",a" * 10_000 + "\n1" * 10_000), CASES)
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="too large"):
        GRADING.read(saved(CLEAN), CASES)


def test_a_survey_keeps_the_sound_cases_and_lists_every_fault(saved):
    path = saved("Image,Grade,Patient ID\ne,1,NA\nb,9,p\na,0,p\nc,1,q\nc,2,q\nd,7,r\n")
    truth, problems = GRADING.survey_truth(TruthSource(path, exclude=frozenset({"d.png"})))
    assert truth.cases == (Case("a"), Case("e"))
    assert truth.answers.labels.tolist() == [0, 1]
    assert truth.columns == {"patient_id": ("p", "")}
    assert sorted(problem.images for problem in problems) == [("b",), ("c",)]


def test_predictions_follow_the_truths_target_column_and_exclusions(saved):
    path = saved("photo_no,grade,edema\na,0,2\nb,1,0\nc,1,1\n")
    source = TruthSource(path, (), "Photo_No", "Edema", exclude=frozenset("c"))
    truth = GRADING.read_truth(source)
    assert truth.answers.labels.tolist() == [2, 0]
    assert GRADING.read(path, truth.cases, like=source).labels.tolist() == [2, 0]


def test_tables_of_patient_fields_must_agree(saved):
    extra = saved("image,age\n001,50\n", "a.csv"), saved("image,age\n010,3\n001,51\n", "b.csv")
    assert GRADING.read_truth(TruthSource(saved(CLEAN), extra[:1])).columns["age"] == ("50", "", "")
    with pytest.raises(InputError, match=r"b\.csv, row 3 \(001\): age is '51', but '50'"):
        GRADING.read_truth(TruthSource(saved(CLEAN), extra))


@needs_data
def test_idrids_labels_are_read_as_published():
    source = TruthSource(next((DATA / "idrid-grading" / "2. Groundtruths").glob("a. *")))
    rules = infer_rules("classification", source)
    truth = rules.read_truth(source)
    assert (list(rules.labels), len(truth.cases)) == ([0, 1, 2, 3, 4], 413)
    assert truth.answers.labels[:3].tolist() == [3, 3, 2]
    assert list(truth.columns) == ["risk_of_macular_edema"]


def test_beside_probabilities_a_column_is_the_answer_only_if_it_is_called_so(saved):
    def read(title, *cells):
        rows = zip(("001,1,0,0", "010,0,0,1", "1.2,0,1,0"), cells, strict=True)
        lines = [f"image,prob_0,prob_1,prob_2,{title}", *map(",".join, rows)]
        return GRADING.read(saved("\n".join(lines)), CASES).labels.tolist()

    assert read("remark", "checked", "", "blurred") == read("resnet", "0", "2", "1") == [2, 0, 1]
    assert read("grade", "1", "1", "0") == [1, 1, 0]
    for title, *cells in (("quality_level", "1", "1", "0"), ("dr", "0", "", "1"), ("y", *"132")):
        with pytest.raises(InputError, match=f"'{title}' could be the grades"):
            read(title, *cells)
