import uuid
from datetime import datetime
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Status
from pydantic import Field

from snellen_platform.api import scores
from snellen_platform.api.shapes import CHALLENGE, ROUND, Output, Page, PageNumber, Slug, paged
from snellen_platform.api.tokens import user_of
from snellen_platform.challenges.access import Viewer, viewer_of
from snellen_platform.submissions import actions, models, visibility
from snellen_platform.submissions.admission import Repeated
from snellen_platform.submissions.submit import hand_in, require_turn
from snellen_platform.uploads import spooling
from snellen_platform.uploads.received import Received
from snellen_platform.uploads.refusals import Refusal

router = Router(tags=["Submissions"])


class Submission(Output):
    id: int
    url: str = Field(description="The path of its page.")
    task: str
    phase: str
    team: str | None
    name: str
    form: str
    file_name: str
    size: int
    sha256: str
    state: str = Field(description="waiting, running, scoring, finished, failed or cancelled.")
    score: float | None = Field(description="Null until it is scored, and under an embargo.")
    final: bool
    baseline: bool
    withdrawn: bool
    created_at: datetime


class Run(Output):
    id: int
    phase: str
    purpose: str = Field(description="entry, rerun, final, member, or rehearsal on public cases.")
    state: str
    active: bool
    tenths: int = Field(description="Of the cases, while a bundle runs.")
    queue_position: int | None
    obstacle: str = Field(description="Why it cannot go on, if it cannot.")
    reason: str = Field(description="The code of a failure.")
    reason_text: str
    detail: str
    log: str
    withheld: bool = Field(description="It met hidden images, so its detail and log are not shown.")
    runtime: str
    score: scores.Score | None


class SubmissionInFull(Submission):
    runs: list[Run] = Field(description="Newest first.")
    actions: list[str] = Field(description="What you can do to it now.")
    twins: list[int] = Field(description="For organisers: the same file from other teams.")


_TEXT = {"type": "string"}
_FORM = {
    "type": "object",
    "properties": {
        "file": _TEXT | {"format": "binary"},
        "upload": _TEXT | {"format": "uuid", "description": "In place of a file."},
        "name": _TEXT | {"description": "Shown on the leaderboard. The file's, if empty."},
    },
}


@router.post(
    ROUND + "/submissions",
    response={200: Submission, 201: Submission},
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
    },
)
def submit(request: HttpRequest, slug: str, task: str, phase: str) -> Status[Submission]:
    """Send a `file`, or the id of a finished `upload`.

    A file that is already submitted costs no try: the reply is 200, with the earlier submission.
    """
    viewer, user = viewer_of(request.user, slug), user_of(request)
    round = viewer.round(task, phase)
    # The form is read here, not by Ninja, so that a refused body never reaches the disk.
    require_turn(viewer, round)
    with spooling.allowed(request, user):
        name, file = request.POST.get("name", ""), request.FILES.get("file")
        if isinstance(file, TemporaryUploadedFile):
            received = Received.spooled(file)
        else:
            received = Received.uploaded(user, _upload_id(request))
        try:
            return Status(201, _brief(viewer, hand_in(viewer, round, received, name=name)))
        except Repeated as repeated:
            return Status(200, _brief(viewer, repeated.earlier))


def _upload_id(request: HttpRequest) -> uuid.UUID:
    try:
        return uuid.UUID(request.POST.get("upload", ""))
    except ValueError:
        raise Refusal(400, "invalid", "Send a form with a `file`, or an `upload` id.") from None


@router.get(CHALLENGE + "/submissions", response=Page[Submission])
def list_submissions(
    request: HttpRequest, slug: str, task: Slug = "", phase: Slug = "", page: PageNumber = 1
) -> Any:
    """Your team's, or all for an organiser. Newest first."""
    viewer = viewer_of(request.user, slug)
    wanted = {"round__task__slug": task, "round__phase__slug": phase}
    found = visibility.visible_submissions(viewer).filter(**{k: v for k, v in wanted.items() if v})
    return paged(found, page, lambda submission: _brief(viewer, submission))


@router.get(CHALLENGE + "/submissions/{int:id}", response=SubmissionInFull)
def get_submission(request: HttpRequest, slug: str, id: int) -> SubmissionInFull:
    return _in_full(viewer_of(request.user, slug), id)


@router.post(
    CHALLENGE + "/submissions/{int:id}/{slug:action}",
    response=SubmissionInFull,
    description=f"The action is one of: {', '.join(actions.ACTIONS)}.",
)
def act_on_submission(request: HttpRequest, slug: str, id: int, action: str) -> SubmissionInFull:
    viewer = viewer_of(request.user, slug)
    if action not in actions.ACTIONS:
        raise Http404
    actions.act(viewer, get_object_or_404(visibility.visible_submissions(viewer), pk=id), action)
    return _in_full(viewer, id)


def _brief(viewer: Viewer, submission: models.Submission) -> Submission:
    round, run = submission.round, submission.run
    entry = run.entry if run and viewer.sees_scores(round) else None
    return Submission(
        id=submission.pk,
        url=submission.get_absolute_url(),
        task=round.task.slug,
        phase=round.phase.slug,
        team=submission.team.name if submission.team else None,
        name=submission.name,
        form=submission.form,
        file_name=submission.file_name,
        size=submission.size,
        sha256=submission.file,
        state=run.state if run else "",
        score=entry.score.value if entry and entry.score else None,
        final=submission.is_final,
        baseline=submission.is_baseline,
        withdrawn=submission.withdrawn,
        created_at=submission.created_at,
    )


def _in_full(viewer: Viewer, id: int) -> SubmissionInFull:
    found = visibility.visible_submissions(viewer)
    # The runs are read first, so that none has ended while the submission is said to be running.
    statuses = visibility.statuses(viewer, get_object_or_404(found, pk=id))
    submission = get_object_or_404(found, pk=id)
    keys = list(scores.titles_of(viewer, submission.round))

    def run(status: visibility.Status) -> Run:
        entry, file = status.entry, submission.file
        score = entry and scores.score_of(entry, keys, runtime=status.runtime, file=file)
        return Run.model_validate(vars(status) | {"phase": status.round.phase.slug, "score": score})

    return SubmissionInFull(
        **dict(_brief(viewer, submission)),
        runs=list(map(run, statuses)),
        actions=list(actions.offered(viewer, submission)),
        twins=[twin.pk for twin in visibility.twins(viewer, submission)],
    )
