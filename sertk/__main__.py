"""The `sertk` process."""

import gc
import os

ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def run() -> None:
    # By default, searching the libraries' objects for garbage takes a fifth of their loading.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    # torch gets each large tensor's memory anew, and huge pages take it a tenth less time to train.
    if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    from sertk.cli.main import main

    main(prog_name="sertk")


if __name__ == "__main__":
    run()
