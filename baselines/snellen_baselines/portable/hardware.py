"""Which device computes, and at what precision."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from torch import nn

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    if torch.cuda.is_available():
        # torchrun numbers the processes of one machine with LOCAL_RANK.
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


@cache
def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device has instructions for. An emulated one is slower than fp32."""
    if device.type == "cuda":
        ampere_or_later = torch.cuda.get_device_capability(device) >= (8, 0)
        return torch.bfloat16 if ampere_or_later else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def mixed_precision(device: torch.device) -> torch.autocast:
    half = half_precision(device)
    return torch.autocast(device.type, half, enabled=half is not None)


def place(network: nn.Module, device: torch.device) -> nn.Module:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def ahead(work: Callable[[Item], Result], items: Iterable[Item], limit: int) -> Iterator[Result]:
    """`map` in threads that stay at most `limit` items ahead. OpenCV and torch release the GIL."""
    with ThreadPoolExecutor(min(limit, os.cpu_count() or 1)) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > limit:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
