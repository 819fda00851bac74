"""Every feature through each interface that has it: at MMAC's size, with ten times its cases and
masks, and with ten times its teams and submissions.

Photos are small (200 px), so that the large set fits the frame cache; `upload_to_leaderboard.py`
has full-size ones.
"""

import argparse
import sys
from multiprocessing import get_context

import harness
from everything_inputs import Size, write_inputs
from everything_local import baselines, evaluator
from everything_served import served

SIZES = {
    "mmac": Size(cases=915, masks=113, teams=20),
    "cases": Size(cases=9150, masks=1130, teams=20),
    "teams": Size(cases=915, masks=113, teams=200),
}
MOST_GROWTH = 12


def measure(name):
    """Each work's seconds and peak megabytes, by what it is and its interface."""
    results = {}
    with harness.installation() as root:
        inputs = write_inputs(root / "challenge", SIZES[name])
        # Training does not know of teams.
        for part in (evaluator, served, *[baselines] * (name != "teams")):
            for work, interface, *measured in part(inputs):
                print(name, work, interface, cell(*measured), sep=" | ", file=sys.stderr)
                results[work, interface] = measured
    return results


def cell(seconds, peak):
    time = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.0f} ms"
    return f"{time}, {peak:.0f} MB"


def main(names):
    # A process each, since Django is set up on one data folder.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, *larger = pool.map(measure, names, chunksize=1)
    rows = []
    for label, own in small.items():
        growths = [each[label][0] / own[0] if label in each else 0 for each in larger]
        cells = [
            f"{cell(*each[label])} ({growth:.1f}x)" if growth else ""
            for each, growth in zip(larger, growths, strict=True)
        ]
        over = {
            name for name, growth in zip(names[1:], growths, strict=True) if growth > MOST_GROWTH
        }
        # Ten times the teams are a hundred times the pairs.
        exempt = over == {"teams"} and "all pairs" in label[0]
        verdict = "all pairs" if exempt else "missed" if over else "met"
        rows.append([*label, cell(*own), *cells, verdict])
    header = ["work", "through", *(SIZES[name] for name in names), f"at most {MOST_GROWTH}x"]
    harness.print_table(header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", dest="names", nargs="+", choices=SIZES, default=list(SIZES))
    main(**vars(parser.parse_args()))
