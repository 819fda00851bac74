"""The loop itself, on an objective that is no task at all."""

import csv
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from snellen_baselines.portable.recipe import Schedule
from snellen_baselines.processes import join_processes
from snellen_baselines.progress import Reporter
from snellen_baselines.trainer import Objective, Trainer, save_weights
from snellen_evaluator.errors import InputError

SCHEDULE = Schedule(epochs=5, batch_size=8, learning_rate=0.05)


class Summing(Objective):
    """Learn to add four numbers."""

    examples_per_epoch, select, lower_is_better = 30, "error", True

    def __init__(self, dropout=0.0, killed_in=None):
        super().__init__()
        torch.manual_seed(0)
        self.network = nn.Sequential(nn.Dropout(dropout), nn.Linear(4, 1))
        self.killed_in, self.validations = killed_in, 0

    def example(self, index, rng):
        return (rng.normal(index / 30, 1, 4).astype(np.float32),)

    def forward(self, numbers):
        return (self.network(numbers)[:, 0] - numbers.sum(dim=1)).square().mean()

    def validate(self):
        self.validations += 1
        if self.validations == self.killed_in:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"error": self(torch.eye(4)).item()}

    def save(self, folder):
        save_weights(self.network, folder / "result.safetensors")


def fit(objective, folder, schedule=SCHEDULE):
    with join_processes() as processes:
        Trainer(objective, schedule, processes, Reporter(quiet=True)).fit(folder)


def result(folder):
    return load_file(folder / "result.safetensors")


def column(folder, name):
    with (folder / "history.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def test_the_rate_warms_up_and_then_follows_a_cosine(tmp_path):
    fit(Summing(), tmp_path, Schedule(batch_size=30))
    rates = column(tmp_path, "learning_rate")
    assert rates[:10] == pytest.approx(np.linspace(5e-5, 5e-4, 10))
    cosine = [1e-6 + (5e-4 - 1e-6) * (1 + math.cos(math.pi * n / 40)) / 2 for n in range(40)]
    assert rates[10:] == pytest.approx(cosine)


def test_a_killed_run_resumes_to_the_very_weights_of_an_unbroken_one(tmp_path):
    killed = subprocess.run([sys.executable, __file__, tmp_path / "killed", "kill"], check=False)
    assert killed.returncode == -signal.SIGKILL
    fit(resumed := Summing(dropout=0.2), tmp_path / "killed")
    fit(Summing(dropout=0.2), tmp_path / "unbroken")
    assert resumed.validations == 3
    torch.testing.assert_close(*map(result, tmp_path.iterdir()), rtol=0, atol=0)
    assert column(tmp_path / "killed", "loss") == column(tmp_path / "unbroken", "loss")


def test_another_seed_gives_other_weights(tmp_path):
    for seed in (0, 1):
        fit(Summing(), tmp_path / str(seed), SCHEDULE.model_copy(update={"seed": seed}))
    assert not torch.equal(*(result(folder)["1.weight"] for folder in tmp_path.iterdir()))


def test_two_processes_under_torchrun_learn_what_one_does(tmp_path):
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [sys.executable, *launch, "--nproc-per-node=2", __file__, tmp_path / "two"]
    subprocess.run(command, check=True, timeout=120, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    fit(Summing(), tmp_path / "one")
    torch.testing.assert_close(result(tmp_path / "two"), result(tmp_path / "one"))
    assert column(tmp_path / "two", "loss") == pytest.approx(column(tmp_path / "one", "loss"), 1e-4)


def test_a_loss_that_is_no_longer_a_number_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="lower --learning-rate"):
        fit(Summing(), tmp_path, SCHEDULE.model_copy(update={"learning_rate": 1e30}))
    assert not (tmp_path / "result.safetensors").exists()


if __name__ == "__main__":
    fit(Summing(dropout=0.2, killed_in=3) if "kill" in sys.argv else Summing(), Path(sys.argv[1]))
