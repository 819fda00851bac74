"""What a command is about, where its options leave that open."""

from collections.abc import Iterable

from snellen_evaluator.errors import InputError, printable, some
from snellen_platform.client.server import Json, Server


def challenge(server: Server, slug: str | None) -> Json:
    """The named one, or the only one that you take part in, or the only one."""
    first = server.call("GET", "/challenges")
    listed = first["items"]
    for page in range(2, first["pages"] + 1):
        listed += server.call("GET", "/challenges", params={"page": page})["items"]
    mine = [each["slug"] for each in listed if each["role"]]
    chosen = _one("challenge", slug, (each["slug"] for each in listed), mine)
    return server.call("GET", f"/challenges/{chosen}")


def round_to_enter(challenge: Json, task: str | None, phase: str | None) -> str:
    """Its path. Raises InputError if it would refuse a submission now."""
    rounds = _rounds(challenge, task)
    open_ones = [slug for slug, round in rounds.items() if round["open"]]
    if not open_ones and not phase:
        reasons = {round["refusal"]: slug for slug, round in reversed(rounds.items())}
        each = " ".join(f"{slug}: {reason}" for reason, slug in reversed(reasons.items()))
        raise InputError(printable(f"No phase is open to you. {each}"))
    round = rounds[_one("phase", phase, rounds, open_ones)]
    if round["refusal"]:
        raise InputError(printable(round["refusal"]))
    return _path(challenge, round)


def round_to_show(challenge: Json, task: str | None, phase: str | None) -> str:
    rounds = _rounds(challenge, task)
    featured = [slug for slug in rounds if slug == challenge["featured_phase"]]
    return _path(challenge, rounds[_one("phase", phase, rounds, featured)])


def _rounds(challenge: Json, task: str | None) -> dict[str, Json]:
    chosen = _one("task", task, (each["slug"] for each in challenge["tasks"]))
    return {round["phase"]: round for round in challenge["rounds"] if round["task"] == chosen}


def _path(challenge: Json, round: Json) -> str:
    return f"/challenges/{challenge['slug']}/tasks/{round['task']}/phases/{round['phase']}"


def _one(noun: str, named: str | None, known: Iterable[str], likely: Iterable[str] = ()) -> str:
    known = list(known)
    if not known:
        raise InputError(f"There is no {noun} for you to see.")
    if named is None:
        fitting = list(likely) or known
        if len(fitting) > 1:
            raise InputError(f"Give --{noun}, one of: {some(fitting, 20)}.")
        return fitting[0]
    if named not in known:
        raise InputError(f"There is no {noun} {printable(named)}. Choose: {some(known, 20)}.")
    return named
