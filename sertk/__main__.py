"""The `sertk` process."""

import atexit
import gc

ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def run() -> None:
    # Searching the libraries' objects for garbage takes a third of a short command's time: again
    # and again as they load, and once more at the exit.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    from sertk.cli.main import main

    main(prog_name="sertk")


if __name__ == "__main__":
    run()
