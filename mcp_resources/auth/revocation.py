"""Log each change to users, groups and tokens, so that every process checks them again."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.contrib.auth.signals import user_logged_out
from django.db.models.signals import m2m_changed, post_delete, post_save

from mcp_resources.core import conf
from mcp_resources.db.changes.log import EVERYONE, Kind, append_on_commit
from mcp_resources.models import Token


def connect_signals() -> None:
    """Listen to the models that decide who a caller is."""
    user_model = get_user_model()
    # A proxy or child of the user model sends signals under its own name.
    for model in apps.get_models():
        if issubclass(model, user_model):
            post_save.connect(_user_changed, model)
            post_delete.connect(_user_changed, model)
        elif issubclass(model, Group):
            post_delete.connect(_group_deleted, model)
    for relation in ("groups", "user_permissions"):
        if through := getattr(getattr(user_model, relation, None), "through", None):
            m2m_changed.connect(_relation_changed, through)
    m2m_changed.connect(_relation_changed, Group.permissions.through)
    post_save.connect(_token_changed, Token)
    post_delete.connect(_token_changed, Token)
    user_logged_out.connect(_logged_out)


def recheck(user_id: Any, using: str | None = None) -> None:
    """Have every process check a user's credentials again, once the transaction commits."""
    append_on_commit(Kind.USER, [str(user_id)], using)


def _user_changed(instance: Any, using: str, created: bool = False, **kwargs: Any) -> None:
    if not created and kwargs.get("update_fields") != {"last_login"}:
        recheck(instance.pk, using)


def _token_changed(instance: Token, using: str, created: bool = False, **kwargs: Any) -> None:
    if not created:
        recheck(instance.user_id, using)


def _group_deleted(using: str, **kwargs: Any) -> None:
    recheck(EVERYONE, using)


def _relation_changed(instance: Any, action: str, using: str, **kwargs: Any) -> None:
    if action.startswith("post_"):
        recheck(instance.pk if isinstance(instance, get_user_model()) else EVERYONE, using)


def _logged_out(user: Any, **kwargs: Any) -> None:
    if user is not None and conf.current().AUTHENTICATION_CLASSES:
        recheck(user.pk)
