"""A user's or group's form in an old tab gives nobody their access back."""

from django.contrib.auth.models import Group, Permission, User
from playwright.sync_api import expect

from tests.support.admin_forms import press


def test_an_old_tab_keeps_a_user_deactivated_and_out_of_a_group(page):
    hr, it, sales = (Group.objects.create(name=name) for name in ("hr", "it", "sales"))
    member = User.objects.create_user("member")
    member.groups.set([hr, sales])
    page.goto(f"/admin/auth/user/{member.pk}/change/")
    User.objects.filter(pk=member.pk).update(is_active=False)
    member.groups.remove(hr)

    page.locator("#id_first_name").fill("Changed")
    page.locator(f"#id_groups_from option[value='{it.pk}']").dblclick()
    page.locator(f"#id_groups_to option[value='{sales.pk}']").dblclick()
    press(page, "Save")

    expect(page.locator(".success")).to_be_visible()
    member.refresh_from_db()
    assert (member.first_name, member.is_active) == ("Changed", False)
    assert list(member.groups.all()) == [it]


def test_a_user_can_be_deactivated(page):
    member = User.objects.create_user("member")
    page.goto(f"/admin/auth/user/{member.pk}/change/")
    page.locator("#id_is_active").uncheck()
    press(page, "Save")
    assert not User.objects.get(pk=member.pk).is_active


def test_an_old_tab_does_not_give_a_group_back_a_permission(page):
    group = Group.objects.create(name="hr")
    group.permissions.add(Permission.objects.get(codename="publish_entry"))
    page.goto(f"/admin/auth/group/{group.pk}/change/")
    group.permissions.clear()
    page.locator("#id_name").fill("people")
    press(page, "Save")
    assert list(Group.objects.values_list("name", "permissions")) == [("people", None)]
