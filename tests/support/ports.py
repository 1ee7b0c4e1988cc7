"""Ports of loopback for programs that cannot be asked to find their own."""

import atexit
import socket


def reserve_address():
    """A socket that is bound and does not listen keeps others from being given its port, but lets
    a server that asks for it have it, again and again."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{holder.getsockname()[1]}"


def reserve_addresses(count):
    return [reserve_address() for _ in range(count)]
