"""What each release stored, in a folder named for it. Later releases must open it whole."""

SECRET_KEY = "the-key-that-the-release-fixtures-were-made-with"
PASSWORD = "the connection's password"
FILE = bytes(range(256))


def environment(folder):
    """The variables under which ``manage.py`` works on the site that is kept in a folder."""
    return {
        "DATA_DIR": str(folder),
        "DATABASE_URL": "",
        "REDIS_URL": "",
        "SECRET_KEY": SECRET_KEY,
        "DJANGO_SETTINGS_MODULE": "tests.releases.settings",
    }
