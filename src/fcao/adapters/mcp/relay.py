"""A script that an agent starts: it joins its standard input and output to the gateway's port."""

import os
import socket
import sys
import threading
from contextlib import suppress


def _send_input(gateway: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, 1 << 16):
            gateway.sendall(chunk)
        gateway.shutdown(socket.SHUT_WR)


def main() -> None:
    gateway = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    gateway.sendall(f"{os.environ['FCAO_GATEWAY']}\n".encode())
    threading.Thread(target=_send_input, args=(gateway,), daemon=True).start()
    with suppress(OSError):
        while chunk := gateway.recv(1 << 16):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
