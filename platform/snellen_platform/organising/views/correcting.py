from collections.abc import Sequence
from itertools import groupby
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.hard_cases import case_photo
from snellen_platform.challenges import versions
from snellen_platform.challenges.forms import errors_on
from snellen_platform.organising import corrections
from snellen_platform.organising.views.fields import ColumnsForm, ImagesField
from snellen_platform.organising.views.uploading import dataset_of
from snellen_platform.uploads.fields import UploadField
from snellen_platform.work import blobs


def _note() -> forms.CharField:
    return forms.CharField(label="Why", max_length=2000, help_text="Only organisers see this.")


class CaseForm(forms.Form):
    value = forms.CharField(label="The right value", required=False, max_length=200)
    mask = UploadField(
        label="The right mask", required=False, help_text="A PNG of the photograph's size."
    )
    drop = forms.BooleanField(label="Drop this case instead", required=False)
    note = _note()


class TruthForm(ColumnsForm):
    truth = UploadField(
        label="The corrected truth",
        help_text="All of it, laid out like the first. Patient fields stay as they are.",
    )
    exclude = ImagesField(help_text="One name on each line. Their cases are dropped.")
    drop_missing = forms.BooleanField(label="Drop the cases that the file lacks", required=False)
    note = _note()

    field_order = ["truth"]


def correct(request: HttpRequest, slug: str, task: str, dataset: str) -> HttpResponse:
    viewer, shown = dataset_of(request, slug, task, dataset)
    if shown.truth is None:
        raise Http404
    cases = versions.cases_of(shown.truth.cases).cases
    context: dict[str, Any] = {"viewer": viewer, "dataset": shown, "example": cases[0].image}
    context["lesions"] = sorted({case.lesion for case in cases} - {""})
    case = None
    try:
        case = _asked_for(request, cases) if request.GET.get("image") else None
    except InputError as error:
        context["not_found"] = error
    form = (CaseForm if case else TruthForm)(request.POST or None, request.FILES or None)
    if case:
        del form.fields["value" if case.size else "mask"]
        if choices := shown.task.rules.reading().choices:
            offered = [(value, f"{value}: {name}" if name else value) for value, name in choices]
            # A radio button cannot be cleared, and a dropped case must have no value.
            form.fields["value"].widget = forms.RadioSelect(choices=[*offered, ("", "No value")])
        context["label"] = corrections.label_of(shown, case)
    if form.is_valid():
        with errors_on(form):
            if case is None:
                return redirect(corrections.correct_truth(viewer, shown, **form.cleaned_data))
            given: dict[str, Any] = form.cleaned_data | {"image": case.image, "lesion": case.lesion}
            return redirect(corrections.correct_case(viewer, shown, **given))
    return render(request, "organising/correct.html", context | {"form": form, "case": case})


def photo(request: HttpRequest, slug: str, task: str, dataset: str) -> HttpResponse:
    shown = dataset_of(request, slug, task, dataset)[1]
    if (version := shown.truth) is None:
        raise Http404
    rules, cases = shown.task.rules, versions.cases_of(version.cases).cases
    try:
        case = _asked_for(request, cases)
    except InputError:
        raise Http404 from None

    def draw() -> bytes:
        truth, index = versions.read_truth(rules, version), cases.index(case)
        with versions.open_photos(version.images) as photos:
            return case_photo(rules, truth, [], index, photos.pixels(case.image))

    jpeg = blobs.derived(("photo", version.digest, case), draw)
    return HttpResponse(jpeg, "image/jpeg", headers={"Cache-Control": "private, no-store"})


def _asked_for(request: HttpRequest, cases: Sequence[Case]) -> Case:
    image, lesion = request.GET.get("image", "").strip(), request.GET.get("lesion", "")
    return corrections.find_case(cases, image, lesion)


def correction(
    request: HttpRequest, slug: str, task: str, dataset: str, number: int
) -> HttpResponse:
    viewer, shown = dataset_of(request, slug, task, dataset)
    version = get_object_or_404(shown.versions, number=number)
    moves = version.moves.select_related("team", "round__phase", "round__task__challenge")
    context = {
        "viewer": viewer,
        "dataset": shown,
        "version": version,
        "rounds": [(round, list(rows)) for round, rows in groupby(moves, lambda m: m.round)],
        "moved": sum(move.rank_before != move.rank_after for move in moves),
        "page": Paginator(version.changed_cases.all(), 100).get_page(request.GET.get("page")),
    }
    return render(request, "organising/correction.html", context)
