"""The one training loop. It knows an objective, and nothing of tasks or photos."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from timm.optim import create_optimizer_v2
from timm.scheduler import CosineLRScheduler
from torch import Tensor, nn

from snellen_baselines.history import Epoch, best_epoch, write_history
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.hardware import ahead, half_precision, place
from snellen_baselines.portable.recipe import Schedule
from snellen_baselines.processes import Processes
from snellen_baselines.progress import Reporter
from snellen_baselines.runs import replacing
from snellen_evaluator.errors import InputError

CHECKPOINT_FILE = "checkpoint.pt"
BEST_FILE = "best.safetensors"


class Objective(nn.Module, ABC):
    """What to optimise. A subclass sets these attributes."""

    network: nn.Module
    examples_per_epoch: int
    # The validation figure that picks the epoch to keep.
    select: str
    lower_is_better: bool

    @abstractmethod
    def example(self, index: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """One training example. Called from several threads, so all chance comes from `rng`."""

    @abstractmethod
    def forward(self, *batch: Tensor) -> Tensor:
        """The loss of a batch of examples, computed under `mixed_precision` where that pays."""

    @abstractmethod
    def validate(self) -> dict[str, float | None]:
        """Figures on held-out data. An undefined one is None."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the result. `network` holds the weights of the best epoch."""


def save_weights(network: nn.Module, path: Path) -> None:
    with replacing(path) as temporary:
        save_file({k: v.contiguous() for k, v in network.state_dict().items()}, temporary)


class Trainer:
    def __init__(
        self, objective: Objective, schedule: Schedule, processes: Processes, reporter: Reporter
    ) -> None:
        self.objective = objective
        self.schedule = schedule
        self.processes = processes
        self.reporter = reporter
        self.steps = math.ceil(objective.examples_per_epoch / schedule.batch_size)
        self.model = processes.replicate(place(objective, processes.device))
        self.optimizer = create_optimizer_v2(
            objective.network,
            "adamw",
            lr=schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            layer_decay=schedule.layer_decay,
        )
        total = self.steps * schedule.epochs
        warmup = int(total * schedule.warmup)
        self.scheduler = CosineLRScheduler(
            self.optimizer,
            t_initial=total - warmup,
            lr_min=schedule.final_learning_rate,
            warmup_t=warmup,
            warmup_prefix=True,
            t_in_epochs=False,
        )
        # Only fp16 has so little range that gradients need scaling.
        fp16 = half_precision(processes.device) == torch.float16
        self.scaler = torch.GradScaler(processes.device.type, enabled=fp16)
        self.parts: dict[str, Any] = {
            "network": objective.network,
            "optimizer": self.optimizer,
            "scaler": self.scaler,
        }

    def fit(self, folder: Path) -> None:
        """Train, from the folder's checkpoint if it has one, and save the best epoch."""
        history = self.resume(folder)
        for number in range(len(history) + 1, self.schedule.epochs + 1):
            started = time.perf_counter()
            loss = self.train_epoch(number)
            if self.processes.first:
                self.objective.eval()
                metrics = self.objective.validate()
                rate = max(group["lr"] for group in self.optimizer.param_groups)
                history.append(Epoch(number, loss, rate, time.perf_counter() - started, metrics))
                self.record(history, folder)
            self.processes.wait()
        if self.processes.first:
            write_history(history, self.best(history), self.objective.select, folder)
            self.objective.network.load_state_dict(load_file(folder / BEST_FILE))
            self.objective.save(folder)
            self.reporter.say(f"Kept {self.best(history).summary(self.objective.select)}.")
            (folder / CHECKPOINT_FILE).unlink()
            (folder / BEST_FILE).unlink()
        self.processes.wait()

    def train_epoch(self, number: int) -> float:
        # Each epoch has its own seed, so a resumed run repeats an unbroken one exactly.
        seeds = np.random.SeedSequence([self.schedule.seed, number, self.processes.rank])
        torch.manual_seed(seeds.generate_state(1).item())
        self.objective.train()
        total = torch.zeros((), device=self.processes.device)
        batches = self.reporter.track(
            self.batches(number), f"Epoch {number}/{self.schedule.epochs}", self.steps
        )
        for step, batch in enumerate(batches, (number - 1) * self.steps):
            # Counting from 1 in warm-up spares a first step at a rate of zero.
            self.scheduler.step_update(step + (step < self.scheduler.warmup_t))
            loss = self.model(*batch)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.optimizer.zero_grad()
            total += loss.detach()
        mean = self.processes.mean(total) / self.steps
        if not math.isfinite(mean):
            raise InputError(
                f"The loss became {mean} in epoch {number}. "
                "Train into a new folder with a lower --learning-rate."
            )
        return mean

    def batches(self, number: int) -> Iterator[list[Tensor]]:
        """This process's share of each batch. The last batch is filled from the first."""
        seed = self.schedule.seed
        order = np.random.default_rng([seed, number]).permutation(self.objective.examples_per_epoch)
        order = np.resize(order, self.steps * self.schedule.batch_size)

        def collate(places: Array) -> list[Tensor]:
            examples = [
                self.objective.example(order[at], np.random.default_rng([seed, number, at + 1]))
                for at in places[self.processes.rank :: self.processes.size]
            ]
            return [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]

        for batch in ahead(collate, np.arange(len(order)).reshape(self.steps, -1), limit=8):
            yield [part.to(self.processes.device) for part in batch]

    def best(self, history: list[Epoch]) -> Epoch:
        return best_epoch(history, self.objective.select, self.objective.lower_is_better)

    def record(self, history: list[Epoch], folder: Path) -> None:
        best = self.best(history)
        # The checkpoint comes second: a kill between the two repeats this epoch and loses nothing.
        if best is history[-1]:
            save_weights(self.objective.network, folder / BEST_FILE)
        state = {name: part.state_dict() for name, part in self.parts.items()}
        with replacing(folder / CHECKPOINT_FILE) as temporary:
            torch.save(state | {"history": [vars(epoch) for epoch in history]}, temporary)
        # Drawing takes longer than an epoch of a small model.
        if history[-1].seconds > 5:
            write_history(history, best, self.objective.select, folder)
        self.reporter.say(history[-1].summary(self.objective.select))

    def resume(self, folder: Path) -> list[Epoch]:
        if not (folder / CHECKPOINT_FILE).exists():
            return []
        state = torch.load(folder / CHECKPOINT_FILE, map_location="cpu", weights_only=True)
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
        self.reporter.say(f"Resuming after epoch {len(state['history'])}.")
        return [Epoch(**epoch) for epoch in state["history"]]
