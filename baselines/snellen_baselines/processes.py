"""One process, or the several that `torchrun` starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from snellen_baselines.portable.hardware import best_device
from snellen_evaluator.errors import InputError


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def first(self) -> bool:
        """Whether this is the process that validates, prints and writes."""
        return self.rank == 0

    def share(self, batch_size: int) -> int:
        if batch_size % self.size:
            raise InputError(f"--batch-size must be a multiple of the {self.size} processes.")
        return batch_size // self.size

    def replicate(self, module: nn.Module) -> nn.Module:
        return module if self.size == 1 else DistributedDataParallel(module)

    def mean(self, value: Tensor) -> float:
        if self.size > 1:
            distributed.all_reduce(value)
        return value.item() / self.size

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


@contextmanager
def join_processes() -> Iterator[Processes]:
    device = best_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield Processes(device)
        return
    # The others wait while the first process validates, which can outlast NCCL's ten minutes.
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield Processes(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
