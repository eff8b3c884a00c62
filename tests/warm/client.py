"""Stands in for `python -P -m sertk ...`: has server.py run it with our streams and exit status."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    socket.send_fds(connection, [b"."], [0, 1, 2])
    call = {"arguments": sys.argv[2:], "directory": os.getcwd(), "environment": dict(os.environ)}
    connection.sendall(json.dumps(call).encode() + b"\n")
    sys.exit(ord(connection.recv(1) or b"\1"))
