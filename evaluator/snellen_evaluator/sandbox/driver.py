"""Runs inside the container, with NumPy alone: loads model.py and prints one line per answer.

A model can tamper with all of this, so the worker trusts none of it.
"""

import base64
import importlib
import inspect
import json
import mmap
import os
import sys
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np

END = "snellen: every case is answered.\n"


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the model prints goes to the log.
    plan = json.loads(Path(sys.argv.pop()).read_text())
    model = load(Path.cwd())
    for number, question in enumerate(plan):
        patient = {k: float("nan") if v is None else v for k, v in question["patient"].items()}
        lesion = [question["lesion"]] if question["lesion"] else []
        arguments = [frame(question), *lesion, patient]
        if number == 0:
            require(model, "predict", *arguments)
        print(encode(model.predict(*arguments)), file=answers, flush=True)
    os.write(2, END.encode())
    os._exit(0)  # Whatever threads the model has left running.


def load(folder: Path) -> Any:
    sys.path.insert(0, str(folder))
    module = importlib.import_module("model")
    classes = {name: value for name, value in vars(module).items() if inspect.isclass(value)}
    if "model" not in classes:
        own = [name for name, value in classes.items() if value.__module__ == "model"]
        sys.exit(f"snellen: no class named `model`. model.py has: {', '.join(own) or 'none'}.")
    # A model pickled whole by a training script names its classes as __main__'s.
    for name, value in classes.items():
        globals().setdefault(name, value)
    require(module, "model")
    model = module.model()
    require(model, "load", str(folder))
    model.load(str(folder))
    return model


def require(owner: Any, name: str, *arguments: Any) -> None:
    try:
        inspect.signature(getattr(owner, name)).bind(*arguments)
    except (AttributeError, TypeError) as error:
        sys.exit(f"snellen: wrong signature: {name} gets {len(arguments)} arguments: {error}.")


def frame(question: Any) -> Any:
    """A private mapping is a writable copy that costs only the pages that are touched."""
    path = Path("/frames", str(question["chunk"]))
    while not path.exists():  # The worker is still decoding.
        time.sleep(0.002)
    height, width = question["size"]
    start, skip = divmod(question["offset"], mmap.ALLOCATIONGRANULARITY)
    with path.open("rb") as file:
        pages = mmap.mmap(
            file.fileno(),
            skip + height * width * 3,
            access=mmap.ACCESS_COPY,
            offset=start * mmap.ALLOCATIONGRANULARITY,
        )
    return np.frombuffer(pages, np.uint8, offset=skip).reshape(height, width, 3)


def encode(answer: Any) -> str:
    if isinstance(answer, tuple):
        sys.exit("snellen: predict returned a tuple.")
    # A tensor may be on a GPU, carry gradients, or have a type that NumPy lacks.
    array = np.asarray(answer.detach().cpu().double() if hasattr(answer, "detach") else answer)
    if array.dtype.kind not in "biuf":
        sys.exit(f"snellen: predict returned {type(answer).__name__}, not numbers.")
    with np.errstate(invalid="ignore"):
        narrow = array.astype(np.uint8)
    if not np.array_equal(narrow, array):
        narrow = array.astype("<f8")
    data = base64.b64encode(zlib.compress(narrow.tobytes(), 1)).decode()
    return json.dumps({"dtype": narrow.dtype.name, "shape": array.shape, "data": data})


if __name__ == "__main__":
    main()
