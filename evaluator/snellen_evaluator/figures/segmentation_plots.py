"""Which cases a report's gallery of masks shows, and its caption."""

from collections.abc import Sequence

import numpy as np

from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.files.mask_cases import Masks
from snellen_evaluator.kinds.rules import Leaders

MAX_ROWS = 6
_QUARTILES = {"upper quartile": 0.75, "median": 0.5, "lower quartile": 0.25}


def gallery(leaders: Leaders[Masks], lesions: Sequence[str]) -> list[Plot]:
    """Cases are picked by rule, so that the figure flatters no one."""
    stats = next(iter(leaders.stats.values()))
    places = _QUARTILES if len(lesions) < 3 else {"median": 0.5}
    rows: dict[int, str] = {}
    for number, lesion in enumerate(lesions):
        cases = np.flatnonzero((stats["lesion"] == number) & (stats["truth_pixels"] > 0))
        ordered = cases[stats["dsc"][cases].argsort(kind="stable")].tolist()
        for place, share in places.items() if ordered else ():
            title = f"{lesion}, {place}" if len(places) > 1 else lesion
            rows.setdefault(ordered[round(share * (len(ordered) - 1))], title)
    caption = (
        "The white outline is the truth, and blue is what the entry marked. Of the images with "
        f"each lesion, these are at the {', '.join(places)} of the first entry's DSC, "
        f"cropped to the masks.{'' if leaders.photo else ' The photos are left out.'}"
    )
    if len(rows) > MAX_ROWS:
        caption += f" The first {MAX_ROWS} lesions are shown."
    draw = deferred("gallery", "masks", leaders, dict(list(rows.items())[:MAX_ROWS]))
    return [Plot("masks", "Masks of the leading entries", caption, draw)] if rows else []
