"""`demur desk serve`: the application behind Cheroot, a threaded server with TLS."""

import gc
import ipaddress
import logging
import os
import shutil
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter

from demur.base.errors import InputError
from demur.base.process import on_interrupt
from demur.desk import accounts
from demur.desk.deployments import current_model
from demur.desk.erasure import drop_old_texts
from demur.desk.folder import Desk
from demur.desk.store.database import CONNECTIONS
from demur.desk.web.app import create_app
from demur.desk.web.jobs import SCRATCH_PREFIX

RETENTION_EVERY = 3600  # seconds
_log = logging.getLogger("demur.desk")


class _QuietServer(wsgi.Server):
    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """Its messages may quote a malformed request."""
        _log.log(level, "A connection failed.")


def serve(
    folder: Path,
    host: str,
    port: int,
    cert: Path | None,
    key: Path | None,
    sign_in: str | None,
    announce: Callable[[str], object],
) -> None:
    tls = _tls(host, cert, key)
    with Desk.open(folder) as desk:
        app = create_app(desk, tls is not None)
        server = _QuietServer((host, port), app, numthreads=CONNECTIONS, request_queue_size=128)
        server.ssl_adapter = tls
        try:
            server.prepare()
        except OSError:
            raise InputError(
                f"Port {port} of {host} is in use or can't be had: see --port."
            ) from None
        try:
            link = _link(desk, sign_in)
            for left_over in folder.glob(f"{SCRATCH_PREFIX}*"):  # by a server that was killed
                shutil.rmtree(left_over, ignore_errors=True)
            with desk.reading() as db:
                model = current_model(db)
            # Load the model and its kernels now, and not for the first coder.
            app.extensions["evidence"].find(model.id, "first", next(iter(model.classes)))
            gc.freeze()  # a collection of torch's objects would stall every request
            threading.Thread(target=_keep_dropping_texts, args=[desk], daemon=True).start()
            name = f"[{host}]" if ":" in host else host
            address = f"{'https' if tls else 'http'}://{name}:{server.bind_addr[1]}"
            announce(f"The desk is at {address}{link}")
            with on_interrupt(lambda: os._exit(0)):  # what was confirmed is on disk already
                server.serve()
        finally:
            server.stop()


def _tls(host: str, cert: Path | None, key: Path | None) -> BuiltinSSLAdapter | None:
    if not (cert or key):
        if not _is_local(host):
            raise InputError(
                "Other machines may reach the desk only over TLS: give --cert and --key."
            )
        return None
    try:
        adapter = BuiltinSSLAdapter(str(cert), str(key or cert))
    except OSError:
        raise InputError("--cert and --key must be a certificate and its key, in PEM.") from None
    adapter.context.minimum_version = ssl.TLSVersion.TLSv1_2
    return adapter


def _is_local(host: str) -> bool:
    try:
        return str(ipaddress.ip_address(host)) in ("127.0.0.1", "::1")
    except ValueError:
        return host == "localhost"


def _link(desk: Desk, name: str | None) -> str:
    """The path to open. A name that is new becomes a manager, who has no password."""
    with desk.writing() as db:
        if name is None:
            advice = f"\nIt has no user yet: demur desk user {desk.folder} NAME --role manager"
            return "/" + advice * (not accounts.all_users(db))
        user = accounts.find_user(db, name) or accounts.add_user(
            db, name, accounts.Role.MANAGER, None
        )
        return f"/sign-in/{accounts.issue_token(db, user.name, accounts.TokenKind.LINK)}"


def _keep_dropping_texts(desk: Desk) -> None:
    while True:
        try:
            drop_old_texts(desk)
        except InputError as error:
            _log.error("%s", error)
        time.sleep(RETENTION_EVERY)
