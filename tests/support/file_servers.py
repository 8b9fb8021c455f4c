"""Real FTP, SSH and S3 servers on loopback, as context managers that need no pytest.

Each gives a ``Running``. Its ``connection`` is ready for ``actions.connections.save``.
"""

import asyncio
import datetime
import ipaddress
import logging
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import asyncssh
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.servers import eventually, free_port

USER, PASSWORD = "reader", "pass-word-of-the-tests"
HOST = "127.0.0.1"
VSFTPD = shutil.which("vsftpd", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


@dataclass
class Running:
    connection: dict
    sign_ins: list = field(default_factory=list)
    """One item for each password or key that a client has offered."""
    drop: Callable[[], None] | None = None
    """Closes every client's link."""


def _connection(scheme, port, **more):
    signed_in = {"auth": "password", "username": USER, "secret": PASSWORD}
    return {"name": scheme, "scheme": scheme, "host": HOST, "port": port, **signed_in, **more}


@contextmanager
def certificate():
    """The path of a key with its certificate for 127.0.0.1, and that certificate as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=tests"), datetime.timedelta(1)
    pem = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False
        )
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "server.pem")).write_bytes(private + pem)
        yield str(path), pem.decode()


@contextmanager
def ftp_server(root, *, tls=False):
    """pyftpdlib, serving a folder. With ``tls`` it demands TLS on both channels."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from pyftpdlib import authorizers, filesystems, handlers, ioloop, servers
    sign_ins, links, stopping = [], [], threading.Event()

    class Files(filesystems.AbstractedFS):
        def chdir(self, path):
            # pyftpdlib would change the working directory of the whole process.
            os.scandir(path).close()
            self.cwd = self.fs2ftp(path)

    class Handler(handlers.TLS_FTPHandler if tls else handlers.FTPHandler):
        authorizer, abstracted_fs = authorizers.DummyAuthorizer(), Files
        tls_control_required = tls_data_required = True
        auth_failed_timeout = 0.001

        def on_connect(self):
            links.append(self)

        def ftp_PASS(self, line):
            sign_ins.append(line)
            super().ftp_PASS(line)

    def serve():
        while not stopping.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    def drop():
        while links:
            with suppress(OSError, AttributeError):
                link = links.pop().socket
                (link.sock_shutdown if tls else link.shutdown)(socket.SHUT_RDWR)

    logging.getLogger("pyftpdlib").setLevel(logging.ERROR)
    Handler.authorizer.add_user(USER, PASSWORD, str(root))
    with certificate() as (Handler.certfile, pem):
        server = servers.FTPServer((HOST, 0), Handler, ioloop.IOLoop())
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        more = {"caCertificate": pem} if tls else {}
        try:
            scheme = "ftps" if tls else "ftp"
            yield Running(_connection(scheme, server.address[1], **more), sign_ins, drop)
        finally:
            stopping.set()
            thread.join()


@contextmanager
def vsftpd(root, *, implicit=False):
    """vsftpd over TLS, for anonymous users. It demands session reuse, and has no MLSD."""
    port = free_port()
    with certificate() as (path, pem):
        options = {
            "listen": "YES",
            "listen_address": HOST,
            "listen_port": port,
            "background": "NO",
            "run_as_launching_user": "YES",
            "seccomp_sandbox": "NO",
            "anon_root": root,
            "anonymous_enable": "YES",
            "anon_world_readable_only": "NO",
            "ssl_enable": "YES",
            "allow_anon_ssl": "YES",
            "require_ssl_reuse": "YES",
            "force_anon_data_ssl": "YES",
            "implicit_ssl": "YES" if implicit else "NO",
            "rsa_cert_file": path,
            "ssl_ciphers": "HIGH",
        }
        config = Path(path).with_name("vsftpd.conf")
        config.write_text("".join(f"{key}={value}\n" for key, value in options.items()))
        process = subprocess.Popen([VSFTPD, config], stdin=subprocess.DEVNULL)

        def listens():
            assert process.poll() is None, "vsftpd exited"
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        try:
            eventually(listens)
            anonymous = {"auth": "none", "username": "", "secret": "", "implicitTls": implicit}
            yield Running(_connection("ftps", port, caCertificate=pem, **anonymous))
        finally:
            process.terminate()
            process.wait()


@contextmanager
def sftp_server(root, *, client_key=None):
    """asyncssh, whose connection has the folder as its base path, and a confirmed host key."""
    sign_ins, links = [], []
    host_key = asyncssh.generate_private_key("ssh-ed25519")

    class Server(asyncssh.SSHServer):
        def connection_made(self, link):
            links.append(link)

        def password_auth_supported(self):
            return True

        def public_key_auth_supported(self):
            return True

        def validate_password(self, username, password):
            sign_ins.append(password)
            return (username, password) == (USER, PASSWORD)

        def validate_public_key(self, username, key):
            sign_ins.append(key)
            return client_key is not None and key.public_data == client_key.public_data

    async def start():
        return await asyncssh.create_server(
            Server, HOST, 0, server_host_keys=[host_key], sftp_factory=True, config=None
        )

    async def drop():
        while links:
            (link := links.pop()).abort()
            await link.wait_closed()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(30)

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = run(start())
    public = " ".join(host_key.export_public_key().decode().split()[:2])
    try:
        connection = _connection("sftp", server.get_port(), path=str(root), hostKey=public)
        yield Running(connection, sign_ins, lambda: run(drop()))
    finally:
        loop.call_soon_threadsafe(server.close)
        run(drop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def s3_server(bucket="files"):
    """moto with an empty bucket. Gives an item for Django's ``STORAGES``, and a boto3 client."""
    import boto3
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(HOST, 0, verbose=False)
    server.start()
    # With its keys given, boto3 looks for none elsewhere.
    place = {"endpoint_url": f"http://{HOST}:{server.get_host_and_port()[1]}"}
    place["region_name"] = "us-east-1"
    client = boto3.client("s3", aws_access_key_id=USER, aws_secret_access_key=PASSWORD, **place)
    try:
        client.create_bucket(Bucket=bucket)
        options = {"bucket_name": bucket, "access_key": USER, "secret_key": PASSWORD, **place}
        yield {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}, client
    finally:
        server.stop()


@contextmanager
def silent_server():
    """The port of a server that takes connections, and never says anything."""
    with socket.create_server((HOST, 0), backlog=1024) as listener:
        yield listener.getsockname()[1]
