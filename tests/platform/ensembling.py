"""Teams whose mistakes differ, for ensembles and reports."""

from snellen_platform.ensembles import building, choosing
from snellen_platform.teams.joining import found_team

from tests import tiny


def submit_wrong_on(world, user, cases, name):
    rows = [f"validation_{i:03},{(i + (i in cases)) % 3}" for i in range(tiny.CASES["validation"])]
    (path := world.path("p.csv")).write_text("\n".join(["image,prediction", *rows]))
    submission = world.submit(user, path, name=name)
    world.work()
    return submission.runs.get().entry


def three_users(world):
    found_team(world.viewer(world.stranger), "Third", accepts_terms=True)
    return world.member, world.rival, world.stranger


def three_teams(world):
    """No two are wrong on the same case, so their vote is perfect."""
    mistakes = ([0], [1, 2], [3, 4, 5])
    return [
        submit_wrong_on(world, *each)
        for each in zip(three_users(world), mistakes, "abc", strict=True)
    ]


def build(world, entries, method="vote"):
    choice = choosing.choose(world.round(), "ticked", entries=[entry.pk for entry in entries])
    return building.build(world.viewer(world.organiser), world.round(), choice, method)
