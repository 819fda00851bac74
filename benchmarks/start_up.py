"""Whole processes: `snellen --help` beside bare Python, and `snellen evaluate` beside a script.

python benchmarks/start_up.py FOLDER, which holds truth.csv and predictions/ of MMAC's task 1.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import harness

SNELLEN = Path(sys.executable).with_name("snellen")
# What an organiser would otherwise write.
SCRIPT = """
import json, sys, numpy as np, pandas as pd
from sklearn import metrics
truth = pd.read_csv(sys.argv[1], index_col="image")["myopic_maculopathy_grade"]
def measure(y, p):
    tables = metrics.multilabel_confusion_matrix(y, p)
    return [
        metrics.cohen_kappa_score(y, p, weights="quadratic", labels=range(5)),
        metrics.f1_score(y, p, average="macro"),
        metrics.recall_score(y, p, average="macro", zero_division=np.nan),
        np.mean(tables[:, 0, 0] / tables[:, 0].sum(axis=1)),
    ]
results, y = {}, truth.to_numpy()
for path in sys.argv[2:]:
    p = pd.read_csv(path, index_col="image").loc[truth.index, truth.name].to_numpy()
    picks = np.random.default_rng(0).integers(len(y), size=(1000, len(y)))
    draws = [measure(y[i], p[i]) for i in picks]
    results[path] = [measure(y, p), np.percentile(draws, [2.5, 97.5], axis=0).tolist()]
print(json.dumps(results))
"""


def run(command, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        times.append(time.perf_counter() - started)
    return statistics.median(times), printed


def main(folder):
    truth, files = folder / "truth.csv", sorted((folder / "predictions").glob("*.csv"))
    bare, helped = (run(c, 41)[0] for c in ([sys.executable, "-c", "pass"], [SNELLEN, "--help"]))
    command = [SNELLEN, "evaluate", "--task", "classification", "--truth", truth, *files]
    ours, (theirs, printed) = (
        run(command, 7)[0],
        run([sys.executable, "-c", SCRIPT, truth, *files], 1),
    )
    entries = {
        e["name"]: e["metrics"] for e in json.loads(run([*command, "--json"], 1)[1])["entries"]
    }
    for path, (values, _) in json.loads(printed).items():
        for key, value in zip(("qwk", "f1", "sensitivity", "specificity"), values, strict=True):
            assert abs(entries[Path(path).stem][key]["value"] - value) < 1e-9
    rows = [
        [
            "`snellen --help`",
            f"{helped * 1e3:.0f} ms",
            f"`python -c pass`, {bare * 1e3:.1f} ms",
            f"{helped / bare:.1f}x the time",
        ],
        [
            f"`snellen evaluate`, {len(files)} files",
            f"{ours:.2f} s",
            f"scikit-learn, {theirs:.1f} s",
            f"{theirs / ours:.0f}x faster",
        ],
    ]
    harness.print_table(["process", "time", "beside", "ratio"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
