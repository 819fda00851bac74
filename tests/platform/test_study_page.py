import io
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.classification import Grades
from snellen_evaluator.readers.loading import load_reads
from snellen_platform.challenges import versions
from snellen_platform.demo.readers import add_simulated_readers
from snellen_platform.readers import results, studies
from snellen_platform.readers.models import Study
from snellen_platform.work.models import Chore

from tests.platform.reading import grade, new_reader, open_study


def results_page(world, study):
    client = world.client(world.organiser)
    client.get(study.get_absolute_url())
    world.work()
    return client.get(study.get_absolute_url())


def post(world, study, end, **data):
    return world.client(world.organiser).post(study.get_absolute_url() + end, data, follow=True)


def upload(world, study, path):
    with Path(path).open("rb") as file:
        post(world, study, "readers/", form="import", file=file)
    world.work()
    return Chore.objects.latest("created_at")


def test_an_organiser_opens_a_study_and_a_link_leads_a_reader_to_it(world):
    url, client = world.round().get_absolute_url() + "study/", world.client(world.organiser)
    assert "above 0" in client.post(url, {"margin": "-1"}).text
    assert not Study.objects.exists()
    client.post(url, {"instructions": "**Severe** is bad.", "margin": "0.1", "takes_reads": "on"})
    study = Study.objects.get()
    assert "nothing to compare yet" in client.get(url).text
    page = post(world, study, "readers/", form="invite", note="Dr Li")
    link = page.context["invitations"].get().get_absolute_url()
    assert link in page.text
    reader = world.client(world.stranger)
    assert "0 of 12 cases read" in reader.post(link, {"accepts_terms": "on"}, follow=True).text
    assert "<strong>Severe</strong>" in reader.get(f"/c/tiny/reading/{study.pk}/").text
    assert "yet to start: stranger" in client.get(url + "readers/").text


def test_the_first_read_fixes_the_margin(world):
    grade(study := open_study(world, margin=0.1), new_reader(world), only=1)
    with pytest.raises(InputError, match="before any read"):
        open_study(world, margin=0.2)
    post(world, study, "settings/", margin="0.3", instructions="New")
    assert Study.objects.values_list("margin", "instructions").get() == (0.1, "New")


def test_an_unfinished_reader_is_named_or_sets_the_cases(world):
    study = open_study(world)
    world.submit_grades(world.member, wrong=1)
    done = grade(study, new_reader(world), wrong=3)
    slow = grade(study, new_reader(world, "ng"), only=9)
    assert "Left out: Reader 2 (has read 9 of 12)." in results_page(world, study).text
    post(world, study, "readers/", form="choose", cases="shared", readers=[done.pk, slow.pk])
    panel = results_page(world, study).context["panel"]
    assert (panel.cases, len(panel.readers)) == (9, 2)
    assert panel.comparisons[0].difference == pytest.approx(8 / 9 - (6 / 9 + 1) / 2)
    post(world, study, "readers/", form="choose", cases="all", readers=[slow.pk])
    assert "No chosen reader has finished" in results_page(world, study).text


def test_results_are_made_once_and_follow_entries_and_changed_answers(world):
    study, user = open_study(world), new_reader(world)
    grade(study, user, wrong=3)
    client, url = world.client(world.organiser), study.get_absolute_url()
    assert "is being made" in client.get(url).text
    assert client.get(url + "?showing=").status_code == 204
    assert "no model yet" in results_page(world, study).text
    assert Chore.objects.count() == 1
    world.submit_grades(world.member)
    assert "out of date" in client.get(url).text
    assert results_page(world, study).context["panel"].comparisons[0].difference == 0.25
    grade(study, user, wrong=6, revision=2)
    assert results.panel_of(world.round()).comparisons[0].difference == 0.5
    assert client.get(url + "figures/readers.svg").content.startswith(b"<?xml")


def test_results_follow_a_corrected_label(world):
    grade(open_study(world), new_reader(world))
    round = world.round()
    assert results.panel_of(round).mean.metrics["sensitivity"].value == 1
    rules, old = round.task.rules, round.dataset.truth
    truth = versions.read_truth(rules, old)
    corrected = replace(truth, answers=Grades(truth.answers.labels.copy()))
    corrected.answers.labels[0] = 1
    versions.add_version(round.dataset, versions.store_truth(rules, corrected, old.images))
    found = results.panel_of(round).mean.metrics["sensitivity"].value
    assert found == pytest.approx((1 + 4 / 5 + 1) / 3)


def test_imported_columns_become_readers_and_come_back_in_the_download(world):
    study, path = open_study(world), world.path("panel.csv")
    rows = [f"validation_{i:03}.png,{i % 3},{1 if i < 5 else ''}" for i in range(12)]
    path.write_text("\n".join(["image,Dr Li,Dr Ng", *rows]))
    assert upload(world, study, path).state == "done"
    assert "already a reader called Dr Li" in upload(world, study, path).message
    client = world.client(world.organiser)
    page = client.get(study.get_absolute_url() + "readers/")
    assert [(row.reader.name, row.read) for row in page.context["rows"]] == [
        ("Dr Li", 12),
        ("Dr Ng", 5),
    ]
    download = client.get(study.get_absolute_url() + "reads.zip").getvalue()
    zipfile.ZipFile(io.BytesIO(download)).extractall(path.parent)
    found = load_reads(study.round.task.rules, {"Ng": path.parent / "reads/2-dr-ng.csv"})
    assert found["Ng"].answers.labels.tolist() == [1] * 5
    post(world, study, f"readers/{study.readers.last().pk}/remove/")
    assert study.readers.get().name == "Dr Li"


def test_imported_masks_are_scored_as_they_are(world):
    study = open_study(world, "lesions")
    upload(
        world,
        study,
        shutil.make_archive(world.path("Dr Li"), "zip", world.folder / "validation-masks"),
    )
    (row,) = results.panel_of(study.round).readers
    assert (row.name, row.metrics["score"].value) == ("Dr Li", 1)


def test_only_a_finished_reader_goes_on_the_leaderboard_and_takes_no_rank(world):
    study, user = open_study(world), new_reader(world)
    reader = grade(study, user, only=11)
    with pytest.raises(InputError, match="1 case left"):
        studies.show(world.viewer(world.organiser), reader)
    grade(study, user)
    for _ in range(2):
        post(world, study, f"readers/{reader.pk}/show/")
    world.work()
    post(world, study, f"readers/{reader.pk}/rename/", name="Consultant")
    row = study.round.standings.get()
    assert (row.rank, row.entry.kind, row.entry.name) == (None, "reader", "Consultant")
    assert row.entry.score.value == 1
    assert "are kept" in post(world, study, f"readers/{reader.pk}/remove/").text
    post(world, study, f"readers/{reader.pk}/hide/")
    assert not study.round.entries.exists()


@pytest.mark.parametrize("task", ["grading", "lesions", "refraction"])
def test_simulated_readers_are_labelled_wherever_they_show(world, task):
    study = add_simulated_readers(world.viewer(world.organiser), world.round(task))
    assert list(study.round.entries.values_list("caveat", flat=True)) == ["simulated"] * 5
    panel = world.client(world.organiser).get(study.get_absolute_url()).context["panel"]
    assert [row.name for row in panel.readers] == [f"Reader {x} (simulated)" for x in "ABCDE"]
    assert panel.mean.name == "Mean of simulated readers"
