import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from snellen_platform.accounts.models import User
from snellen_platform.challenges.models import Team
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.submissions import actions
from snellen_platform.teams.joining import found_team

from tests import tiny


def board(world):
    return [(s.rank, s.entry.name) for s in world.round().standings.all()]


def page(world, user=None):
    return world.client(user).get(world.round().get_absolute_url())


def another_team(world, name):
    user = User.objects.create_user(f"user{User.objects.count()}")
    found_team(world.viewer(user), name, accepts_terms=True)
    return user


def test_a_team_appears_once_with_its_best(world):
    for user, wrong, name in (
        (world.member, 4, "weak"),
        (world.rival, 2, "fair"),
        (world.member, 1, "good"),
    ):
        world.submit_grades(user, wrong, name)
    assert board(world) == [(1, "good"), (2, "fair")]
    text = page(world).text
    assert text.count("<circle") == 2
    assert "1,000 resamples of patients" in text


def test_equal_scores_share_a_rank_with_the_earlier_first(world):
    world.submit_grades(another_team(world, "Third"), 5, "behind")
    world.submit_grades(world.rival, 1, "earlier")
    world.submit_grades(world.member, 1, "later")
    assert board(world) == [(1, "earlier"), (1, "later"), (3, "behind")]
    assert [standing.first for standing in world.round().standings.all()][:2] == pytest.approx(
        [0.5, 0.5], abs=0.05
    )


def test_a_baseline_takes_no_rank(world):
    world.submit_grades(world.organiser, 0, "ours")
    theirs = world.submit_grades(world.rival, 1, "marked")
    world.submit_grades(world.member, 2, "model")
    actions.act(world.viewer(world.organiser), theirs, "mark-baseline")
    assert board(world) == [(None, "ours"), (None, "marked"), (1, "model")]
    assert page(world).text.count(">Baseline<") == 2


def test_withdrawing_brings_back_the_next_best_and_disqualifying_removes_the_team(world):
    world.submit_grades(world.member, 3, "older")
    best = world.submit_grades(world.member, 0, "best")
    world.submit_grades(world.rival, 1, "rival")
    actions.act(world.viewer(world.member), best, "withdraw")
    assert board(world) == [(1, "rival"), (2, "older")]
    Team.objects.filter(name="Theirs").update(state="disqualified")
    refresh(world.round())
    assert board(world) == [(1, "older")]


def test_an_empty_leaderboard_says_so(world):
    assert "Nothing has been scored yet" in page(world).text


def test_names_stay_text(world):
    world.submit_grades(another_team(world, "<script>x</script>"), name='"><img src=x>')
    response = page(world)
    assert "&lt;script&gt;x" in response.text
    assert "<script>x" not in response.text
    assert "<img src=x" not in response.text
    assert "script-src 'self';" in response.headers["Content-Security-Policy"]


def test_markdown_cannot_carry_a_script(world):
    world.challenge.description = "<script>x</script> [a](javascript:x) **bold**"
    world.challenge.save()
    text = world.client().get(world.challenge.get_absolute_url()).text
    assert "<strong>bold</strong>" in text
    assert "<script>x" not in text
    assert 'href="javascript' not in text


def test_queries_do_not_grow_with_the_teams(world, django_assert_num_queries):
    world.submit_grades(world.member)
    client, url = world.client(world.member), world.round().get_absolute_url()
    with CaptureQueriesContext(connection) as few:
        client.get(url)
    queries = len(few)
    for number in range(5):
        world.submit_grades(another_team(world, f"Team {number}"), number)
    with django_assert_num_queries(queries):
        client.get(url)


@pytest.mark.parametrize(
    ("task", "figure"),
    [("grading", "confusion"), ("lesions", "dsc"), ("refraction", "scatter")],
)
def test_only_organisers_see_the_figures(world, engine, task, figure):
    submission = world.submit(
        world.member, tiny.bundle(world.path("m.zip"), tiny.PERFECT[task]), task
    )
    world.work(engine)
    submission.refresh_from_db()
    entry = submission.run.entry
    assert entry.score.value == 1
    url = reverse("figure", args=["tiny", entry.pk, figure])
    for shown_on in (submission, entry):
        assert url in world.client(world.organiser).get(shown_on.get_absolute_url()).text
        assert "/figures/" not in world.client(world.member).get(shown_on.get_absolute_url()).text
    assert b"<svg" in world.client(world.organiser).get(url).content
    assert world.client(world.member).get(url).status_code == 404


def test_a_team_sees_no_value_per_grade(world):
    url = world.submit_grades(world.member).get_absolute_url()
    assert "Sensitivity, grade 2" in world.client(world.organiser).get(url).text
    assert "Sensitivity, grade" not in world.client(world.member).get(url).text
