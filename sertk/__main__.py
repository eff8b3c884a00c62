"""The `sertk` process."""

import gc

ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def run() -> None:
    # By default, searching the libraries' objects for garbage takes a fifth of their loading.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    from sertk.cli.main import main

    main(prog_name="sertk")


if __name__ == "__main__":
    run()
