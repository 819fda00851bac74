from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from snellen_evaluator.challenge import document
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.kinds.tabular import TabularRules
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.forms import errors_on
from snellen_platform.challenges.models import Dataset
from snellen_platform.organising import creating, datasets
from snellen_platform.organising.models import Delivery
from snellen_platform.organising.views.fields import ColumnsForm, ImagesField, YamlField
from snellen_platform.uploads.fields import UploadField, UploadInput

_SLUG = "Name in addresses"


class PresetForm(forms.Form):
    title = forms.CharField(max_length=200)
    slug = forms.SlugField(label=_SLUG, max_length=50, help_text="Such as mmac-2027.")


EXAMPLE = """\
slug: my-challenge
title: My challenge
tasks:
  grading:
    kind: classification
    labels: {0: None, 1: Mild, 2: Severe}
    ranking: [qwk]
    datasets: &splits
      train: {access: public}  # images and labels
      validation: {access: images}
      test: {access: hidden}
  lesions:
    kind: segmentation
    lesions: [Haemorrhages, Hard_Exudates]
    absent_masks: empty  # no mask, no lesion
    datasets: *splits
"""


class OwnForm(forms.Form):
    text = YamlField(label="Its challenge.yaml", rows=16, initial=EXAMPLE)


class ImportForm(forms.Form):
    archive = UploadField(
        label="A zip",
        required=False,
        help_text="The MMAC download, an export, or a folder with a challenge.yaml and data.",
    )
    spec = UploadField(
        label="A challenge.yaml",
        widget=UploadInput(limit=document.MAX_BYTES),
        required=False,
        help_text="Alone, with the data to follow, or in place of the one in the zip.",
    )
    slug = forms.SlugField(
        label=_SLUG, max_length=50, required=False, help_text="Empty: as the file says."
    )


class DatasetForm(ColumnsForm):
    images = UploadField(required=False, help_text="A zip of the photographs.")
    truth = UploadField(required=False)
    table = UploadField(
        label="Patient table",
        required=False,
        help_text="Optional: patient ids, age, sex and so on, if the truth does not have them.",
    )
    exclude = ImagesField()
    allow_lookalikes = forms.BooleanField(
        label="Allow lookalikes of other datasets' images, if these are not copies", required=False
    )

    field_order = ["images", "truth", "table"]


def create(request: HttpRequest) -> HttpResponse:
    user = creating.require_administrator(request.user)
    which = next((name for name in ("preset-title", "own-text") if name in request.POST), "files")
    posted = {which: request.POST or None}
    preset = PresetForm(posted.get("preset-title"), prefix="preset")
    own = OwnForm(posted.get("own-text"), prefix="own")
    form = ImportForm(posted.get("files"), request.FILES or None)
    if own.is_valid():
        with errors_on(own):
            challenge = creating.create_from_keys(user, own.cleaned_data["text"])
            return redirect("organise", challenge.slug)
    if preset.is_valid():
        with errors_on(preset):
            challenge = creating.create_from_preset(user, **preset.cleaned_data)
            return redirect("organise", challenge.slug)
    if form.is_valid():
        with errors_on(form):
            return redirect(creating.create_from_upload(user, **form.cleaned_data))
    kept = Delivery.objects.filter(owner=user, dataset=None, problems__isnull=False)
    context = {"preset": preset, "own": own, "form": form, "kept": kept}
    return render(request, "organising/create.html", context)


def create_again(request: HttpRequest, pk: int) -> HttpResponse:
    user = creating.require_administrator(request.user)
    delivery = get_object_or_404(Delivery, pk=pk, owner=user, dataset=None)
    if "discard" in request.POST:
        delivery.delete()
        return redirect("create")
    form = ImportForm(request.POST or None, request.FILES or None, initial=delivery.options)
    if form.is_valid():
        exclude = delivery.options["exclude"]
        if "leave_out" in request.POST:
            exclude |= {key: exclude.get(key, []) + new for key, new in delivery.faulty.items()}
        with errors_on(form):
            given = form.cleaned_data
            chore = creating.create_from_upload(user, exclude=exclude, again=delivery, **given)
            return redirect(chore)
    return render(request, "organising/create_again.html", {"delivery": delivery, "form": form})


def data(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    tasks = viewer.challenge.tasks.prefetch_related("datasets__truth__images", "datasets__delivery")
    return render(request, "organising/data.html", {"viewer": viewer, "tasks": tasks})


def dataset_of(request: HttpRequest, slug: str, task: str, name: str) -> tuple[Viewer, Dataset]:
    viewer = organiser_of(request.user, slug)
    own = Dataset.objects.filter(task__challenge=viewer.challenge)
    return viewer, get_object_or_404(own, task__slug=task, slug=name)


def dataset(request: HttpRequest, slug: str, task: str, dataset: str) -> HttpResponse:
    viewer, shown = dataset_of(request, slug, task, dataset)
    delivery = Delivery.objects.filter(dataset=shown).first()
    if delivery and "discard" in request.POST:
        delivery.delete()
        return redirect(request.path)
    options = delivery.options if delivery else {}
    initial = (
        {"allow_lookalikes": shown.allow_lookalikes}
        | options
        | {"exclude": "\n".join(options.get("exclude", ()))}
    )
    form = DatasetForm(request.POST or None, request.FILES or None, initial=initial)
    _fit_to_task(form, shown.task.rules)
    if form.is_valid():
        if delivery and "leave_out" in request.POST:
            form.cleaned_data["exclude"] += delivery.faulty.get(str(shown), [])
        with errors_on(form):
            return redirect(datasets.upload_dataset(viewer, shown, **form.cleaned_data))
    context = {
        "viewer": viewer,
        "dataset": shown,
        "delivery": delivery,
        "form": form,
        "refusal": datasets.why_not_upload(shown),
        "labels": shown.truth and versions.summary(shown.task.rules, shown.truth),
        "versions": shown.versions.order_by("-number"),
    }
    return render(request, "organising/dataset.html", context)


def _fit_to_task(form: DatasetForm, rules: Rules[Any]) -> None:
    form.fields["truth"].help_text = rules.truth_form
    if not isinstance(rules, TabularRules):
        del form.fields["target_column"]
