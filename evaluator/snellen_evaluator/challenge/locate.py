"""From what an organiser points at, to a spec whose paths are absolute and unpacked."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snellen_evaluator.challenge.document import merged, read_yaml
from snellen_evaluator.challenge.download import find_datasets, find_zips
from snellen_evaluator.challenge.spec import FILE_NAME, ChallengeSpec, DatasetSpec, parse_spec
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip


@dataclass(frozen=True)
class Place:
    """Where a spec's relative paths start, and where its zips are unpacked."""

    folder: Path
    scratch: Path
    # An uploaded spec must not name the server's own files.
    confined: bool = False
    _unpacked: dict[Path, Path] = field(default_factory=dict)

    def path(self, given: Path) -> Path:
        path = (self.folder / str(given).replace("\\", "/")).resolve()
        roots = (self.folder.resolve(), self.scratch.resolve())
        if self.confined and not any(map(path.is_relative_to, roots)):
            raise InputError(f"{given} lies outside the upload. Name only files that are in it.")
        return path

    def unpacked(self, path: Path) -> Path:
        if not path.is_file():
            return path
        if path not in self._unpacked:
            self._unpacked[path] = Path(tempfile.mkdtemp(dir=self.scratch))
            with open_zip(path) as archive:
                archive.extract(self._unpacked[path])
        return self._unpacked[path]

    def dataset(self, spec: DatasetSpec) -> DatasetSpec:
        truth: Any = spec.truth
        if isinstance(truth, dict):
            truth = {lesion: self.path(folder) for lesion, folder in truth.items()}
        located = {
            "images": tuple(self.unpacked(self.path(images)) for images in spec.images),
            "truth": self.path(truth) if isinstance(truth, Path) else truth,
            "tables": tuple(map(self.path, spec.tables)),
        }
        return spec.model_copy(update=located)


def locate(
    source: Path, scratch: Path, *, spec_file: Path | None = None, confined: bool = False
) -> ChallengeSpec:
    """`source` is a challenge.yaml, or a folder or zip that holds one or the MMAC download."""
    if not source.exists():
        raise InputError(f"There is no {source}.")
    if source.suffix.lower() in (".yaml", ".yml"):
        source, spec_file = source.parent, source
    place = Place(Place(source, scratch).unpacked(source).resolve(), scratch, confined)
    if spec_file is None:
        names = (FILE_NAME, "challenge.yml")
        spec_file = next((f for f in place.folder.iterdir() if f.name.lower() in names), None)
    document = read_yaml(spec_file) if spec_file else {"preset": "mmac"}
    name = spec_file.name if spec_file else FILE_NAME
    spec = parse_spec(document, name=name)
    has_data = any(data.truth for task in spec.tasks.values() for data in task.datasets.values())
    if "preset" in document and not has_data:
        tasks = find_datasets([place.folder])
        # A zip may lie beside what it was unpacked to, so it only fills what is lacking.
        if not (tasks and all(tasks.values())):
            packed = find_datasets(list(map(place.unpacked, find_zips(place.folder))))
            tasks = {task: tasks.get(task) or found for task, found in packed.items()} or tasks
        if not tasks and spec_file is None:
            raise InputError(f"{source.name} holds neither a {FILE_NAME} nor the MMAC download.")
        spec = parse_spec(merged({"tasks": tasks} if tasks else {}, document), name=name)
    located = {
        slug: task.model_copy(
            update={"datasets": {key: place.dataset(data) for key, data in task.datasets.items()}}
        )
        for slug, task in spec.tasks.items()
    }
    return spec.model_copy(update={"tasks": located})
