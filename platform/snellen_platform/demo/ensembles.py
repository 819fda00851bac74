"""The ensembles that an organiser would try first."""

from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles import building, choosing
from snellen_platform.ensembles.models import Ensemble


def add_ensembles(organiser: Viewer, round: Round) -> list[Ensemble]:
    """Of the top three, and of all finals by the next method that fits. Finals must have run."""
    top = choosing.choose(round, Ensemble.Chosen.TOP, top=3)
    finals = choosing.choose(round, Ensemble.Chosen.FINALS)
    fitting = [key for key, why in building.misfits(round, finals.members).items() if not why]
    methods = [key for key in fitting if key != "weighted"]
    return [
        building.build(organiser, round, choice, method)
        for choice, method in zip((top, finals), methods, strict=False)
    ]
