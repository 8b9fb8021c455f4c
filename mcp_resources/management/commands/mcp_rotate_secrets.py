"""``manage.py mcp_rotate_secrets``."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from mcp_resources.actions import connections


class Command(BaseCommand):
    help = (
        "Encrypt the connections' secrets under the current SECRET_KEY. "
        "Run it while the old key is still in SECRET_KEY_FALLBACKS."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        done, failures = connections.encrypt_again()
        self.stdout.write(f"Secrets encrypted under the current key: {done}.")
        if failures:
            raise CommandError("\n".join(failures))
