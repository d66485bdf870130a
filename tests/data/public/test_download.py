import hashlib
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from problearn.data.public import download
from problearn.errors import InputError
from problearn.progress import Progress

CONTENT = bytes(range(256)) * 1000
NAME = "lab/data/trials.bin"
FILE = download.PinnedFile(
    "", "lab", "data/trials.bin", hashlib.sha256(CONTENT).hexdigest(), len(CONTENT)
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBLEARN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("PROBLEARN_DATA", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def unreachable():
    """The file at an address on loopback that is reserved but closed."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield replace(FILE, address=f"http://127.0.0.1:{closed.getsockname()[1]}/")


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests = CONTENT, []
        server.file = replace(FILE, address=f"http://127.0.0.1:{server.server_port}/commit/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_downloads_once_with_progress(server, cache):
    steps = []

    class Recorder(Progress):
        def update(self, label, done, total):
            steps.append(done / total)

    path = download.fetch(server.file, progress=Recorder())
    assert path == download.fetch(server.file) == cache / "data" / NAME
    assert path.read_bytes() == CONTENT
    assert server.requests == ["/commit/data/trials.bin"]
    assert steps == sorted(steps) and steps[0] < steps[-1] == 1


@pytest.mark.parametrize("body", [CONTENT[::-1], CONTENT[:1000]], ids=["corrupt", "interrupted"])
def test_a_bad_transfer_leaves_nothing_and_can_be_retried(server, cache, body):
    server.body = body
    with pytest.raises(InputError, match="ry again"):
        download.fetch(server.file)
    assert not [path for path in cache.rglob("*") if path.is_file()]
    server.body = CONTENT
    assert download.fetch(server.file).read_bytes() == CONTENT


def test_a_damaged_cache_is_repaired(server):
    download.fetch(server.file).write_bytes(CONTENT[::-1])
    assert download.fetch(server.file).read_bytes() == CONTENT


def test_no_network_names_both_remedies(unreachable):
    with pytest.raises(InputError, match=r"--data-dir.*problearn run simulated"):
        download.fetch(unreachable)


def test_a_mirror_is_checked_and_nothing_is_written(tmp_path, cache, monkeypatch, unreachable):
    mirror = tmp_path / "mirror"
    with pytest.raises(InputError, match="is missing"):
        download.fetch(unreachable, data_dir=mirror)
    (mirror / NAME).parent.mkdir(parents=True)
    (mirror / NAME).write_bytes(CONTENT[::-1])
    with pytest.raises(InputError, match="differs"):
        download.fetch(unreachable, data_dir=mirror)
    (mirror / NAME).write_bytes(CONTENT)
    monkeypatch.setenv("PROBLEARN_DATA", str(mirror))
    assert download.fetch(unreachable) == mirror / NAME
    assert not cache.exists()
