import os

import pytest

from tests.conftest import skip


@pytest.fixture(scope="session")
def slurm():
    """These tests cancel and pre-empt jobs, so they use no cluster but their own."""
    if not os.environ.get("SERTK_PRIVATE_SLURM"):
        skip("this needs the Slurm that `make test-cluster` starts")
