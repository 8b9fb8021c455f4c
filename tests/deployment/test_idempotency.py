"""One idempotency key, sent to two processes at once."""

from tests.support.catalogue import token
from tests.support.servers import eventually


def test_a_call_runs_once_across_processes_and_outlives_its_own(launch, dial, tmp_path):
    secret = token()
    servers = launch(2, application="tests.deployment.till:application")
    clients = [dial(secret, to=server) for server in servers * 3]

    def call(key):
        (tmp_path / key).mkdir(exist_ok=True)
        meta = {"catalogue": {"idempotencyKey": key}}
        return {"name": "charge", "arguments": {"folder": str(tmp_path / key)}, "_meta": meta}

    def runs(key):
        return len(list((tmp_path / key).glob("run-*")))

    answers = {}
    for key in "abcde":
        started = [(client, client.start("tools/call", **call(key))) for client in clients]
        eventually(lambda key=key: runs(key))
        (tmp_path / key / "release").touch()
        (answers[key],) = {client.finish(id)["content"][0]["text"] for client, id in started}

    first = next(s for s in servers if answers["a"] == f"charged by {s.process.pid}")
    first.process.kill()
    survivor = clients[1 - servers.index(first)]
    assert survivor.call("tools/call", **call("a"))["content"][0]["text"] == answers["a"]
    assert [runs(key) for key in answers] == [1] * 5
