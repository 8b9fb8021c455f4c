"""The tables that no entry reaches, whatever the settings allow."""

from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db.models import Model

# Apps that hold credentials, the catalogue, or copies of what the catalogue guards.
_PRIVATE_APPS = {
    *("mcp_resources", "modelsearch", "django_tasks_db", "django_tasks_database"),
    *("admin", "authtoken", "knox", "oauth2_provider", "socialaccount", "token_blacklist"),
    "axes",
}


def is_private(model: type[Model]) -> bool:
    """Whether a model holds sessions, tokens or the catalogue, under its own name or another."""
    return model._meta.db_table in {each._meta.db_table for each in _private_models()}


def closed_to_sql() -> frozenset[str]:
    """The private tables and the users', since a query cannot be held to some of its columns."""
    users = [model for model in apps.get_models() if issubclass(model, AbstractBaseUser)]
    tables = {model._meta.db_table for model in (*_private_models(), *users)}
    tables.update(field.m2m_db_table() for user in users for field in user._meta.many_to_many)
    # A site that has swapped these models may still have their tables.
    return frozenset({*tables, "auth_user", "django_session"})


def _private_models() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label in _PRIVATE_APPS
        or model._meta.app_config.name.startswith("mcp_resources.")
        or issubclass(model, AbstractBaseSession)
    ]
