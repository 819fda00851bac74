"""Whatever a page shows is computed, or drawn, once."""

import sys
from pathlib import Path

import pytest

import snellen_evaluator
from snellen_platform.readers import results

from tests.platform import ensembling, reading
from tests.platform.crawling import crawl

pytestmark = pytest.mark.once

EVALUATOR = Path(snellen_evaluator.__file__).parent
COMPUTING = ("metrics", "resampling.py", "comparison.py", "ranking_rules.py", "subgroups.py")
COMPUTING += ("hard_cases.py", "figures/style.py", "readers/inference.py")


def computed_by(client, addresses):
    """The evaluator's files of arithmetic and drawing that these views reach."""
    places, reached = tuple(str(EVALUATOR / name) for name in COMPUTING), set()

    def note(frame, event, _):
        if frame.f_code.co_filename.startswith(places):
            reached.add((address, Path(frame.f_code.co_filename).name))

    sys.settrace(note)
    try:
        for address in addresses:
            assert client.get(address, follow=True).status_code == 200, address
    finally:
        sys.settrace(None)
    return reached


def test_a_second_view_computes_and_draws_nothing(world):
    ensembling.build(world, ensembling.three_teams(world))
    reading.grade(reading.open_study(world), reading.new_reader(world), wrong=2)
    results.panel_of(world.round())
    client, board = world.client(world.organiser), world.round().get_absolute_url()
    assert computed_by(client, [board + "compare/"])
    addresses = crawl(client, "/c/tiny/")
    assert sum(address.endswith(".svg") for address in addresses) >= 5
    assert computed_by(client, addresses) == set()
