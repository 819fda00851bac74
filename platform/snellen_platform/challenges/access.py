"""Who is asking, and what they may see. An outsider is told that a thing does not exist."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from snellen_platform.accounts.models import User
from snellen_platform.challenges.models import Act, Challenge, Dataset, Membership, Round, Team


@dataclass(frozen=True)
class Viewer:
    challenge: Challenge
    user: User | None
    role: str | None = None
    team: Team | None = None
    # The terms have changed since this member or reader accepted them.
    owes_terms: bool = False

    @property
    def is_organiser(self) -> bool:
        return self.role == Membership.Role.ORGANISER

    @property
    def competes(self) -> bool:
        return self.team is not None and self.team.state == Team.State.APPROVED

    def require_organiser(self) -> None:
        if not self.is_organiser:
            raise Http404

    def sees_scores(self, round: Round) -> bool:
        return self.is_organiser or not round.phase.embargoed

    def may_download(self, dataset: Dataset) -> bool:
        allowed = self.is_organiser or (self.competes and not self.owes_terms)
        return allowed and not dataset.hidden

    def rounds(self) -> QuerySet[Round]:
        return Round.objects.filter(task__challenge=self.challenge).select_related(
            "task__challenge", "phase", "dataset__truth"
        )

    def round(self, task: str, phase: str) -> Round:
        return get_object_or_404(self.rounds(), task__slug=task, phase__slug=phase)

    def featured_round(self) -> Round | None:
        """The test results once they are out; until then, the first leaderboard."""
        rounds = self.rounds()
        published = rounds.filter(frozen_at__isnull=False, phase__embargoed=False)
        return published.first() or rounds.first()

    def record(self, text: str) -> None:
        """Add to the audit trail."""
        Act.objects.create(challenge=self.challenge, user=self.user, text=text)


def visible_challenges(user: User | AnonymousUser) -> QuerySet[Challenge]:
    if user.is_superuser:
        return Challenge.objects.all()
    joined = Membership.objects.filter(user_id=user.pk or 0).values("challenge")
    return Challenge.objects.filter(Q(private=False) | Q(pk__in=joined))


def viewer_of(user: User | AnonymousUser, slug: str) -> Viewer:
    challenge = get_object_or_404(visible_challenges(user), slug=slug)
    if not isinstance(user, User):
        return Viewer(challenge, None)
    if user.is_superuser:
        return Viewer(challenge, user, Membership.Role.ORGANISER)
    member = challenge.memberships.filter(user=user).select_related("team").first()
    if member is None:
        return Viewer(challenge, user)
    agreed = challenge.terms_digest in ("", member.accepted_terms)
    owes_terms = not agreed and member.role != Membership.Role.ORGANISER
    return Viewer(challenge, user, member.role, member.team, owes_terms)


def organiser_of(user: User | AnonymousUser, slug: str) -> Viewer:
    viewer = viewer_of(user, slug)
    viewer.require_organiser()
    return viewer
