"""Real photos, labels and oracles. They live beside the checkout and are never committed."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SNELLEN_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no real data at {DATA}")
