"""Short ways to make bundles and ZIPs."""

import base64
import io
import zipfile

from tests.support import catalogue

ADDRESS = "book://{+path}"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def encoded(files):
    """Files as a catalogue file holds them."""
    return {path: base64.b64encode(as_bytes(data)).decode() for path, data in files.items()}


def draft(files, address=ADDRESS, **config):
    return catalogue.draft(address, type="bundle", config={"files": encoded(files), **config})


def publish(files, address=ADDRESS, **config):
    return catalogue.publish(address, type="bundle", config={"files": encoded(files), **config})


def zipped(files):
    """The bytes of a ZIP. A key can be a ``ZipInfo``."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def skill(name, description="Does a job.", more="", body="Follow these steps."):
    """The text of a ``SKILL.md``."""
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"
