"""Readers for the tiny challenge."""

from snellen_platform.accounts.models import User
from snellen_platform.readers import studies
from snellen_platform.readers.desk import Answer, Desk
from snellen_platform.teams import invitations


def open_study(world, task="grading", phase="validation", **options):
    return studies.set_up(world.viewer(world.organiser), world.round(task, phase), **options)


def new_reader(world, name="li"):
    user = User.objects.create_user(name)
    invitation = invitations.invite(world.viewer(world.organiser), role="reader")
    invitations.accept(user, invitation.token, accepts_terms=True)
    return user


def true_grade(case):
    return int(case.image[-3:]) % 3


def grade(study, user, *, wrong=0, only=None, revision=1):
    """Read the first few cases, or all, and get the first few of them wrong."""
    desk = Desk(study, user)
    for i, case in enumerate(sorted(desk.cases.values())[:only]):
        value = (true_grade(case) + (i < wrong)) % 3
        desk.save(case, Answer(revision=revision, seconds=2, value=value))
    return desk.reader()
