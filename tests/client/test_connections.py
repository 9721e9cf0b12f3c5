"""The blocking client's connections."""

import socket
import threading

import pytest

from agentpause_client.drivers import BLOCKING, run_blocking
from agentpause_client.transport.connections import NO_ANSWER, Connections

pytestmark = pytest.mark.one_database
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


def get(client):
    return run_blocking(client.request(BLOCKING, "GET", "/runs", b"", 30)).content


@pytest.fixture
def server():
    """Call it with the answers for each connection in turn. It hangs up after the last of them."""
    hung_up = threading.Semaphore(0)

    def start(*connections):
        def serve():
            for answers in connections:
                with listener.accept()[0] as connection:
                    for answer in answers:
                        connection.recv(65536)
                        connection.sendall(answer)
                hung_up.release()

        threading.Thread(target=serve, daemon=True).start()
        return Connections(f"http://127.0.0.1:{listener.getsockname()[1]}", "token", use_proxies=False), hung_up

    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield start


def test_a_connection_is_used_again_until_the_server_hangs_up(server):
    client, hung_up = server([OK, OK], [OK])
    assert [get(client) for _ in range(2)] == [b"{}", b"{}"]
    hung_up.acquire()
    assert get(client) == b"{}"
    client.close()


def test_answers_as_a_reverse_proxy_may_frame_them(server):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"
    client, _ = server([chunked, b"HTTP/1.1 204 No Content\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\n{}"], [OK])
    assert [get(client) for _ in range(4)] == [b"{}", b"", b"{}", b"{}"]
    client.close()


@pytest.mark.parametrize("answer", [b"", OK[:-1], b"SSH-2.0\r\n"])
def test_half_an_answer_is_an_error_that_may_be_retried(server, answer):
    with pytest.raises(NO_ANSWER):
        get(server([answer])[0])


def test_a_forked_process_shares_no_connection(monkeypatch):
    connections = Connections("http://127.0.0.1:1", "token", use_proxies=False)
    parents = connections.blocking()
    assert connections.blocking() is parents
    monkeypatch.setattr("os.getpid", lambda: 1)
    assert connections.blocking() is not parents
