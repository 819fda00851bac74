"""Adds an ensemble to a leaderboard, and takes it off. The page and the API call these."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from snellen_evaluator.ensembles.methods import TITLES, WEIGHTED
from snellen_evaluator.ensembles.recipes import Recipe, check, check_size, combine, misfit
from snellen_evaluator.errors import InputError, one_line
from snellen_evaluator.kinds.rules import CaseStats
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Dataset, Round
from snellen_platform.ensembles import results
from snellen_platform.ensembles.choosing import Choice, load, named
from snellen_platform.ensembles.models import Ensemble, Member
from snellen_platform.leaderboards import scoring
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.work import chores
from snellen_platform.work.models import Chore

OPTIMISTIC = "optimistic"
MAX_NAME = 100


def misfits(round: Round, members: Sequence[Entry]) -> dict[str, str]:
    """Every method, with why it does not fit these members, or "" if it does."""
    stats = stats_by_name(named(members))
    return {method: misfit(round.task.rules, method, stats) for method in TITLES}


def stats_by_name(members: Mapping[str, Entry]) -> dict[str, CaseStats]:
    return {name: scoring.stats_of(each.score) for name, each in members.items() if each.score}


def start(
    viewer: Viewer,
    round: Round,
    choice: Choice,
    method: str,
    *,
    weights: Mapping[int, float] | None = None,
    name: str = "",
) -> Chore:
    """Check now, and build in the background. `weights` are by entry."""
    viewer.require_organiser()
    assert viewer.user
    if same := _twin(round, choice, _recipe(round, choice, method, weights or {})):
        raise InputError(f"This ensemble is already on the leaderboard, as “{same}”.")
    return chores.start(
        f"Building an ensemble for {round}",
        build_by_id,
        owner=viewer.user,
        user=viewer.user.pk,
        round=round.pk,
        choice=vars(choice) | {"members": [each.pk for each in choice.members]},
        method=method,
        weights=list((weights or {}).items()),
        name=_tidy(name),
    )


def build_by_id(
    user: int, round: int, choice: dict[str, Any], method: str, weights: list[Any], name: str
) -> str:
    found, members = Round.objects.get(pk=round), load(choice["members"])
    if len(members) < len(choice["members"]):
        raise InputError("A member has been deleted meanwhile. Choose again.")
    viewer = Viewer(found.task.challenge, User.objects.get(pk=user), "organiser")
    chosen = replace(Choice(**choice), members=members)
    return build(viewer, found, chosen, method, weights=dict(weights), name=name).get_absolute_url()


def build(
    viewer: Viewer,
    round: Round,
    choice: Choice,
    method: str,
    *,
    weights: Mapping[int, float] | None = None,
    name: str = "",
) -> Ensemble:
    """As `start`, but at once. An ensemble that is already there is given back."""
    viewer.require_organiser()
    recipe = _recipe(round, choice, method, weights or {})
    while True:
        try:
            return _add(viewer, round, choice, recipe, _tidy(name))
        except scoring.Outdated:
            round = Round.objects.get(pk=round.pk)


@transaction.atomic
def remove(viewer: Viewer, ensemble: Ensemble) -> None:
    viewer.require_organiser()
    entry = ensemble.entry
    _lock(entry.round)
    if Entry.objects.filter(pk=entry.pk).delete()[0]:
        refresh(entry.round)
        viewer.record(f"Removed the ensemble “{entry}” from {entry.round}.")


def _recipe(round: Round, choice: Choice, method: str, weights: Mapping[int, float]) -> Recipe:
    check_size(len(choice.members))
    members, rules = named(choice.members), round.task.rules
    names = {each.pk: name for name, each in members.items()}
    by_name = {names.get(pk, f"Entry {pk}"): weight for pk, weight in weights.items()}
    recipe = Recipe.parse(rules, method, by_name)
    if weights and recipe.method != WEIGHTED:
        raise InputError(f"Only the method {WEIGHTED} takes weights.")
    check(rules, recipe, stats_by_name(members))
    return recipe


def _add(viewer: Viewer, round: Round, choice: Choice, recipe: Recipe, name: str) -> Ensemble:
    version, members = round.dataset.truth, named(choice.members)
    assert version
    reading = chores.track(members.items(), "Reading predictions", len(members))
    answers = {called: scoring.answers_of(each, version) for called, each in reading}
    weights = {called: recipe.weights.get(called, 1) for called in members}
    weighed = len(set(weights.values())) > 1
    entry = Entry(
        round=round,
        kind=Entry.Kind.ENSEMBLE,
        caveat=OPTIMISTIC if choice.optimistic or weighed else "",
        submitted_at=timezone.now(),
    )
    combined = combine(round.task.rules, recipe, answers, versions.cases_of(version.cases).cases)
    scored = scoring.prepare(entry, version, combined)
    by_hand = " The weights were set by an organiser who could see the scores on this set."
    ensemble = Ensemble(
        method=str(recipe), chosen=choice.chosen, selection=choice.selection + by_hand * weighed
    )
    ensemble.analysis = results.analysed(round, scored, recipe, members, answers).model_dump_json()
    method = TITLES[recipe.method] if not recipe.by_lesion else "Per-lesion ensemble"
    with transaction.atomic():
        _lock(round)
        if same := _twin(round, choice, recipe):
            return same
        entry.name = _unused(round, name or f"{method} of {choice.whom}")
        scoring.publish(entry, scored)
        ensemble.entry, ensemble.analysed = entry, scored
        ensemble.save()
        Member.objects.bulk_create(
            Member(ensemble=ensemble, entry=each, name=called, weight=weights[called])
            for called, each in members.items()
        )
        viewer.record(
            f"Added the ensemble “{entry}” to {round}: {recipe.title} of {', '.join(members)}."
        )
    return ensemble


def _twin(round: Round, choice: Choice, recipe: Recipe) -> Ensemble | None:
    wanted = {each.pk: recipe.weights.get(name, 1) for name, each in named(choice.members).items()}
    alike = Ensemble.objects.filter(entry__round=round, method=str(recipe), chosen=choice.chosen)
    return next(
        (e for e in alike if dict(e.members.values_list("entry", "weight")) == wanted), None
    )


def _lock(round: Round) -> None:
    Dataset.objects.select_for_update().get(pk=round.dataset_id)


def _unused(round: Round, name: str) -> str:
    taken = set(round.entries.filter(kind=Entry.Kind.ENSEMBLE).values_list("name", flat=True))
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken)


def _tidy(name: str) -> str:
    if len(name := one_line(name)) > MAX_NAME:
        raise InputError(f"An ensemble's name has at most {MAX_NAME} characters.")
    return name
