"""Fill in and send the admin's forms, with a browser or without."""

from html.parser import HTMLParser

from django.contrib.messages import get_messages

ROOT = "/admin/mcp_resources/"


def url(entry, page="change"):
    model = "resourcetemplate" if entry.kind == "template" else "resource"
    return f"{ROOT}{model}/{entry.pk}/{page}/"


def file(name, data):
    """A file for a browser to choose."""
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def press(page, name, role="button"):
    """Press a button in a browser, and wait for the next page."""
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


class _Inputs(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.open = {}, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        kind, name = attrs.get("type"), attrs.get("name")
        if tag == "option" and self.open and ("selected" in attrs or self.first):
            self.values[self.open][-1], self.first = attrs["value"], False
        elif not name or "disabled" in attrs or kind in ("submit", "file"):
            return
        elif tag in ("textarea", "select"):
            self.open, self.first, self.tag = name, True, tag
            self.values.setdefault(name, []).append("")
        elif tag == "input" and (kind not in ("checkbox", "radio") or "checked" in attrs):
            default = "on" if kind == "checkbox" else ""
            self.values.setdefault(name, []).append(attrs.get("value", default))

    def handle_data(self, data):
        if self.open and self.tag == "textarea":
            self.values[self.open][-1] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.open = None


def inputs(response):
    """What the page's form would send."""
    assert response.status_code == 200
    parser = _Inputs()
    parser.feed(response.text)
    return parser.values


def send(client, path, values=(), **more):
    """Open a form, change these values, and send it."""
    return client.post(path, inputs(client.get(path)) | dict(values) | more)


def act(client, model, action, objects, **answers):
    """Run a list action. With answers, send its page too."""
    data = {"action": action, "_selected_action": [each.pk for each in objects], **answers}
    return client.post(f"{ROOT}{model}/", data | ({"_answered": "1"} if answers else {}))


def errors(response):
    assert response.status_code == 200
    return response.context["adminform"].form.errors


def messages(response):
    return [str(message) for message in get_messages(response.wsgi_request)]
