import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
if (beside := Path(__file__).parents[1] / "shared" / "data").is_dir():
    os.environ.setdefault("DEMUR_DATA", str(beside))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets. Tests download nothing, so without it they are skipped."""
    folder = Path(os.environ.get("DEMUR_DATA", "absent"))
    if not (folder / "tcga").is_dir():
        pytest.skip("the public data sets are absent: set DEMUR_DATA")
    return folder
