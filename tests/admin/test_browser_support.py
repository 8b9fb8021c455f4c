"""The browser fixtures leave the test's thread free."""

import asyncio

from django.contrib.auth.models import Group


def test_the_orm_and_asyncio_work_between_browser_calls(page):
    with page.expect_response("**/admin/") as answer:
        page.goto("/admin/")
    assert answer.value.ok
    Group.objects.create(name="finance")
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"
    page.goto("/admin/auth/group/")
    assert page.get_by_role("link", name="finance").is_visible()
