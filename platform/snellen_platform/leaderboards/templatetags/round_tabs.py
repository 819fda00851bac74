from django import template
from django.urls import reverse

from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round

register = template.Library()

_FOR_ALL = {"leaderboard": "Leaderboard", "ranking": "Is first place real?", "compare": "Compare"}
_FOR_ORGANISERS = {
    "subgroups": "Subgroups",
    "hard-cases": "Hard cases",
    "ensembles": "Ensembles",
    "study": "Readers",
    "report": "Report",
}


@register.simple_tag
def round_tabs(viewer: Viewer, round: Round, path: str) -> list[tuple[str, str, bool]]:
    """Each tab's address and title, and whether `path` lies under it."""
    if not viewer.sees_scores(round):
        return []
    titles = _FOR_ALL | _FOR_ORGANISERS if viewer.is_organiser else _FOR_ALL
    tabs = {reverse(name, args=round.slugs): title for name, title in titles.items()}
    current = max((url for url in tabs if path.startswith(url)), key=len, default=None)
    return [(url, title, url == current) for url, title in tabs.items()]
