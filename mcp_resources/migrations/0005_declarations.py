from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def recover_rules(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 kept the code's rule only as a line of history, before the first publish."""
    Entry, DeclaredAccess = (
        apps.get_model("mcp_resources", n) for n in ("Entry", "DeclaredAccess")
    )
    for entry in Entry.objects.filter(type="function"):
        first = entry.events.filter(action__in=["restricted", "published"]).order_by("pk").first()
        summary = first.detail if first and first.action == "restricted" else "authenticated"
        who, _, scopes = summary.partition("; scopes: ")
        visibility, _, groups = who.partition(": ")
        DeclaredAccess.objects.create(
            entry=entry,
            visibility=visibility,
            groups=groups.split(", ") if groups else [],
            scopes=scopes.split(", ") if scopes else [],
        )


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("mcp_resources", "0004_index_html_again"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeclaredAccess",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mcp_resources.entry",
                    ),
                ),
                ("visibility", models.CharField(max_length=16)),
                ("groups", models.JSONField(default=list)),
                ("scopes", models.JSONField(default=list)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DeclaredGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=32)),
                ("name", models.CharField(max_length=150)),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("source", "name"), name="mcp_group_name")
                ],
            },
        ),
        migrations.RunPython(recover_rules, migrations.RunPython.noop),
    ]
