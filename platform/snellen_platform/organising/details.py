"""What a challenge and its tasks say of themselves, and its pages."""

from django.db import transaction
from django.utils.text import slugify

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
