"""Imports the heavy libraries once, and forks a `sertk` for each call of client.py.

A recipe starts hundreds of small jobs, which would spend most of their time on those imports.
None of sertk's own modules is loaded before the fork.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import threading
import traceback

LIBRARIES = (
    *("torch", "torch._dynamo", "numba", "scipy.signal", "scipy.stats", "hmmlearn.base"),
    *("sklearn.cluster", "sklearn.manifold", "matplotlib.figure"),
    *("transformers.models.ernie.modeling_ernie", "transformers.models.whisper.modeling_whisper"),
    *("transformers.models.auto.tokenization_auto", "transformers.models.auto.modeling_auto"),
)


def die_with(connection):
    connection.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def serve(connection):
    import threadpoolctl
    import torch

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    call = json.loads(connection.makefile("rb").readline())
    threading.Thread(target=die_with, args=[connection], daemon=True).start()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(call["directory"])
    os.environ.clear()
    os.environ.update(call["environment"])
    if (threads := int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))) > 1:
        threadpoolctl.threadpool_limits(threads)
        torch.set_num_threads(threads)
    sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
    sys.argv[1:] = call["arguments"]
    status = 1
    try:
        runpy.run_module("sertk", run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    connection.sendall(bytes([status]))


def main(descriptor):
    listener = socket.socket(fileno=descriptor)
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    serve(connection)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
