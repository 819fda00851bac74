"""From the first byte of an upload until the leaderboard page shows it with its interval.

Beside it, in the same run: a plain loop of `cv2.imread` and `predict` over the same PNGs.
"""

import argparse
import shutil
import statistics
import time
from pathlib import Path

import cv2
import harness

RETURNS = {
    "classification": "int(image[400, 400, 2]) % 5",
    "regression": "float(image[400, 400, 2]) / -20",
    "segmentation": "(image[:, :, 1] > 200).astype(np.uint8) * 255",
}


def plain_loop(task, photos):
    exec(harness.model_code(RETURNS[task]), namespace := {})
    model, started = namespace["model"](), time.perf_counter()
    for path in photos:
        model.predict(cv2.imread(str(path), 1), {})
    return time.perf_counter() - started


def through_the_platform(address, challenge, task, path):
    from snellen_platform.submissions.models import Run

    # A new team each time, so that its entry is on the leaderboard whatever it scores.
    viewer = harness.new_team(challenge, f"team-{time.monotonic_ns()}")
    session, url = (
        harness.signed_in(viewer.user),
        address + viewer.round(task, "test").get_absolute_url(),
    )

    def shown():
        row = session.get(url).text.rpartition(f">{viewer.team}</a>")[2].partition("</tr>")[0]
        return 'class="interval"' in row and "<circle" in row

    started = time.perf_counter()
    run = Run.objects.filter(submission=harness.upload(session, address, task, path))
    # Asking for the page again and again would take a third of a core from the worker.
    harness.until(lambda: not run.filter(state__in=Run.ACTIVE).exists())
    assert shown()
    seconds = time.perf_counter() - started
    assert not Run.objects.filter(state="failed").exists()
    time.sleep(1)  # The container is torn down after publishing.
    return seconds


def main(cases, masks, repeats, source):
    with harness.installation() as folder:
        from snellen_platform.demo.packing import write_bundle, write_python_image
        from snellen_platform.work import machine

        photos = harness.write_photos(folder / "photos", cases, 800, source)
        challenge = harness.load(harness.write_challenge(folder, photos, masks=masks))
        rows = []
        with harness.served() as address:
            for task, form, pack in (
                ("classification", "bundle", write_bundle),
                ("regression", "bundle", write_bundle),
                ("segmentation", "bundle", write_bundle),
                ("classification", "image", write_python_image),
            ):
                own = photos[:masks] if task == "segmentation" else photos
                shutil.rmtree(machine.cache().root, ignore_errors=True)
                times, loops = [], []
                for repeat in range(repeats + 1):
                    code = harness.model_code(RETURNS[task], f"pass  # {repeat}")
                    path = pack(folder / "upload", {"model.py": code})
                    times.append(through_the_platform(address, challenge, task, path))
                    loops += [plain_loop(task, own)] if repeat < 2 else []
                loop, cold, warm = min(loops), times[0], statistics.median(times[1:])
                ratios = (f"{seconds:.2f} s ({loop / seconds:.1f}x)" for seconds in (warm, cold))
                rows.append([f"{task}, {form}", len(own), f"{loop:.2f} s", *ratios])
        harness.print_table(
            ["submission", "images", "plain loop", "warm worker", "cold worker"], rows
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=915)
    parser.add_argument("--masks", type=int, default=113)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--source", type=Path, help="a folder of real JPEG photos to make PNGs of")
    main(**vars(parser.parse_args()))
