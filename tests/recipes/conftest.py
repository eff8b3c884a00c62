import os
import socket
import subprocess
import sys
import tempfile

import pytest

from tests.support import ENVIRONMENT, ROOT


@pytest.fixture(scope="session")
def warm_python():
    """The variables under which bin/sertk is served by tests/warm/server.py."""
    with tempfile.TemporaryDirectory() as private, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{private}/socket")
        listener.listen()
        command = sys.executable, "-P", ROOT / "tests/warm/server.py", str(listener.fileno())
        environment = ENVIRONMENT | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as server:
            listener.close()  # so that a call fails, and does not wait, if the server dies
            yield {
                "SERTK_PYTHON": str(ROOT / "tests/warm/python.sh"),
                "WARM_PYTHON": sys.executable,
                "WARM_SOCKET": f"{private}/socket",
                "WARM_LOCALE": os.environ.get("LC_ALL", ""),
            }
            server.kill()


@pytest.fixture(scope="module", autouse=True)
def _start_jobs_warm(warm_python):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in warm_python.items():
            patch.setitem(ENVIRONMENT, name, value)
        yield
