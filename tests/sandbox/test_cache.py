from snellen_evaluator.sandbox.cache import Cache


def fill(cache, key, size):
    with cache.folder(key, size) as folder:
        if folder:
            (folder / "data").write_bytes(bytes(size))
        return folder


def kept(cache):
    return sorted(path.parent.name for path in cache.root.glob("*/data"))


def test_what_was_used_longest_ago_makes_room(tmp_path):
    cache = Cache(tmp_path, 100)
    for key in "abac":
        fill(cache, key, 40)
    assert kept(cache) == ["a", "c"]


def test_a_folder_in_use_is_never_removed(tmp_path):
    cache = Cache(tmp_path, 100)
    with cache.folder("a", 60) as folder:
        assert fill(cache, "b", 60) is None
        assert folder.is_dir()
    assert fill(cache, "b", 60)


def test_what_could_never_fit_displaces_nothing(tmp_path):
    cache = Cache(tmp_path, 100)
    fill(cache, "a", 60)
    assert fill(cache, "b", 101) is None
    assert kept(cache) == ["a"]


def test_a_killed_workers_partial_file_is_removed(tmp_path):
    cache = Cache(tmp_path, 100)
    (fill(cache, "a", 10) / ".partial").touch()
    assert [path.name for path in fill(cache, "a", 10).iterdir()] == ["data"]
