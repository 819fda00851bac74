import zoneinfo
from datetime import datetime
from functools import cache

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from snellen_evaluator.challenge.spec import PhaseSpec, Role
from snellen_platform.challenges.access import organiser_of
from snellen_platform.challenges.forms import errors_as_messages, errors_on
from snellen_platform.challenges.models import Dataset
from snellen_platform.organising import schedule

ACTS = {"publish": schedule.publish, "close": schedule.close_now, "delete": schedule.delete_phase}


@cache
def _zones() -> dict[str, str]:
    return {zone: zone.replace("_", " ") for zone in sorted(zoneinfo.available_timezones())}


def _instant(help_text: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    return forms.DateTimeField(required=False, widget=widget, help_text=help_text)


def _limit(label: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=1, max_value=10**6)


class PhaseForm(forms.Form):
    title = forms.CharField(max_length=200)
    opens = _instant("Empty: from the start.")
    closes = _instant("Empty: no deadline.")
    zone = forms.ChoiceField(label="Time zone of these", choices=_zones, initial="UTC")
    daily_limit = _limit("Submissions in 24 hours")
    total_limit = _limit("Submissions in all")
    daily_failure_limit = _limit("Failed runs in 24 hours")
    discard_finals = forms.BooleanField(
        label="If this opens the phase again, discard the test runs of the final entries",
        required=False,
    )

    def full_clean(self) -> None:
        zone = self.data.get("zone")
        with timezone.override(zone if zone in _zones() else "UTC"):
            super().full_clean()

    def clean(self) -> None:
        for name in ("opens", "closes"):
            old, new = self.initial.get(name), self.cleaned_data.get(name)
            if new and not 2000 <= new.year < 3000:
                self.add_error(name, "Check the year.")
            # The form shows minutes, and saving it must not move a deadline by the seconds.
            elif isinstance(old, datetime) and new == old.replace(second=0, microsecond=0):
                self.cleaned_data[name] = old
        self.cleaned_data.pop("zone", None)


class NewPhaseForm(forms.Form):
    title = forms.CharField(max_length=50, initial="Post-challenge")
    role = forms.ChoiceField(
        label="Kind",
        widget=forms.RadioSelect,
        initial=Role.POST.value,
        choices={
            Role.POST.value: "Post-challenge: takes uploads; on a test set, once that is published",
            Role.VALIDATION.value: "Validation: takes uploads, from which finals are picked",
            Role.TEST.value: "Test: runs the finals of the last validation phase, under embargo",
        },
    )

    def __init__(self, data: QueryDict | None, datasets: list[str]) -> None:
        super().__init__(data, initial={"dataset": datasets[-1]})
        self.fields["dataset"] = forms.ChoiceField(choices={name: name for name in datasets})


def new_phase(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    names = Dataset.objects.filter(task__challenge=viewer.challenge).values_list("slug", flat=True)
    form = NewPhaseForm(request.POST or None, datasets=list(dict.fromkeys(names)))
    if form.is_valid():
        with errors_on(form):
            declared = PhaseSpec(**form.cleaned_data)
            name = slugify(declared.title)[:50] or f"phase-{viewer.challenge.phases.count() + 1}"
            return redirect("organise-phase", slug, schedule.add_phase(viewer, name, declared).slug)
    return render(request, "organising/new_phase.html", {"viewer": viewer, "form": form})


def phase(request: HttpRequest, slug: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    edited = get_object_or_404(viewer.challenge.phases, slug=phase)
    form = PhaseForm(request.POST or None, initial=vars(edited))
    # A test phase takes no uploads, so it has no deadline and no quota.
    unused = ["closes", "daily_limit", "total_limit", "daily_failure_limit"] * bool(edited.follows)
    for name in unused:
        del form.fields[name]
    if form.is_valid():
        with errors_on(form):
            kept = {name: getattr(edited, name) for name in unused}
            schedule.change_phase(viewer, edited, **form.cleaned_data | kept)
            messages.info(request, "Saved.")
            return redirect("organise", slug)
    context = {
        "viewer": viewer,
        "phase": edited,
        "form": form,
        "frozen": schedule.frozen_tests(edited).exists(),
        "deletable": not schedule.why_not_delete(edited),
    }
    return render(request, "organising/phase.html", context)


@require_POST
def act(request: HttpRequest, slug: str, phase: str, action: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    if action not in ACTS:
        raise Http404
    with errors_as_messages(request):
        ACTS[action](viewer, get_object_or_404(viewer.challenge.phases, slug=phase))
    return redirect("organise", slug)
