"""A model that sleeps 50 ms an image, from upload to stored score, on one worker and on four."""

import time

import harness

CASES, SLEEP = 915, 0.05


def main():
    with harness.installation() as folder:
        from snellen_platform.demo.packing import write_bundle
        from snellen_platform.submissions.models import Run

        photos = harness.write_photos(folder / "photos", CASES, 800)
        challenge = harness.load(harness.write_challenge(folder, photos))
        code = harness.model_code("int(image[400, 400, 2]) % 5", f"time.sleep({SLEEP})")
        path = write_bundle(folder / "model.zip", {"model.py": code})
        rows, times, answers = [], [], set()
        # The one worker is cold: it decodes the frames while the model runs.
        for workers in (1, 4):
            session = harness.signed_in(harness.new_team(challenge, f"on-{workers}").user)
            with harness.served(workers) as address:
                started = time.perf_counter()
                pk = harness.upload(session, address, "classification", path)
                run = harness.until(Run.objects.filter(submission=pk, state="finished").first)
                times.append(seconds := time.perf_counter() - started)
            answers.add(run.entry.predictions)
            ratios = f"{seconds / (CASES * SLEEP):.3f}x", f"{times[0] / seconds:.2f}x"
            rows.append([workers, run.parts.count(), f"{seconds:.2f} s", *ratios])
        assert len(answers) == 1, "The predictions differ."
        harness.print_table(["workers", "parts", "time", "of the model's own", "sooner"], rows)


if __name__ == "__main__":
    main()
