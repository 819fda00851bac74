"""From the files that an organiser has to each reader's reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.readers.reading import Reads


def load_reads(
    rules: Rules[Any],
    paths: Mapping[str, Path],
    cases: Sequence[Case] | None = None,
    *,
    like: TruthSource | None = None,
) -> dict[str, Reads]:
    """A file with one reader's reads gives them its key; one with several names its own.

    With no truth there are no `cases`, and each reader's are whichever they answered.
    """
    found: dict[str, Reads] = {}
    for name, path in paths.items():
        for reader, reads in rules.read_reads(path, cases, name=path.name, like=like).items():
            if found.setdefault(reader or name, reads) is not reads:
                raise InputError(f"Two readers are called {reader or name}. Rename one.")
    sizes: dict[str, Case] = {}
    for reader, reads in found.items():
        for case in reads.cases:
            if sizes.setdefault(case.image, case).size != case.size:
                raise InputError(f"{reader}'s mask of {case.image} differs in size from another.")
    return found
