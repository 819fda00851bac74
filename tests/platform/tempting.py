"""A challenge whose finals have run under embargo, with every kind of secret in it."""

from dataclasses import dataclass

from django.db.models import F

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.challenge.spec import PhaseSpec
from snellen_platform.accounts.models import User
from snellen_platform.api.tokens import issue
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.importing import create_phase, import_challenge
from snellen_platform.ensembles import building, choosing
from snellen_platform.exports.writing import start_export
from snellen_platform.leaderboards.models import Entry, Score, Standing
from snellen_platform.organising import corrections
from snellen_platform.organising.models import Delivery
from snellen_platform.readers import results, studies
from snellen_platform.readers.desk import Desk
from snellen_platform.reports.models import Report
from snellen_platform.submissions.actions import ACTIONS
from snellen_platform.submissions.models import Part, Run
from snellen_platform.teams import invitations, recovery
from snellen_platform.uploads import store
from snellen_platform.work import blobs

from tests import tiny
from tests.platform import reading

EMBARGOED = 0.73912


@dataclass
class Tempting:
    people: dict
    # By what it is, any of the bytes that would give it away.
    secrets: dict
    # The values to try for each part of an address, and for some addresses in particular.
    parts: dict
    particular: dict
    # The rival's own things, where its hidden logs and embargoed score are to be found.
    rivals_own: dict


