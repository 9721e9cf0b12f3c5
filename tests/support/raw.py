"""Requests on bare sockets, so that the test decides when to send, read or hang up."""

import json
import socket


def raw_request(portal, token, method, path, body="", length=None):
    connection = socket.create_connection(("127.0.0.1", portal.port), timeout=90)
    head = f"{method} /api/v1{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nConnection: close"
    connection.sendall(f"{head}\r\nContent-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection


def answer_on(connection):
    return json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])
