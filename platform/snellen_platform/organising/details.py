"""What a challenge and its tasks say of themselves, and its pages."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.text import slugify
from pydantic import ValidationError

from snellen_evaluator.challenge.spec import TaskSpec, explain
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.sandbox.limits import Limits
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Page, Task
from snellen_platform.organising.edits import edit, record_changes, require_valid


def edit_challenge(
    viewer: Viewer,
    *,
    title: str,
    description: str,
    credit: str,
    terms: str,
    private: bool,
    approve_teams: bool,
) -> None:
    edit(
        viewer,
        viewer.challenge,
        "the challenge",
        title=title,
        description=description,
        credit=credit,
        terms=terms,
        private=private,
        approve_teams=approve_teams,
    )


@transaction.atomic
def edit_task(viewer: Viewer, task: Task, *, title: str, description: str, limits: Limits) -> None:
    """The limits hold for the runs that start from now on."""
    edit(viewer, task, f"the task {task.slug}", title=title, description=description)
    record_changes(viewer, f"the limits of {task}", task.limits.model_dump(), limits.model_dump())
    task.limits, task.limits_json = limits, limits.model_dump(mode="json")
    task.save(update_fields=["limits_json"])


def rules_of(task: Task) -> dict[str, Any]:
    """The keys of a challenge.yaml that say what is asked, and how it is scored."""
    return task.rules.model_dump(mode="json") | {"patient_fields": task.patient_fields}


def why_rules_stay(task: Task) -> str:
    if task.rounds.exclude(runs=None, entries=None).exists():
        return "Entries have been scored by these rules, so they stay."
    return ""


@transaction.atomic
def change_rules(viewer: Viewer, task: Task, given: Mapping[str, Any]) -> None:
    """`given` takes the place of `rules_of(task)`."""
    viewer.require_organiser()
    try:
        spec = TaskSpec.model_validate({**given, "datasets": {"any": {}}})
    except ValidationError as error:
        raise InputError(" ".join(explain(error))) from None
    if foreign := sorted(given.keys() - {*type(spec.rules).model_fields, "patient_fields"}):
        raise InputError(f"{some(foreign)}: not a rule. Leave it out.")
    before = rules_of(task)
    after = spec.rules.model_dump(mode="json") | {"patient_fields": list(spec.patient_fields)}
    if not (changed := {key for key in before | after if before.get(key) != after.get(key)}):
        return
    datasets = list(task.datasets.select_for_update())
    if refusal := why_rules_stay(task):
        raise InputError(refusal)
    fixed = sorted(changed & {"kind", *task.rules.reads_truth_by})
    if fixed and any(dataset.truth_id for dataset in datasets):
        raise InputError(f"The uploaded labels were read by {some(fixed)}, so that stays.")
    task.rules, task.rules_json = spec.rules, spec.rules.model_dump(mode="json")
    task.patient_fields = after["patient_fields"]
    task.save(update_fields=["rules_json", "patient_fields"])
    record_changes(viewer, f"the rules of {task}", dict.fromkeys(after) | before, after)


@transaction.atomic
def save_page(viewer: Viewer, page: Page | None, *, title: str, text: str) -> Page:
    """None adds a page. Its address stays the same when its title changes."""
    viewer.require_organiser()
    if page:
        edit(viewer, page, f"the page {page}", title=title, text=text)
        return page
    stem = slugify(title)[:40] or "page"
    taken = set(viewer.challenge.pages.values_list("slug", flat=True))
    slugs = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    slug = next(slug for slug in slugs if slug not in taken)
    page = Page(challenge=viewer.challenge, slug=slug, title=title, text=text)
    require_valid(page, ["title", "text"])
    page.save()
    viewer.record(f"Added the page {page}.")
    return page


@transaction.atomic
def delete_page(viewer: Viewer, page: Page) -> None:
    viewer.require_organiser()
    page.delete()
    viewer.record(f"Deleted the page {page}.")
