import os
from pathlib import Path

import pytest

os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("SWIM_TEST_DATA")):
        pytest.skip("needs real data: set SWIM_TEST_DATA (docs/development.md)")
    return Path(folder).resolve()
