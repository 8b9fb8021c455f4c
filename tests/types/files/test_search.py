"""The files of every kind of back end can be searched."""

from tests.support.tools import found, reindex


def test_a_file_is_found_by_its_text_while_a_read_would_give_it(place):
    place.put({"hr/pay day.md": "walrus", "old.md": "walrus", "changed.md": "walrus"})
    place.publish(indexed=True)
    reindex()
    assert len(found("walrus")) == 3
    place.remove("old.md")
    place.put({"changed.md": "an otter"})
    assert found("walrus") == ["docs://hr/pay%20day.md"]
    reindex()
    assert found("otter") == ["docs://changed.md"]
