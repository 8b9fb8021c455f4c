"""Start-up: have the app ask the OpenID provider about its users."""

import sys
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        from django.contrib.sessions.models import Session

        from mcp_resources.auth import verification
        from mcp_resources.db import pruning
        from project import revalidation

        if revalidation.refusals not in verification.account_checks:
            verification.account_checks.append(revalidation.refusals)
        pruning.register(pruning.Retention(Session, "expire_date"))
        post_migrate.connect(_declare_groups, sender=self)


def _declare_groups(using: str, verbosity: int = 1, stdout: Any = None, **kwargs: Any) -> None:
    """Before anyone signs in, since an operator may rename a group first."""
    from mcp_resources.models import DeclaredGroup
    from project import accounts

    if using != DEFAULT_DB_ALIAS or not settings.OIDC_GROUPS:
        return
    if DeclaredGroup._meta.db_table in connection.introspection.table_names():
        for line in accounts.declare_groups():
            if verbosity:
                (stdout or sys.stdout).write(f"  {line}\n")
