import hashlib
import io
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from sciforest import datasets
from sciforest.datasets.catalogue import Entry, entries

ROWS = [[1, 2], [3, 4], [50, 60]]


@pytest.fixture
def published():
    file = io.BytesIO()
    np.savez(file, X=np.array(ROWS, dtype=np.uint8), y=[0.0, 0.0, 1.0])
    return file.getvalue()


@pytest.fixture
def server(published):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(published)))
            self.end_headers()
            self.wfile.write(server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, published
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def toy(server, published, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SCIFOREST_DATA", raising=False)
    url = f"http://127.0.0.1:{server.server_port}/toy.npz"
    entry = Entry(url, hashlib.sha256(published).hexdigest(), 3, 2, 1, "made up")
    monkeypatch.setitem(entries(), "toy", entry)
    return entry


def test_a_set_is_downloaded_once(server, published, tmp_path):
    for _ in range(2):
        X, y = datasets.load("toy")
        assert (X.tolist(), X.dtype) == (ROWS, np.float64)
        assert (y.tolist(), y.dtype) == ([0, 0, 1], np.int64)
    assert server.requests == 1
    assert (tmp_path / "cache/sciforest/tabular/toy.npz").read_bytes() == published


def test_the_data_folder_comes_first(server, published, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIFOREST_DATA", str(tmp_path))
    (tmp_path / "tabular").mkdir()
    (tmp_path / "tabular/toy.npz").write_bytes(published)
    assert datasets.load("toy")[0].tolist() == ROWS
    assert server.requests == 0


def test_a_wrong_local_file_is_refused_and_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIFOREST_DATA", str(tmp_path))
    (tmp_path / "tabular").mkdir()
    (tmp_path / "tabular/toy.npz").write_text("mine")
    with pytest.raises(OSError, match=r"toy\.npz is not the published.*SHA-256"):
        datasets.load("toy")
    assert (tmp_path / "tabular/toy.npz").read_text() == "mine"


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, b"x" * 4096, "SHA-256"), (200, b"PK", "SHA-256"), (404, b"", "Not Found")],
    ids=["other content", "cut short", "gone"],
)
def test_a_bad_download_is_not_cached(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(OSError, match=cause):
        datasets.load("toy")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_offline_the_error_names_the_url_and_the_place(toy, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/toy.npz"
        monkeypatch.setitem(entries(), "toy", replace(toy, url=url))
        with pytest.raises(OSError, match="cannot download") as error:
            datasets.load("toy")
    assert url in str(error.value)
    assert str(tmp_path / "cache/sciforest/tabular/toy.npz") in str(error.value)