def build(world, engine):
    organiser, test = world.viewer(world.organiser), world.round(phase="test")
    create_phase(world.challenge, "later", PhaseSpec(role="post", dataset="validation"))
    ours, theirs = (
        world.submit(user, tiny.bundle(world.path("m.zip"), returns, load=load))
        for user, returns, load in [
            (world.member, tiny.PERFECT["grading"], "print('OUR' + '-LOG')  # OUR-WEIGHTS"),
            (world.rival, "min(1, int(image[0, 0, 0]))", "pass"),
        ]
    )
    world.work(engine)
    world.pass_deadline()
    world.work(engine)
    fix = {"image": "test_000", "value": "1", "note": "AUDIT-NOTE"}
    chore = corrections.correct_case(organiser, test.dataset, **fix)
    world.work()
    test = world.round(phase="test")
    study = reading.open_study(world, phase="test")
    reader, colleague = (reading.new_reader(world, name) for name in ("reader", "colleague"))
    reading.grade(study, reader, wrong=3)
    studies.rename(organiser, other_reader := reading.grade(study, colleague), "OTHER-READER")
    figure = results.panel_of(test).plots()[0].key
    ensembles = [
        building.build(organiser, round, choosing.choose(round, "finals"), "vote").entry_id
        for round in (world.round(), test)
    ]
    # A report's own making is tested elsewhere, and is slow.
    paper = blobs.put_written(lambda path: path.write_text("THE-REPORT"))
    Report.objects.create(round=test, page=paper, archive=paper, size=1, photos=True)
    world.challenge.pages.create(slug="rules", title="Rules")
    start_export(organiser)
    world.work()
    Part.objects.filter(run__tainted=True).update(log="HIDDEN-LOG")
    Run.objects.filter(tainted=True).update(detail="HIDDEN-LOG")
    set_embargoed_scores(test, EMBARGOED)

    boss, rival_boss = User.objects.create_superuser("boss"), User.objects.create_user("other")
    spec = locate(world.folder, world.folder).model_copy(update={"slug": "other"})
    import_challenge(spec).memberships.create(user=rival_boss, role="organiser")
    elsewhere = viewer_of(rival_boss, "other")
    studies.set_up(elsewhere, elsewhere.round("grading", "test"))
    world.stranger.set_password("a synthetic password")
    world.stranger.save()
    member = world.viewer(world.member)
    invitation = invitations.invite(member, role="member", team=member.team)
    known = invitations.invite(organiser, role="member")
    upload, token = store.create(world.member, size=0, name="x"), issue(world.member, "")[0]
    store.create(world.organiser, size=0, name="truth.csv")
    delivery = Delivery.objects.create(owner=boss, options={"exclude": {}}, problems=["Some."])
    entries = [run.entry_id for run in ours.runs.order_by("pk")]
    case = next(iter(Desk(study, reader).cases))
    reset = recovery.link(User.objects.create_user("forgetful"), recovery.TERMINAL).split("/")

    def contents(digest):
        with blobs.open_blob(digest) as file:
            return file.read()

    secrets = {
        "labels": [contents(each.dataset.truth.answers) for each in (world.round(), test)],
        "hidden cases": [b"test_0"],
        "columns that a model is not told": [b"validation-p", b"test-p"],
        "hidden images": [(world.folder / "test/test_001.png").read_bytes()],
        "hidden logs": [b"HIDDEN-LOG"],
        "another team's log": [b"OUR-LOG"],
        "another team's model": [b"OUR-WEIGHTS", ours.file.encode()],
        "another team's invitation": [invitation.token.encode()],
        "another's address": [b"member@example.org"],
        "another reader": [b"OTHER-READER"],
        "embargoed scores": [b"0.739", b"73.9"],
        "the report": [b"THE-REPORT"],
        "the audit trail": [b"AUDIT-NOTE"],
    }
    parts = {
        "slug": ["tiny"],
        "task": ["grading"],
        "phase": ["test", "validation", "later"],
        "dataset": ["test", "validation", "train"],
        "name": ["images.zip", "cases.csv", "truth.csv"],
        "format": ["csv", "json"],
        "page": ["rules"],
        "index": [0],
        "number": [2],
        "rest": ["nothing"],
    }
    team_acts = ["approve", "decline", "disqualify", "reinstate", "rename", "invite"]
    particular = {
        "chore get_chore": {"pk": [chore.pk]},
        "setup": {"token": ["x"]},
        "account_reset_password_from_key": {"uidb36": ["1"], "key": ["x"]},
        "invitation accept_invitation": {"token": [known.token]},
        "recover": {"pk": [reset[3]], "maker": [reset[4]], "token": [reset[5]]},
        "invitation-revoke revoke_invitation": {"pk": [invitation.pk]},
        "upload": {"key": [upload.pk], "pk": [upload.pk]},
        "token-revoke revoke_token": {"pk": [token.pk]},
        "entry entry-subgroups figure": {"pk": entries, "key": ["confusion"]},
        "submission submission-action get_submission act_on_submission": {
            "pk": [ours.pk],
            "action": list(ACTIONS),
        },
        "ensemble ensemble-remove remove_ensemble": {"pk": ensembles},
        "study_figure": {"key": [figure]},
        "study_act": {"pk": [other_reader.pk], "act": ["show", "hide", "remove", "rename"]},
        "desk desk_photo desk_answer": {"pk": [study.pk], "token": [case]},
        "create-again": {"pk": [delivery.pk]},
        "organise-phase-action": {"action": ["publish", "close", "delete"]},
        "organise-team organise-team-action rename_team approve_team decline_team "
        "disqualify_team reinstate_team grant_extra_try": {
            "pk": [member.team.pk],
            "action": team_acts,
        },
        "organise-remove remove_member": {"pk": [world.member.memberships.get().pk]},
    }
    own_entries = {"pk": [run.entry_id for run in theirs.runs.all()]}
    people = {name: getattr(world, name) for name in ("organiser", "member", "stranger", "rival")}
    people |= {"boss": boss, "anonymous": None, "reader": reader, "other_organiser": rival_boss}
    return Tempting(
        people,
        secrets,
        parts,
        {name: values for names, values in particular.items() for name in names.split()},
        dict.fromkeys(("entry", "entry-subgroups", "figure"), own_entries)
        | {name: {"pk": [theirs.pk]} for name in ("submission", "get_submission")},
    )


def set_embargoed_scores(round, value):
    for score in Score.objects.filter(entry__round=round):
        score.metrics = {key: dict.fromkeys(each, value) for key, each in score.metrics.items()}
        score.value = value
        score.save()


def upset_embargoed_results(round):
    """Other scores, in the opposite order."""
    set_embargoed_scores(round, 0.25)
    Standing.objects.filter(round=round).update(position=100 - F("position"), rank=3 - F("rank"))
    Entry.objects.filter(round=round).update(seconds_per_image=77)
