import functools
import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("timm") else ["test_*.py"]


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """Tiny networks gain nothing from threads, and stall when the machine is busy."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def taught(tmp_path_factory):
    from tests.baselines.toys import draw

    return draw(tmp_path_factory.mktemp("taught"), 60, seed=1)


@pytest.fixture(scope="package")
def unseen(tmp_path_factory):
    from tests.baselines.toys import draw

    return draw(tmp_path_factory.mktemp("unseen"), 12, seed=2)


@pytest.fixture(scope="package")
def run_of(tmp_path_factory, taught):
    """A finished run of a kind, trained once."""
    from snellen_baselines.training import train

    from tests.baselines.toys import RULES, dataset, quick

    @functools.cache
    def run(kind):
        out = tmp_path_factory.mktemp("runs") / kind
        train(RULES[kind], dataset(kind, taught), quick(kind, flips=True), out, quiet=True)
        return out

    return run
