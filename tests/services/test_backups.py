import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command

from snellen_evaluator.errors import InputError
from snellen_platform.operations import backups
from snellen_platform.work import blobs

from tests.platform.site import until


def succeeds(ended):
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_a_site_moves_from_sqlite_and_a_folder_to_postgresql_and_s3(
    machine, postgres, s3, tmp_path
):
    old, new = machine("old"), machine("new", **postgres.environment(), **s3.environment())
    old.do("begin")
    old.do("score_grades", "Aperture", "眼底")
    succeeds(old.snellen("backup", tmp_path / "backup"))
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700
    assert "Restored" in succeeds(new.snellen("restore", tmp_path / "backup"))
    contents = old.do("contents")
    assert len(contents["rows"]["leaderboards.Standing"]) == 2
    assert new.do("contents") == contents
    assert (new.home / "secret-key").read_text() == (old.home / "secret-key").read_text()
    # New rows get ids of their own.
    new.do("score_grades", "Contrast")
    assert [run["state"] for run in new.do("outcomes")] == ["finished"] * 3


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_of_a_busy_site_is_of_one_moment(machine, database, request, tmp_path):
    services = request.getfixturevalue("postgres").environment() if database != "sqlite" else {}
    site, copy = machine("site", **services), machine("copy")
    site.do("begin")
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(site.do, "keep_scoring", "enough")
        until((site.home / "busy").exists)
        ended = site.snellen("backup", tmp_path / "backup")
        (site.home / "enough").touch()
    succeeds(ended)
    # Which checks every foreign key.
    succeeds(copy.snellen("restore", tmp_path / "backup"))
    restored = copy.do("contents")
    finished = [run for run in restored["rows"]["submissions.Run"] if run["state"] == "finished"]
    assert 0 < len(finished) == len(restored["rows"]["leaderboards.Standing"]) < busy.result()
    assert all(name == digest for name, digest in restored["files"].items())


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("storage", ["folder"], indirect=True)
class TestFaults:
    @pytest.fixture
    def folder(self, storage, world, tmp_path):
        backups.back_up(tmp_path / "backup")
        return tmp_path / "backup"

    def empty(self):
        call_command("flush", interactive=False)

    def test_a_restore_never_replaces_data(self, folder):
        with pytest.raises(InputError, match="already has data"):
            backups.restore(folder)

    def test_a_second_backup_keeps_the_first_and_copies_only_what_is_new(self, folder, world):
        (first,), files = folder.glob("2*"), {p: p.stat().st_ino for p in folder.glob("blobs/*/*")}
        world.submit_grades(world.member)
        second, manifest = backups.back_up(folder)
        assert len(manifest.blobs) > len(files)
        assert all(path.stat().st_ino == inode for path, inode in files.items())
        for place, used, entries in ((folder, second, 1), (first, first, 0)):
            self.empty()
            assert backups.restore(place)[0] == used
            assert world.round().entries.count() == entries

    @pytest.mark.parametrize(
        ("pattern", "message"),
        [
            ("blobs/*/*", "is damaged, so no row"),
            ("*/rows.*", "missing or damaged"),
            ("*/manifest.json", "is damaged. Restore an earlier"),
        ],
    )
    def test_a_damaged_backup_restores_nothing(self, folder, pattern, message):
        next(folder.glob(pattern)).write_bytes(b"rot")
        self.empty()
        with pytest.raises(InputError, match=message):
            backups.restore(folder)
        assert not blobs.named()

    def test_half_a_copy_of_a_backup_is_refused(self, folder):
        shutil.rmtree(folder / "blobs")
        with pytest.raises(InputError, match="Copy the backup's whole folder"):
            backups.restore(folder)

    def test_a_file_that_the_site_lost_is_named_and_the_rest_is_saved(
        self, storage, world, tmp_path
    ):
        lost, *rest = sorted(blobs.named())
        storage.delete(blobs.name_of(lost))
        manifest = backups.back_up(tmp_path / "backup")[1]
        assert (manifest.lost, manifest.blobs) == ([lost], rest)

    def test_a_folder_of_other_files_is_left_alone(self, storage, world):
        with pytest.raises(InputError, match="holds other files"):
            backups.back_up(world.folder)
