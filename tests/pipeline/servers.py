"""Servers that the tests start on loopback, and end."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from distributed.utils import open_port

from demur.pipeline import OFFLINE


@contextmanager
def listening(command, log, folder, env):
    """Run a command that takes `--port`, and yield its address once it accepts connections."""
    port = open_port("127.0.0.1")
    options = {"cwd": folder, "env": env, "start_new_session": True, "stderr": subprocess.STDOUT}
    with (
        log.open("w") as output,
        subprocess.Popen([*command, "--port", str(port)], stdout=output, **options) as server,
    ):
        try:
            while not _accepts(port):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)


def tracking_server(folder):
    """A real one, which proxies its artifacts into `folder/artifacts`."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", "127.0.0.1"]
    command += ["--backend-store-uri", f"sqlite:///{folder}/server.db"]
    command += ["--artifacts-destination", f"{folder}/artifacts"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE}
    env["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    return listening(command, folder / "server.log", folder, env)


@contextmanager
def answering(status):
    """A proxy's error page. Yields its address, and the headers of the requests that it got."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>\n<h1>Sorry</h1>\n</html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
