"""A further database for the ``sql`` type, as a context manager that gives its settings."""

import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import environ
from django.db import connections

from tests.support.servers import free_port


@contextmanager
def sqlite_database(script):
    """An SQLite file that this script has filled."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ware house?.sqlite3" if os.name == "posix" else "ware house.sqlite3")
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        yield {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}


def postgres_programs():
    """The folder of ``initdb``, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


@contextmanager
def postgres_server():
    """The URL of a superuser: DATABASE_URL's, or one on a server that is started for it."""
    if (url := os.environ.get("DATABASE_URL", "")).startswith("postgres"):
        yield url
        return
    programs, port = postgres_programs(), free_port()
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8")
        options = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "-o", options, "-l", os.devnull, "start")
        try:
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def postgres_database(script):
    """A new database that this script has filled. ``{role}`` in it is the role that queries."""
    import psycopg

    name, password = f"warehouse_{secrets.token_hex(4)}", secrets.token_hex(8)
    with (
        postgres_server() as url,
        psycopg.connect(url, dbname="postgres", autocommit=True) as server,
    ):
        server.execute(f"CREATE DATABASE {name}")
        server.execute(f"CREATE ROLE {name} LOGIN NOINHERIT PASSWORD '{password}'")
        try:
            with psycopg.connect(url, dbname=name) as owner:
                owner.execute(script.replace("{role}", name))
            own = {"NAME": name, "USER": name, "PASSWORD": password, "OWNER_URL": url}
            yield environ.Env.db_url_config(url) | own
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
            server.execute(f"DROP ROLE {name}")


@contextmanager
def alias(name, config):
    """Have this process know a database under an alias. Use each name for one database only."""
    complete = connections.configure_settings({"default": dict(config)})["default"]
    connections.settings[name] = complete
    try:
        yield name
    finally:
        connections[name].close()
        del connections[name], connections.settings[name]
