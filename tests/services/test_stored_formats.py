"""What any release has stored opens, whole. tests/stored/make.py keeps a sample of each format."""

import tarfile
from pathlib import Path

import pytest

from snellen_platform.exports.archive import FORMAT

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_data_folder_its_backup_and_its_export_all_open(number, machine, tmp_path):
    with tarfile.open(STORED / f"{number}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    upgraded, restored, imported = map(machine, ("home", "restored", "imported"))
    for ended in (
        restored.snellen("restore", tmp_path / "backup"),
        imported.snellen("import", tmp_path / "export.zip"),
    ):
        assert ended.returncode == 0, ended.stderr
    found = upgraded.do("reopened")
    assert found["entries"] == 31
    assert found["reads"] == 5 * (20 + 40 + 20)
    assert found["leaderboards"]["Grading, Validation"][0][:2] == ["Ours: m", 1]
    assert restored.do("reopened") == imported.do("reopened") == found
