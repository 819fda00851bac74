"""Gathers a round's stored results for the evaluator's report, and stores what that writes."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import cast

from snellen_evaluator.errors import InputError, count
from snellen_evaluator.evaluation import EntryKind, evaluate_stats
from snellen_evaluator.kinds.rules import PhotoReader
from snellen_evaluator.report.material import Material
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles import results as ensemble_results
from snellen_platform.leaderboards import scoring
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.table import named_rows
from snellen_platform.readers import results as reader_results
from snellen_platform.readers.models import Study
from snellen_platform.reports.models import Report
from snellen_platform.work import blobs, chores
from snellen_platform.work.models import Chore


def start(viewer: Viewer, round: Round, *, photos: bool = False) -> Chore:
    """Its result is `round.report`. No photo is in it unless `photos` asks."""
    viewer.require_organiser()
    _require_entries(named_rows(round))
    viewer.record(f"Asked for the report of {round}, with{'' if photos else 'out'} photos.")
    title = f"Making the report of {round}"
    return chores.start(title, make_by_id, owner=viewer.user, round=round.pk, photos=photos)


def make_by_id(round: int, photos: bool) -> str:
    return make(Round.objects.get(pk=round), photos=photos).get_absolute_url()


def make(round: Round, *, photos: bool = False) -> Report:
    from snellen_evaluator.report.files import PAGE, report_files, write_zip

    # Taken first, so that whatever changes meanwhile leaves the report out of date.
    source, entries = source_of(round), named_rows(round)
    _require_entries(entries)
    assert round.dataset.truth
    with versions.open_photos(round.dataset.truth.images) as shown:
        material = _material(round, entries, shown.pixels if photos else None)
        made = report_files(material, chores.track)
    with blobs.scratch() as folder:
        write_zip(made, archive := folder / "report.zip")
        stored = {"size": archive.stat().st_size, "archive": blobs.put(archive)}
    stored["page"] = blobs.put_written(lambda path: path.write_bytes(made[PAGE]))
    defaults = {"photos": photos, "source": source, **stored}
    return Report.objects.update_or_create(round=round, defaults=defaults)[0]


def source_of(round: Round) -> str:
    challenge, study = round.task.challenge, Study.objects.filter(round=round).first()
    parts = (
        [(name, each.kind, each.score_id) for name, each in named_rows(round).items()],
        list(round.task.datasets.values_list("slug", "truth")),
        (challenge.title, challenge.credit, challenge.synthetic, str(round)),
        study and reader_results.key_of(study),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _require_entries(entries: Mapping[str, Entry]) -> None:
    if not entries:
        raise InputError("Nothing has been scored in this round yet.")


def _material(round: Round, entries: Mapping[str, Entry], photo: PhotoReader | None) -> Material:
    task, version, challenge = round.task, round.dataset.truth, round.task.challenge
    assert version
    scores = {name: each.score for name, each in entries.items() if each.score}
    if any(score.truth_id != version.pk for score in scores.values()):
        raise InputError("The labels have just been corrected. Make the report again.")
    truth, notes = versions.read_truth(task.rules, version), []
    evaluation = evaluate_stats(
        task.rules,
        truth,
        {name: scoring.stats_of(score) for name, score in scores.items()},
        scoring.resamples_for(task, version),
        kinds={name: cast(EntryKind, each.kind) for name, each in entries.items()},
        caveats={name: each.caveat for name, each in entries.items()},
    )
    analyses = []
    for name in (name for name, each in entries.items() if each.kind == Entry.Kind.ENSEMBLE):
        try:
            analysis = ensemble_results.current(entries[name].ensemble)
            analyses.append(analysis.model_copy(update={"name": name}))
        except InputError as error:
            notes.append(f"The members of {name} cannot be analysed. {error}")
    panel = reader_results.panel_of(round)
    if not panel and Study.objects.filter(round=round).exists():
        notes.append("The reader study has no result yet. Its page says why.")
    return Material(
        evaluation=evaluation.with_comparisons(analyses, panel),
        rules=task.rules,
        truth=truth,
        answers=lru_cache(lambda name: scoring.answers_of(entries[name], version)),
        title=challenge.title,
        subtitle=f"{task}, {round.phase} phase",
        credit=challenge.credit,
        synthetic=challenge.synthetic,
        provenance=_provenance(round, entries),
        dataset=f"The dataset was {round.dataset}, version {version.number}, whose images and "
        f"labels have the SHA-256 hash {version.digest}.",
        splits={
            each.slug.capitalize(): versions.read_truth(task.rules, each.truth)
            for each in task.datasets.select_related("truth")
            if each.truth
        },
        photo=photo,
        notes=tuple(notes),
    )


def _provenance(round: Round, entries: Mapping[str, Entry]) -> str:
    sent = [e for e in entries.values() if e.kind in (Entry.Kind.MODEL, Entry.Kind.BASELINE)]
    ran = sum(each.seconds_per_image is not None for each in sent)
    ways = [
        f"{ran:,} ran in a container with no network and no labels" * bool(ran),
        f"{len(sent) - ran:,} came as prediction files" * (ran < len(sent)),
    ]
    which = "final entry" if round.phase.follows else "best entry on this set"
    listed = " and ".join(filter(None, ways))
    return (
        listed
        and f"Each team appears with its {which}. Of {count(len(sent), 'submission')}, {listed}."
    )
