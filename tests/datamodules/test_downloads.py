"""Downloads, from a server of the tests' own on loopback."""

import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from drawing import save

from datamodules import umbc, uw_rgbd
from datamodules.downloads import Download, download
from groundcore.errors import WordgroundError
from groundcore.vision.features import Recipe

TEXT = b"ball/ball_1,a red ball\n"
SHA256 = hashlib.sha256(TEXT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content[: self.server.cut])

    def log_message(self, *_):
        pass


class Host(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.cut = {}, [], None

    def offer(self, path, content):
        self.files[path] = content
        return f"http://127.0.0.1:{self.server_port}{path}"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch, empty_cache):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def host():
    with Host() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value)
    return content.getvalue()


def files_in(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")


@pytest.mark.parametrize(
    ("module", "source", "top"),
    [
        (umbc, umbc.UmbcData, "DataSet-ab68823/UMBC-RGB-DATASET"),
        (uw_rgbd, uw_rgbd.UwData, "rgbd-dataset_eval"),
        (uw_rgbd, uw_rgbd.UwData, "mirror/rgbd-dataset"),
    ],
)
def test_a_set_is_downloaded_once_and_read(host, tmp_path, monkeypatch, module, source, top):
    picture = save(tmp_path / "drawn.png", ("red", "ball"), depth=False).read_bytes()
    archive = zipped({f"{top}/ball/ball_1/ball_1_1_1_crop.png": picture, "top/README": "x"})
    local = {"url": host.offer("/text.conf", TEXT), "sha256": SHA256}
    monkeypatch.setattr(module, "PICTURES", module.PICTURES._replace(url=host.offer("/set.zip", archive)))
    monkeypatch.setattr(umbc, "DESCRIPTIONS", {"en": umbc.DESCRIPTIONS["en"]._replace(**local)})
    monkeypatch.setattr(uw_rgbd, "DESCRIPTIONS", uw_rgbd.DESCRIPTIONS._replace(**local))
    for _ in range(2):
        data = source(recipe=Recipe(("palette",)))
        data.setup()
        assert [one[:2] for one in data.descriptions] == [("ball/ball_1", "a red ball")]
    assert sorted(host.requests) == ["/set.zip", "/text.conf"]


def test_a_wrong_checksum_keeps_nothing(host, empty_cache):
    with pytest.raises(WordgroundError, match="SHA256"):
        download("set", [Download(host.offer("/text", TEXT + b"!"), "text", SHA256)])
    assert files_in(empty_cache) == []


def test_a_transfer_cut_short_keeps_nothing_and_is_tried_again(host, empty_cache):
    parts, host.cut = [Download(host.offer("/text", TEXT), "text")], 5
    with pytest.raises(WordgroundError, match="download failed"):
        download("set", parts)
    assert files_in(empty_cache) == []
    host.cut = None
    assert (download("set", parts) / "text").read_bytes() == TEXT


GOOD = zipped({"pictures/a": TEXT, "pictures/b": TEXT * 50})
DAMAGED = GOOD.replace(b"pictures/b" + GOOD.split(b"pictures/b")[1][:1], b"pictures/b\xff", 1)


@pytest.mark.parametrize("content", [None, b"<html>Sign in</html>", zipped({"other/a": TEXT}), DAMAGED], ids=range(4))
def test_a_bad_archive_is_not_taken_for_the_data_but_is_kept(host, empty_cache, content):
    with pytest.raises(WordgroundError, match=r"set\.zip: the download failed"):
        download("set", [Download(host.offer("/set.zip", content), "pictures")])
    kept = [(file.name, file.read_bytes()) for file in files_in(empty_cache)]
    assert kept == ([("set.zip", content)] if content and content.startswith(b"PK") else [])


def test_a_host_out_of_reach_gives_the_manual_steps():
    with socket.socket() as closed:  # bound, so that it is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(WordgroundError) as caught:
            download("set", [Download(f"{url}/text", "conf/text"), Download(f"{url}/set.zip", "pictures")])
    for step in ("data.root=DIR", f"{url}/text -> DIR/conf/text", f"{url}/set.zip -> DIR/pictures"):
        assert step in str(caught.value)


def test_an_archive_cannot_write_outside_its_folder(host, tmp_path):
    names = ["pictures/in", "pictures/../../up", "../pictures/before", "../beside", f"pictures/{tmp_path}/absolute"]
    link = zipfile.ZipInfo("pictures/link")
    link.external_attr = 0o120777 << 16
    archive = zipped(dict.fromkeys(names, TEXT) | {link: str(tmp_path)})
    folder = download("set", [Download(host.offer("/set.zip", archive), "pictures")]) / "pictures"
    assert (folder / "in").read_bytes() == TEXT
    assert files_in(tmp_path) == files_in(folder)
    assert not (folder / "link").is_symlink()
