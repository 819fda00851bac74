from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from snellen_evaluator.ensembles.methods import TITLES, WEIGHTED
from snellen_evaluator.ensembles.recipes import MAX_MEMBERS, check_size
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.tables import number
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles import building, choosing
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.work.models import Chore

# The page lists this many entries to tick. The API takes any.
MAX_LISTED = 200


@dataclass(frozen=True)
class Offer:
    """The methods for the members that are chosen so far."""

    choice: choosing.Choice | None
    problem: str
    methods: list[tuple[str, str, str]]  # Each one's key, title and rule.
    unfit: dict[str, list[str]]  # The titles under each reason.


class EnsembleForm(forms.Form):
    chosen = forms.ChoiceField(choices=Ensemble.Chosen.choices[:3], widget=forms.RadioSelect)
    top = forms.IntegerField(min_value=2, max_value=MAX_MEMBERS, required=False)
    entries = forms.TypedMultipleChoiceField(coerce=int, required=False)
    method = forms.CharField(required=False)
    name = forms.CharField(
        max_length=building.MAX_NAME,
        required=False,
        help_text="Blank for one that says what it is.",
    )

    def __init__(self, round: Round, data: QueryDict) -> None:
        self.round = round
        self.listed = choosing.in_order(round, choosing.eligible(round), MAX_LISTED)
        super().__init__(data or QueryDict("chosen=ticked&top=3"))
        self.given: Any = self.data
        self.fields["entries"].choices = [(each.pk, "") for each in self.listed]  # type: ignore[attr-defined]

    def choose(self) -> choosing.Choice:
        if not self.is_valid():
            raise InputError(" ".join(f"{k.capitalize()}: {v[0]}" for k, v in self.errors.items()))
        chosen, entries, top = (self.cleaned_data[key] for key in ("chosen", "entries", "top"))
        choice = choosing.choose(self.round, chosen, entries=entries, top=top or 0)
        if len(choice.members) < 2:
            raise InputError("Tick two entries or more.")
        check_size(len(choice.members))
        return choice

    @cached_property
    def offer(self) -> Offer:
        try:
            choice, problem = self.choose(), ""
        except InputError as error:
            choice, problem = None, str(error)
        methods = self.round.task.rules.combining().methods
        offer = Offer(choice, problem, [], {})
        for key, reason in building.misfits(self.round, choice.members if choice else ()).items():
            if reason:
                offer.unfit.setdefault(reason, []).append(TITLES[key])
            else:
                offer.methods.append((key, TITLES[key], methods[key].rule))
        return offer

    @property
    def picked(self) -> str:
        keys = [key for key, *_ in self.offer.methods]
        return str(self.given["method"]) if self.given.get("method") in keys else keys[0]

    def rows(self) -> list[tuple[Any, bool]]:
        ticked = set(self.given.getlist("entries"))
        return [(each, str(each.pk) in ticked) for each in self.listed]

    def weights(self) -> list[tuple[Any, str]]:
        members = self.offer.choice.members if self.offer.choice else ()
        return [(each, self.given.get(f"weight-{each.pk}", "1")) for each in members]

    def lesions(self) -> list[tuple[str, str, str]]:
        """Each one's name, title and own method."""
        names = self.round.task.rules.combining().lesions
        rows = [(n, n.replace("_", " "), self.given.get(f"lesion-{n}", "")) for n in names]
        return rows if len(rows) > 1 else []

    def start(self, viewer: Viewer) -> Chore:
        choice, method = self.choose(), self.cleaned_data["method"]
        weights = {each.pk: number(text) for each, text in self.weights() if method == WEIGHTED}
        recipe = ",".join([method, *(f"{name}={own}" for name, _, own in self.lesions() if own)])
        name = self.cleaned_data["name"]
        return building.start(viewer, self.round, choice, recipe, weights=weights, name=name)
