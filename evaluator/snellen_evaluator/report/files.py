"""A report's files: report.html, and each figure and table on its own."""

import base64
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from snellen_evaluator.errors import InputError, printable
from snellen_evaluator.figures import Plot, render
from snellen_evaluator.progress import Track, untracked
from snellen_evaluator.report import comparisons, results
from snellen_evaluator.report.characteristics import characteristics
from snellen_evaluator.report.material import Block, Material, Panels
from snellen_evaluator.report.methods import methods
from snellen_evaluator.report.tables import SYNTHETIC, Table

PAGE = "report.html"
# The files that the last report in a folder wrote, so that the next leaves none of them behind.
LISTING = "contents.txt"


@dataclass(frozen=True)
class Drawn:
    heading: str
    stem: str
    address: str


def sections(material: Material) -> dict[str, list[Block]]:
    found: dict[str, Iterable[Block]] = {
        "Findings": _findings(material),
        **material.extra,
        "Methods": [methods(material)],
        "Data": characteristics(material.rules, material.splits) if material.splits else [],
        "Results": results.results(material),
        "Ranking": results.ranking(material),
        "Ensembles": comparisons.ensembles(material),
        "Readers": comparisons.readers(material),
        "Entries' figures": results.figures(material),
        "Subgroups": results.groups(material),
    }
    return {title: listed for title, blocks in found.items() if (listed := list(blocks))}


def parts(block: Block) -> list[tuple[str, Plot]]:
    if isinstance(block, Panels):
        return list(block.parts)
    return [("", block)] if isinstance(block, Plot) else []


def report_files(material: Material, track: Track = untracked) -> dict[str, bytes]:
    """Each file's content, by its path within the report."""
    from snellen_evaluator.figures.style import headed

    contents, synthetic = sections(material), material.synthetic
    blocks = [block for listed in contents.values() for block in listed]
    made: dict[str, bytes] = {}
    for table in (block for block in blocks if isinstance(block, Table)):
        made[f"tables/{table.key}.csv"] = table.csv(synthetic=synthetic)
        made[f"tables/{table.key}.tex"] = table.latex(synthetic=synthetic)
    plots, drawn = [part for block in blocks for part in parts(block)], {}
    for heading, plot in track(plots, "Drawing figures", len(plots)):
        figure = headed(plot.draw(), heading, SYNTHETIC * synthetic)
        stem = "figures/" + re.sub(r"[^a-z0-9]+", "-", plot.key.lower())[:60].strip("-")
        made[f"{stem}.svg"] = svg = render(figure, "svg")
        figure.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
        made[f"{stem}.pdf"] = render(figure, "pdf")
        address = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        drawn[plot.key] = Drawn(heading, stem, address)
    made["methods.txt"] = f"{printable(methods(material))}\n".encode()
    made["results.json"] = material.evaluation.model_dump_json(indent=2).encode()
    return {PAGE: _page(material, contents, drawn).encode(), **made}


def write_folder(made: dict[str, bytes], folder: Path) -> Path:
    try:
        earlier = (folder / LISTING).read_text().split() if (folder / LISTING).exists() else []
        for path in (*folder.glob("figures/*"), *folder.glob("tables/*")):
            if path.relative_to(folder).as_posix() in earlier:
                path.unlink()
        for name, content in (made | {LISTING: "\n".join(made).encode()}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    return folder / PAGE


def write_zip(made: dict[str, bytes], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in made.items():
            archive.writestr(name, content)


def _findings(material: Material) -> Iterator[str]:
    result = material.evaluation
    yield from filter(None, [result.first_place])
    featured = {each.name for each in material.featured}
    for each in result.ensembles:
        if each.name in featured:
            yield f"{result[each.name].label}: {each.verdict}"
    if panel := result.panel:
        yield from (row.verdict for row in panel.comparisons if row.entry == panel.entries[0].name)
    yield from material.notes


def _page(material: Material, contents: dict[str, list[Block]], drawn: dict[str, Drawn]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    own = files(__package__)
    return environment.from_string((own / "page.html").read_text("utf-8")).render(
        material=material,
        sections=contents,
        figures=lambda block: [drawn[plot.key] for _, plot in parts(block)],
        style=(own / "page.css").read_text("utf-8"),
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
