"""Keeps what this version stores, for later ones to be tested on: python -m tests.stored.make

It writes FORMAT.tar.xz beside itself: a data folder, its backup and its export, of a synthetic
challenge with simulated readers. Never replace the file of a format that has been released.
"""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path

from snellen_platform import home

from tests import tiny


def play(folder):
    from snellen_evaluator.challenge.locate import locate
    from snellen_platform.accounts.models import User
    from snellen_platform.challenges.importing import import_challenge
    from snellen_platform.demo.readers import add_simulated_readers
    from snellen_platform.ensembles import building, choosing
    from snellen_platform.organising import corrections, entrants, schedule
    from snellen_platform.teams.joining import found_team
    from snellen_platform.work import machine

    from tests.platform.conftest import World

    challenge = import_challenge(locate(tiny.write_challenge(folder), folder))
    cast = [User.objects.create_user(name) for name in ("organiser", "member", "rival", "stranger")]
    world, engine = World(challenge, folder, *cast), machine.connect()
    challenge.memberships.create(user=world.organiser, role="organiser")
    challenge.pages.create(slug="rules", title="Rules", text="All of this is synthetic.")
    organiser = world.viewer(world.organiser)
    for user, name, change in ((world.member, "Ours", "{}"), (world.rival, "Theirs", "({}) * 0")):
        found_team(world.viewer(user), name, accepts_terms=True)
        for task, perfect in tiny.PERFECT.items():
            world.submit(user, tiny.bundle(world.path("m.zip"), change.format(perfect)), task)
    world.submit_grades(world.rival, wrong=3)
    entrants.grant_try(organiser, world.viewer(world.rival).team, world.round())
    world.work(engine)
    world.pass_deadline()
    world.work(engine)
    for round in organiser.rounds().filter(phase__slug="test"):
        method = next(iter(round.task.rules.combining().methods))
        building.build(organiser, round, choosing.choose(round, "finals"), method)
        add_simulated_readers(organiser, round)
    fix = {"image": "test_000", "value": "1", "note": "Regraded"}
    corrections.correct_case(organiser, world.round(phase="test").dataset, **fix)
    world.work()
    schedule.publish(organiser, challenge.phases.get(slug="test"))
    return challenge


def unowned(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(folder):
    os.environ |= {"SNELLEN_HOME": str(folder / "home"), "SNELLEN_SECRET_KEY": "test" * 16}
    home.start()
    from django.db import connection

    from snellen_platform.exports.archive import FORMAT
    from snellen_platform.exports.writing import write_export
    from snellen_platform.operations.backups import back_up
    from snellen_platform.submissions.models import Part, Run
    from snellen_platform.work.models import Chore

    challenge = play(folder / "source")
    for model in (Part, Run, Chore):
        model.objects.update(worker="")
    write_export(challenge, folder / "export.zip")
    back_up(folder / "backup")
    connection.cursor().execute("VACUUM")
    connection.close()
    shutil.rmtree(folder / "home/files/derived", ignore_errors=True)
    with tarfile.open(Path(__file__).with_name(f"{FORMAT}.tar.xz"), "w:xz") as archive:
        for name in ("home/snellen.sqlite3", "home/files", "backup", "export.zip"):
            archive.add(folder / name, name, filter=unowned)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
