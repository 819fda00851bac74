"""Tells a team that a run has ended. It never says how well."""

from django.conf import settings
from django.core.mail import send_mail

from snellen_platform.submissions.models import Run
from snellen_platform.work import chores


def announce(run: Run) -> None:
    asked_for = run.purpose in (Run.Purpose.ENTRY, Run.Purpose.FINAL)
    if settings.SNELLEN_SENDS_MAIL and asked_for and run.state != Run.State.CANCELLED:
        chores.start("Sending mail", send, owner=None, run_id=run.pk)


def send(run_id: int) -> None:
    run = Run.objects.get(pk=run_id)
    submission = run.submission
    if submission.team:
        addresses = list(submission.team.memberships.values_list("user__email", flat=True))
    else:
        addresses = [submission.uploader.email] if submission.uploader else []
    subject = " ".join(f"{submission.name}: {run.state}".split())
    link = settings.SNELLEN_URL + submission.get_absolute_url()
    body = f"{run.round.task.challenge}\n{run.round}\n\nThe run has {run.state}: {link}\n"
    for address in filter(None, addresses):
        send_mail(subject, body, None, [address])
