"""Server processes, and a Redis that a test can stop."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.servers import ProcessServer, eventually, free_port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis(settings):
    """A Redis of the test's own, on which this process announces its changes."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    redis = Redis()
    redis.start()
    layer = "channels_redis.pubsub.RedisPubSubChannelLayer"
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": layer, "CONFIG": {"hosts": [redis.url]}}}
    yield redis
    redis.stop()


@pytest.fixture
def launch(transactional_db):
    """Start so many server processes, with no Redis unless REDIS_URL is given."""
    with ExitStack() as stack:

        def launch(count=1, tuned=None, **options):
            if tuned:
                options.update(
                    application="tests.deployment.tuned:application", TUNED=json.dumps(tuned)
                )
            servers = [ProcessServer(**{"REDIS_URL": "", **options}) for _ in range(count)]
            for server in servers:
                stack.push(server)
            return [server.__enter__() for server in servers]

        yield launch
