"""The API's replies for a terminal. Names and logs are others' text, and must not steer it."""

from snellen_evaluator.errors import count, printable, printable_lines
from snellen_evaluator.grid import grid, number, print_grid, with_interval
from snellen_platform.client.server import Json


def say(text: str) -> None:
    print(printable_lines(text))


def progress_of(run: Json) -> str:
    what = "Repeating it on public sample cases" if run["purpose"] == "rehearsal" else run["phase"]
    place = f", number {run['queue_position']} in the queue" if run["queue_position"] else ""
    done = f", {run['tenths'] * 10}% answered" if run["tenths"] else ""
    return printable(f"{what}: {run['state']}{place}{done}. {run['obstacle']}".strip())


def submission(found: Json, address: str) -> None:
    say(f"Submission {found['id']}, “{found['name']}”{_marks(found)}: {address}{found['url']}")
    for run in reversed(found.get("runs", ())):
        if run["purpose"] == "rehearsal" and not run["active"]:
            say(f"\nRepeated on public sample cases: {run['state']}.")
        else:
            say(f"\n{progress_of(run)}")
        if run["state"] == "failed":
            say(f"{run['reason_text']} {run['detail']}".strip())
            if run["withheld"]:
                say("The model ran on hidden images, so only organisers see its log.")
            elif run["log"]:
                say(run["log"].rstrip())
        elif score := run["score"]:
            metrics = [[key, with_interval(**each)] for key, each in score["metrics"].items()]
            print_grid(grid(["Metric", "Value (95% interval)"], metrics, words=[0]))
            say(" ".join([f"Dataset version {score['dataset_version']}.", *score["notes"]]))
        elif run["state"] == "finished" and run["purpose"] != "rehearsal":
            say("The score is under embargo until the organisers publish it.")


def submissions(page: Json, challenge: Json) -> None:
    rows = [
        [
            *(str(each[key]) for key in ("id", "task", "phase")),
            each["name"] + _marks(each),
            each["state"],
            "" if each["score"] is None else f"{each['score']:.3f}",
        ]
        for each in page["items"]
    ]
    if rows:
        print_grid(grid(["Id", "Task", "Phase", "Name", "State", "Score"], rows, words=range(1, 5)))
    _footer(page, "There are no submissions yet.")
    for round in challenge["rounds"]:
        if round["open"] and round["tries_left"] is not None:
            left = round["refusal"] or f"{count(round['tries_left'], 'submission')} left for now."
            say(f"{round['task']}, {round['phase']}: {left}")


def leaderboard(board: Json) -> None:
    data = " (synthetic data)" if board["synthetic"] else ""
    lower = " (lower is better)" if board["lower_is_better"] else ""
    say(f"{board['challenge']}: {board['task']}, {board['phase']}{data}")
    say(f"Score: {board['formula']}{lower}.")
    keys, rows = board["columns"], []
    for row in board["items"]:
        tags = [tag for tag in (row["kind"], row["caveat"]) if tag not in ("", "model")]
        name = row["name"] + (f" ({', '.join(tags)})" if tags else "")
        others = [number(row["metrics"][key]["value"]) for key in keys]
        score = with_interval(**row["metrics"]["score"])
        rows.append([str(row["rank"] or ""), row["team"] or "", name, score, *others])
    header = ["Rank", "Team", "Entry", "Score (95% interval)", *(board["titles"][k] for k in keys)]
    if rows:
        print_grid(grid(header, rows, words=[1, 2]))
    _footer(board, "Nothing has been scored yet.")


def _footer(page: Json, empty: str) -> None:
    if not page["count"]:
        say(empty)
    elif page["pages"] > 1 or not page["items"]:
        say(f"Page {page['page']} of {page['pages']}. Choose another with --page.")


def _marks(found: Json) -> str:
    marks = [mark for mark in ("final", "baseline", "withdrawn") if found[mark]]
    return f" ({', '.join(marks)})" if marks else ""
