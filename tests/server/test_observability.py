"""The log of reads, the server's own logs, and OpenTelemetry."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from websockets.exceptions import InvalidStatus

from tests.support.catalogue import publish, token
from tests.support.gates import Gate
from tests.support.servers import ProcessServer, eventually

TRACE = "0af7651916cd43dd8448eb211c80319c"


def test_each_read_is_one_line_of_json_that_says_who_read_what(dial, caplog):
    entry = publish("docs://guide", version="2.1")
    client = dial()
    with caplog.at_level(logging.INFO, "mcp_resources.reads"):
        client.text("docs://guide"), client.text("docs://guide")
        client.finds('docs://absent\n{"forged": true}')
    lines = [each.getMessage() for each in caplog.records if each.name == "mcp_resources.reads"]
    assert "\n" not in "".join(lines)
    keys = ("user", "uri", "entry", "version", "outcome")
    assert [tuple(json.loads(line)[key] for key in keys) for line in lines] == [
        ("reader", "docs://guide", entry.pk, "2.1", "ok"),
        ("reader", "docs://guide", entry.pk, "2.1", "ok"),
        ("reader", 'docs://absent\n{"forged": true}', None, None, "not found"),
    ]


def test_a_read_that_is_cancelled_is_logged_as_that(dial, types, caplog):
    gate, client = Gate(types), dial()
    with caplog.at_level(logging.INFO, "mcp_resources.reads"):
        client.cancel(gate.enter(client))
        assert eventually(lambda: '"outcome":"cancelled"' in caplog.text)


def test_no_token_or_ticket_reaches_any_log(server, dial, caplog):
    publish("docs://guide")
    secret = token()
    headers = {"Authorization": f"Bearer {secret}"}
    with httpx2.Client(base_url=server.url, headers=headers, verify=False) as web:
        used, refused = (web.post("/api/mcp/tickets/").json()["ticket"] for _ in range(2))
        with caplog.at_level(logging.INFO):
            caplog.set_level(logging.WARNING, "httpx2")
            caplog.set_level(logging.INFO, "mcp_resources.reads")
            dial(None, path=f"/mcp?ticket={used}").text("docs://guide")
            with pytest.raises(InvalidStatus):
                dial(None, path=f"/mcp?ticket={refused}", headers={"Origin": "https://a.example"})
            web.get(f"/mcp?access_token={secret}")
    for logged in ('"WebSocket /mcp" [accepted]', '"WebSocket /mcp" 403', '"user":"reader"'):
        assert logged in caplog.text
    assert [each for each in (secret, used, refused) if each in caplog.text] == []


@pytest.fixture
def collector():
    received = {"/v1/traces": [], "/v1/metrics": []}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received[self.path].append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_a_collector_gets_spans_in_the_clients_trace_and_durations(dial, collector):
    def spans():
        batches = map(ExportTraceServiceRequest.FromString, received["/v1/traces"])
        return [span for each in batches for span in each.resource_spans[0].scope_spans[0].spans]

    url, received = collector
    publish("docs://guide")
    quickly = {"OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_METRIC_EXPORT_INTERVAL": "100"}
    with ProcessServer(MCP_TELEMETRY="on", OTEL_EXPORTER_OTLP_ENDPOINT=url, **quickly) as site:
        client = dial(to=site)
        client.read("docs://guide", _meta={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"})
        client.finds("docs://absent")
        eventually(lambda: len(spans()) == 2 and received["/v1/metrics"])
    found, missing = ({a.key: a.value.string_value for a in span.attributes} for span in spans())
    assert (spans()[0].name, spans()[0].trace_id.hex()) == ("resources/read", TRACE)
    assert (found["mcp.resource.uri"], "error.type" in found) == ("docs://guide", False)
    assert missing["error.type"] == "-32602"
    scopes = ExportMetricsServiceRequest.FromString(received["/v1/metrics"][0]).resource_metrics[0]
    assert scopes.scope_metrics[0].metrics[0].name == "mcp.server.operation.duration"
