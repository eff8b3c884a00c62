"""The `sertk` process."""

import gc
import os

ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def run() -> None:
    # By default, searching the libraries' objects for garbage takes a fifth of their loading.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    # torch maps each large tensor anew. With huge pages, a training step takes a tenth less time.
    if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # torch's threads otherwise spin for milliseconds, on a core that the awaited thread may need.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "300")
    from sertk.cli.main import main

    main(prog_name="sertk")


if __name__ == "__main__":
    run()
