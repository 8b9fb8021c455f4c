"""A server's locale makes no difference to what it serves."""

from tests.support.catalogue import publish
from tests.support.servers import ProcessServer


def test_a_utf_8_file_is_the_same_under_the_c_locale(dial, configure, tmp_path):
    text = "Très bien, 漢字"
    (tmp_path / "a.md").write_bytes(text.encode())
    configure(DIRECTORY_ROOTS=[tmp_path])
    publish("docs://{+path}", type="directory", config={"path": ""})
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with ProcessServer(MCP_DIRECTORY_ROOTS=str(tmp_path), **locale) as process:
        assert dial(to=process, transport="http").text("docs://a.md") == text
