"""The contract suite: the stored types keep it, and it catches a type that does not."""

import base64
from unittest import SkipTest

import pytest
from django.test import TestCase

from mcp_resources import Child, NotFound, ResourceHandler
from mcp_resources.testing import HandlerContract


class TestText(HandlerContract, TestCase):
    type = "text"
    address = "offices://{city}"
    config = {"text": "In {{ city }}", "choices": {"city": ["Paris", "Oslo"]}}
    contents = {"offices://S%C3%A3o%20Paulo": "In São Paulo"}
    missing = ["offices://a/b"]
    completions = {("city", "p"): ["Paris"]}
    bad_configs = [{}, {"text": "", "choices": {"town": []}}]


@pytest.mark.django_db
class TestUpload(HandlerContract):
    type = "upload"
    address = "files://logo.png"
    config = {"blob": base64.b64encode(b"\xfb\xff\xfe").decode()}
    contents = {"files://logo.png": b"\xfb\xff\xfe"}
    bad_configs = [{"blob": "not base64"}]


@pytest.mark.parametrize(
    ("test", "complaint"),
    [
        ("test_what_is_listed_can_be_read", "n://2 is listed, and not found"),
        ("test_odd_variables_crash_nothing", "crashed the handler"),
        ("test_shared_content_is_the_same_for_another_caller", "reads as 'contract-other'"),
        ("test_what_is_missing_is_not_found", "n://3 was found"),
        ("test_variables_are_completed", r"completed as \[\]"),
        ("test_a_bad_config_is_refused_by_field", "was published"),
    ],
)
def test_the_contract_catches_a_careless_type(db, types, test, complaint):
    @types("careless")
    class Careless(ResourceHandler):
        shared = True

        def read(self, ctx):
            if int(ctx.params["n"]) == 2:
                raise NotFound
            return ctx.principal.username

        def list(self, ctx):
            return [Child(ctx.expand(n=n), str(n)) for n in (1, 2)]

    class Contract(HandlerContract):
        type = "careless"
        address = "n://{n}"
        contents = {"n://1": "contract-reader"}
        missing = ["n://3"]
        completions = {("n", ""): ["1"]}
        bad_configs = [{}]

    with pytest.raises(AssertionError, match=complaint):
        getattr(Contract(), test)()


@pytest.mark.parametrize(
    "test",
    [
        "test_odd_variables_crash_nothing",
        "test_variables_are_completed",
        "test_content_over_the_limit_is_refused",
        "test_shared_content_is_the_same_for_another_caller",
        "test_a_bad_config_is_refused_by_field",
    ],
)
def test_a_contract_test_that_does_not_apply_is_skipped(db, types, test):
    @types("letter")
    class Letter(ResourceHandler):
        def read(self, ctx):
            return "a"

    class Contract(HandlerContract):
        type = "letter"
        address = "letters://first"
        contents = {"letters://first": "a"}

    with pytest.raises(SkipTest, match="Does not apply"):
        getattr(Contract(), test)()
