from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.forms import errors_on
from snellen_platform.challenges.models import Dataset
from snellen_platform.organising import creating, datasets
from snellen_platform.organising.models import Delivery
from snellen_platform.organising.views.fields import ColumnsForm, ImagesField
from snellen_platform.uploads.fields import UploadField

_SLUG = "Name in addresses"


class PresetForm(forms.Form):
    title = forms.CharField(max_length=200)
    slug = forms.SlugField(label=_SLUG, max_length=50, help_text="Such as mmac-2027.")


class ImportForm(forms.Form):
    archive = UploadField(
        label="A zip",
        required=False,
        help_text="Of a folder with a challenge.yaml and data, the MMAC download, or an export.",
    )
    spec = UploadField(
        label="A challenge.yaml",
        required=False,
        help_text="Alone, with the data to follow, or in place of the one in the zip.",
    )
    slug = forms.SlugField(
        label=_SLUG, max_length=50, required=False, help_text="Empty: as the file says."
    )


class DatasetForm(ColumnsForm):
    images = UploadField(required=False, help_text="A zip of the photographs.")
    truth = UploadField(
        required=False,
        help_text="A table with a row for each image, or a zip with a folder of masks for each "
        "lesion.",
    )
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
    from_preset = "preset-title" in request.POST
    preset = PresetForm(request.POST if from_preset else None, prefix="preset")
    form = ImportForm(None if from_preset else request.POST or None, request.FILES or None)
    if preset.is_valid():
        with errors_on(preset):
            challenge = creating.create_from_preset(user, **preset.cleaned_data)
            return redirect("organise", challenge.slug)
    if form.is_valid():
        with errors_on(form):
            return redirect(creating.create_from_upload(user, **form.cleaned_data))
    kept = Delivery.objects.filter(owner=user, dataset=None, problems__isnull=False)
    context = {"preset": preset, "form": form, "kept": kept}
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
    tasks = viewer.challenge.tasks.prefetch_related("datasets__truth", "datasets__delivery")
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
    initial = options | {"exclude": "\n".join(options.get("exclude", ()))}
    form = DatasetForm(request.POST or None, request.FILES or None, initial=initial)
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
        "versions": shown.versions.order_by("-number"),
    }
    return render(request, "organising/dataset.html", context)
