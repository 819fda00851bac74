"""Makes imported rows into a working challenge, and finds out if they are not one."""

from snellen_evaluator.challenge.spec import parse_spec
from snellen_platform.challenges import versions
from snellen_platform.challenges.importing import document_of
from snellen_platform.challenges.models import Challenge, Round, TruthVersion
from snellen_platform.leaderboards import table
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.submissions.models import Part, Run


def settle(challenge: Challenge) -> None:
    """Call this in the import's transaction. It raises if the rows do not fit together."""
    parse_spec(document_of(challenge), name="The export")
    for version in TruthVersion.objects.filter(dataset__task__challenge=challenge):
        # Stored figures are keyed by it, whichever challenge they were drawn for.
        if version.digest != versions.content_digest(version):
            raise ValueError(f"{version} of {version.dataset} does not match its hash")
        images = {case.image for case in versions.cases_of(version.cases).cases}
        if images - versions.photo_index(version.images).keys():
            raise ValueError(f"{version} of {version.dataset} lacks images")
    for round in Round.objects.filter(task__challenge=challenge):
        if round.entries.exclude(score__truth=round.dataset.truth_id or 0).exists():
            raise ValueError(f"an entry of {round} has no score on the labels in force")
        refresh(round)
        table.rows(round.task, list(round.standings.select_related("entry__score")))
    # Cases are in another secret order here, so an unfinished run starts over.
    unfinished = Part.objects.filter(
        run__round__task__challenge=challenge,
        run__state__in=[Run.State.WAITING, Run.State.RUNNING],
    )
    unfinished.update(pending=True, done=0, answers="")
