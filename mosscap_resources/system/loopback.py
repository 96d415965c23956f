"""Where mosscap's servers listen."""

import socket

from mosscap_resources.errors import MosscapError

HOST = "127.0.0.1"


def require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise MosscapError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from error
