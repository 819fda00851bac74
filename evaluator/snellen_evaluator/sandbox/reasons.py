"""Why a run failed. Of a hidden run, a team learns one of these and nothing else."""

import re
from enum import StrEnum


class Reason(StrEnum):
    ARCHIVE = "archive"
    ARCHITECTURE = "architecture"
    START = "start"
    CLASS_NAME = "class-name"
    SIGNATURE = "signature"
    TUPLE = "tuple"
    MISSING_PACKAGE = "missing-package"
    NETWORK = "network"
    NO_GPU = "no-gpu"
    GPU_MEMORY = "gpu-memory"
    PERMISSION = "permission"
    READ_ONLY = "read-only"
    MEMORY = "memory"
    PROCESSES = "processes"
    OUTPUT = "output"
    TIME = "time"
    CRASH = "crash"
    ANSWERS = "answers"
    PLATFORM = "platform"

    @property
    def text(self) -> str:
        return _TEXTS[self]


_TEXTS = {
    Reason.ARCHIVE: "The upload could not be unpacked.",
    Reason.ARCHITECTURE: "The image was built for another kind of processor or system.",
    Reason.START: "The image's command could not be started. Check its ENTRYPOINT and CMD.",
    Reason.CLASS_NAME: "model.py has no class named `model`. Rename yours, in lower case.",
    Reason.SIGNATURE: (
        "The class `model` does not fit the contract. It takes no constructor arguments, and has "
        "load(dir_path) and predict(input_image, patient_info_dict); for segmentation, "
        "predict(input_image, lesion_type, patient_info_dict)."
    ),
    Reason.TUPLE: "predict returned a tuple. Return the answer alone.",
    Reason.MISSING_PACKAGE: (
        "The model imports a package that the runtime lacks. Put the package in the bundle, or "
        "submit a container image."
    ),
    Reason.NETWORK: (
        "The model tried to use the network, and there is none. Build networks with "
        "pretrained=False or weights=None, and load every weight from the submission."
    ),
    Reason.NO_GPU: (
        "The model asked for a GPU on a worker that has none. Choose the device with "
        "torch.cuda.is_available(), and pass map_location to torch.load."
    ),
    Reason.GPU_MEMORY: "The GPU ran out of memory. Use smaller batches or half precision.",
    Reason.PERMISSION: (
        "The model was refused a file. It does not run as root: make its files readable by "
        "everyone (chmod -R a+rX), and keep them out of /root."
    ),
    Reason.READ_ONLY: "The model tried to write to a read-only place. Use /tmp for scratch files.",
    Reason.MEMORY: "The model used more memory than the task allows.",
    Reason.PROCESSES: "The model started more processes or threads than the task allows.",
    Reason.OUTPUT: "The model wrote more output, scratch files or log than the task allows.",
    Reason.TIME: "The model ran longer than the task allows.",
    Reason.CRASH: "The model stopped with an error.",
    Reason.ANSWERS: "An answer was missing, or not valid for this task.",
    Reason.PLATFORM: "The platform failed, not the submission, so it cost no try.",
}

# Libraries wrap errors in vaguer ones, so the root causes come first.
_SIGNS = {
    Reason.CLASS_NAME: r"^snellen: no class",
    Reason.SIGNATURE: r"^snellen: wrong signature",
    Reason.TUPLE: r"^snellen: predict returned a tuple",
    Reason.ANSWERS: r"^snellen: predict returned",
    Reason.OUTPUT: r"No space left on device",
    Reason.GPU_MEMORY: r"CUDA (error: )?out of memory|CUBLAS_STATUS_ALLOC_FAILED",
    Reason.MEMORY: r"MemoryError|can't allocate memory",
    Reason.PROCESSES: r"Resource temporarily unavailable|can't start new thread|can't fork",
    Reason.NETWORK: (
        r"failure in name resolution|Name or service not known|Network is unreachable"
        r"|LocalEntryNotFoundError"
    ),
    Reason.NO_GPU: (
        r"no NVIDIA driver|not compiled with CUDA|No CUDA GPUs|object on a CUDA device"
        r"|NVIDIA driver on your system"
    ),
    Reason.MISSING_PACKAGE: r"No module named",
    Reason.READ_ONLY: r"Read-only file system",
    Reason.PERMISSION: r"[Pp]ermission denied",
    Reason.ARCHITECTURE: r"exec format error",
    Reason.START: r"^exec .*: no such file|executable file not found",
}


class RunFailed(Exception):
    """The model is at fault. `detail` and `log` may hold hidden data."""

    def __init__(self, reason: Reason, detail: str = "", log: str = "") -> None:
        super().__init__(f"{reason.text} {detail}".strip())
        self.reason, self.detail, self.log = reason, detail, log


class Refused(RunFailed):
    """The model never started, so the detail holds nothing hidden."""


def diagnose(log: str, otherwise: Reason = Reason.CRASH) -> Reason:
    """The likeliest cause of a crash, from the end of its log."""
    # Warnings about a missing GPU or network are common in runs that then fail otherwise.
    lines = [line for line in log[-20_000:].splitlines() if "warning" not in line.lower()]
    end = "\n".join(lines)
    return next((r for r, sign in _SIGNS.items() if re.search(sign, end, re.M)), otherwise)
