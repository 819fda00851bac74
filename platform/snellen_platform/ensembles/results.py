"""An ensemble's analysis: stored with it, and made again when its labels are corrected."""

from collections.abc import Mapping
from typing import Any

from snellen_evaluator.ensembles.analysis import Analysis, analyse
from snellen_evaluator.ensembles.recipes import Recipe
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.kinds.rules import CaseStats
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.leaderboards import scoring
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.leaderboards.table import visible_entries
from snellen_platform.work import chores
from snellen_platform.work.models import Chore


def sees_members(viewer: Viewer, ensemble: Ensemble) -> bool:
    """The analysis has each member's score, so it takes the right to see every one."""
    hidden = ensemble.members.exclude(entry__in=visible_entries(viewer).values("pk"))
    return viewer.is_organiser or not hidden.exists()


def shown(ensemble: Ensemble) -> tuple[Analysis | None, str]:
    """The analysis if it is current. If not, a worker is asked for it, or here is why it failed."""
    if ensemble.analysed_id == ensemble.entry.score_id:
        return _stored(ensemble), ""
    score = ensemble.entry.score_id
    mine = Chore.objects.filter(function=f"{__name__}.refresh_by_id", arguments__score=score)
    if not (chore := mine.exclude(state=Chore.State.DONE).first()):
        chore = chores.start(f"Analysing {ensemble}", refresh_by_id, owner=None, score=score)
    return None, chore.message if chore.state == Chore.State.FAILED else ""


def refresh_by_id(score: int) -> None:
    if ensemble := Ensemble.objects.filter(entry__score=score).first():
        current(ensemble)


def current(ensemble: Ensemble) -> Analysis:
    """Slow where it must first be made."""
    scored, round = ensemble.entry.score, ensemble.entry.round
    assert scored
    if ensemble.analysed_id != scored.pk:
        rows = list(ensemble.members.select_related("entry__score", "entry__answered"))
        if gone := [row.name for row in rows if not row.entry]:
            raise InputError(f"The labels have changed, and {some(gone)} has since been deleted.")
        members = {row.name: row.entry for row in rows if row.entry}
        weights = {row.name: row.weight for row in rows}
        recipe = Recipe.parse(round.task.rules, ensemble.method, weights)
        answers = {name: scoring.answers_of(each, scored.truth) for name, each in members.items()}
        ensemble.analysis = analysed(round, scored, recipe, members, answers).model_dump_json()
        ensemble.analysed = scored
        Ensemble.objects.filter(pk=ensemble.pk).update(analysis=ensemble.analysis, analysed=scored)
    return _stored(ensemble)


def analysed(
    round: Round,
    scored: Score,
    recipe: Recipe,
    members: Mapping[str, Entry],
    answers: Mapping[str, Any],
) -> Analysis:
    rules = round.task.rules
    truth = versions.read_truth(rules, scored.truth)

    def stats(name: str) -> CaseStats:
        own = members[name].score
        if own and (own.truth_id, own.rules_digest) == (scored.truth_id, scored.rules_digest):
            return scoring.stats_of(own)
        return rules.tally(truth, answers[name])

    return analyse(
        rules,
        truth,
        scoring.resamples_of(scored),
        recipe,
        answers,
        {name: stats(name) for name in members},
        whole=scoring.stats_of(scored),
    )


def _stored(ensemble: Ensemble) -> Analysis:
    described = {"name": ensemble.entry.name, "selection": ensemble.selection}
    return Analysis.model_validate_json(ensemble.analysis).model_copy(update=described)
