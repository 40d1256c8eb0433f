"""A model that cannot be fetched gets one line. The hub and the proxy are a mock on this machine."""

import os
import socketserver
import sys
from threading import Thread

import pytest
from programs import assert_refused, spawn

ANSWERS = {"drop": b"", "407": b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n"}
# The hub's client waits between its tries, which would take minutes.
PROGRAM = "import sys, time; time.sleep = lambda _: None; from dynfact.cli.main import main; sys.exit(main())"


@pytest.mark.parametrize(("answer", "proxy"), [("drop", None), ("407", "http"), ("drop", "socks5")])
def test_a_failed_download_gets_one_line(answer, proxy, tmp_path):
    class Mock(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(ANSWERS[answer])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Mock) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        settings = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
        settings |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        settings |= {"HF_ENDPOINT": f"{'https' if proxy else 'http'}://{address}"}
        settings |= {"https_proxy": f"{proxy}://{address}"} if proxy else {}
        try:
            command = ["translate", "-", "-s", "en", "-t", "de", "--model", "a/b"]
            result = spawn(sys.executable, "-c", PROGRAM, *command, env=settings, input="Hello.")
        finally:
            server.shutdown()
    assert_refused(result, "cannot download model a/b")
