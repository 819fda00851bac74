from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from snellen_evaluator.challenge.spec import explain
from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.limits import Limits
from snellen_platform.challenges.access import organiser_of
from snellen_platform.challenges.forms import errors_as_messages, errors_on
from snellen_platform.formats import markdown
from snellen_platform.organising import deleting, details
from snellen_platform.organising.views.fields import MarkdownField, YamlField


class DetailsForm(forms.Form):
    title = forms.CharField(max_length=200)
    description = MarkdownField()
    terms = MarkdownField(help_text="After a change, everyone accepts again before a download.")
    credit = MarkdownField(rows=2, help_text="For the data. It stands at the foot of the overview.")
    private = forms.BooleanField(
        label="Private: only those who are invited see the challenge", required=False
    )
    approve_teams = forms.BooleanField(
        label="An organiser approves each team before it can download or submit", required=False
    )


class TaskForm(forms.Form):
    title = forms.CharField(max_length=200)
    description = MarkdownField()


class RulesForm(forms.Form):
    rules = YamlField(
        rows=10,
        help_text="As in a challenge.yaml. absent_masks says what a missing mask means: empty (no "
        "lesion) or skip (not looked for). Only patient_fields are told to a model.",
    )


class _Plain(forms.FloatField):
    def prepare_value(self, value: object) -> object:
        return f"{value:.15g}" if isinstance(value, float) else value


class LimitsForm(forms.Form):
    seconds = _Plain(label="Time (seconds)")
    memory_mb = forms.IntegerField(label="Memory (MB)")
    cpus = _Plain(label="Processor cores")
    gpu = forms.ChoiceField(
        label="GPU",
        choices={"preferred": "If there is one", "required": "Always", "none": "Never"},
    )
    processes = forms.IntegerField(label="Processes and threads")
    output_mb = forms.IntegerField(label="Output (MB)")
    tmp_mb = forms.IntegerField(label="Files in /tmp (MB)")
    shm_mb = forms.IntegerField(label="Shared memory (MB)")

    def limits(self) -> Limits:
        try:
            return Limits(**self.cleaned_data)
        except ValidationError as error:
            raise InputError(" ".join(explain(error))) from None


class PageForm(forms.Form):
    title = forms.CharField(max_length=60, help_text="Its name among the challenge's tabs.")
    text = MarkdownField(rows=20, required=True)


def challenge(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    form = DetailsForm(request.POST or None, initial=vars(viewer.challenge))
    if form.is_valid():
        with errors_on(form):
            details.edit_challenge(viewer, **form.cleaned_data)
            return _saved(request, "organise-details", slug)
    return render(request, "organising/details.html", {"viewer": viewer, "form": form})


def task(request: HttpRequest, slug: str, task: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    edited = get_object_or_404(viewer.challenge.tasks, slug=task)
    posted = {"rules" in request.POST: request.POST or None}
    form = TaskForm(posted.get(False), initial=vars(edited))
    limits = LimitsForm(posted.get(False), initial=edited.limits.model_dump())
    rules = RulesForm(posted.get(True), initial={"rules": details.rules_of(edited)})
    if form.is_valid() and limits.is_valid():
        with errors_on(form):
            details.edit_task(viewer, edited, limits=limits.limits(), **form.cleaned_data)
            return _saved(request, "organise-data", slug)
    if rules.is_valid():
        with errors_on(rules):
            details.change_rules(viewer, edited, rules.cleaned_data["rules"])
            return _saved(request, "organise-data", slug)
    context = {"viewer": viewer, "task": edited, "form": form, "limits": limits, "rules": rules}
    context["rules_stay"] = details.why_rules_stay(edited)
    return render(request, "organising/task.html", context)


def _saved(request: HttpRequest, page: str, slug: str) -> HttpResponse:
    messages.info(request, "Saved.")
    return redirect(page, slug)


@require_POST
def delete(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    with errors_as_messages(request):
        deleting.delete_challenge(viewer, confirm=request.POST.get("confirm", ""))
        messages.info(request, f"{viewer.challenge} is deleted.")
        return redirect("home")
    return redirect("organise-details", slug)


def page(request: HttpRequest, slug: str, page: str = "") -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    edited = get_object_or_404(viewer.challenge.pages, slug=page) if page else None
    if edited and "delete" in request.POST:
        details.delete_page(viewer, edited)
        return redirect("organise-details", slug)
    form = PageForm(request.POST or None, initial=vars(edited) if edited else None)
    if form.is_valid():
        with errors_on(form):
            return redirect(details.save_page(viewer, edited, **form.cleaned_data))
    context = {"viewer": viewer, "form": form, "edited": edited}
    return render(request, "organising/page.html", context)


@login_required
@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    return HttpResponse(markdown(request.POST.get(request.GET.get("field", ""), "")[:200_000]))
