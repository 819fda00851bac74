"""What needs no server: `evaluate`, `check` and the baselines."""

import json
import sys
from importlib.util import find_spec

from everything_inputs import ONE_IN
from harness import process, snellen

# After a first call, which imports what it needs: the best of as many as fit in two seconds.
PYTHON = """
import json, pathlib, sys, time
from snellen_evaluator import evaluate
arguments, times = json.loads(pathlib.Path(sys.argv[1]).read_text()), []
evaluate(**arguments)
while sum(times) < 2:
    started = time.perf_counter()
    evaluate(**arguments)
    times.append(time.perf_counter() - started)
print(min(times))
"""
LISTS = {"ensemble": "ensembles", "reader": "readers", "by": "by"}


def flags(options):
    return [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]


def grading(inputs):
    return {
        "task": "classification",
        "truth": inputs.folder / "truth.csv",
        "target_column": "grade",
    }


def evaluator(inputs):
    folder, teams, grades = inputs.folder, range(inputs.size.teams), grading(inputs)
    tables, masks = [inputs.grades() for _ in teams], [inputs.masks() for _ in teams[::ONE_IN]]
    marks = {"task": "segmentation", "truth": folder / "masks"}
    numbers = grades | {"task": "regression", "target_column": "dioptres"}
    works = {
        "Rank grades, with all pairs": (grades, tables),
        "Rank numbers, with all pairs": (numbers, [inputs.dioptres() for _ in teams]),
        "Rank masks, with all pairs": (marks, masks),
        "Grades with an ensemble": (grades | {"ensemble": "mean"}, tables[::ONE_IN]),
        "Masks with an ensemble": (marks | {"ensemble": "vote"}, masks),
        "Grades with readers and subgroups": (
            grades | {"reader": inputs.reads(), "by": "centre"},
            tables,
        ),
        "Grades with a report": (grades | {"report": folder.parent / "report"}, tables),
    }
    for name, (options, files) in works.items():
        yield name, "command", *snellen("evaluate", *flags(options), *files)
        arguments = {LISTS.get(k, k): [v] if k in LISTS else v for k, v in options.items()}
        call = folder.parent / "call.json"
        call.write_text(json.dumps(arguments | {"predictions": files}, default=str))
        _, peak, printed = process(sys.executable, "-c", PYTHON, call)
        yield name, "Python", float(printed), peak
    where = flags(grades | {"images": folder / "photos"})
    yield "Check a bundle", "command", *snellen("check", inputs.model(), *where)
    yield "Check an image", "command", *snellen("check", inputs.model(image=True), *where)


def baselines(inputs):
    """The smallest networks, for one epoch."""
    if not find_spec("torch"):
        return
    work, images = inputs.folder.parent, f"--images={inputs.folder / 'photos'}"
    run, tiny = work / "run", ("--model=tiny", "--epochs=1", images)
    commands = {
        "train": (*flags(grading(inputs)), *tiny, f"--out={run}"),
        "predict": (run, images, f"--out={work / 'predicted.csv'}"),
        "explain": (run, images, f"--out={work / 'overlays'}"),
        "package": (run, f"--out={work / 'baseline.zip'}"),
        "pretrain": ("--method=rotation", "--size=48", *tiny, f"--out={work / 'start.pth'}"),
    }
    for name, arguments in commands.items():
        yield f"Baseline: {name}", "command", *snellen("baseline", name, *arguments)
