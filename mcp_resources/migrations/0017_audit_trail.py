import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("mcp_resources", "0016_review_and_times"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="revoked_by",
            field=models.CharField(
                blank=True, editable=False, max_length=255, verbose_name="revoked by"
            ),
        ),
        migrations.AlterField(
            model_name="usage",
            name="entry",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="usage",
                to="mcp_resources.entry",
            ),
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=40, unique=True)),
                ("at", models.DateTimeField(verbose_name="time")),
                ("last_at", models.DateTimeField()),
                ("count", models.PositiveBigIntegerField(default=1, verbose_name="count")),
                ("username", models.CharField(blank=True, max_length=255, verbose_name="user")),
                (
                    "credential",
                    models.CharField(blank=True, max_length=255, verbose_name="token or client id"),
                ),
                ("client", models.CharField(blank=True, max_length=255, verbose_name="client")),
                (
                    "address",
                    models.CharField(blank=True, max_length=255, verbose_name="IP address"),
                ),
                (
                    "collection",
                    models.CharField(blank=True, max_length=255, verbose_name="collection"),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("fetch", "Fetch"),
                            ("prompt", "Prompt"),
                            ("page", "Citation page"),
                            ("search", "Search"),
                        ],
                        max_length=8,
                        verbose_name="action",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("ok", "OK"),
                            ("refused", "Refused"),
                            ("not found", "Not found"),
                            ("bad value", "Bad value"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                ("uri", models.TextField(blank=True, verbose_name="URI")),
                ("uri_key", models.CharField(blank=True, max_length=16)),
                ("entry_id", models.BigIntegerField(null=True)),
                ("source_id", models.BigIntegerField(null=True)),
                ("version", models.CharField(blank=True, max_length=255, verbose_name="version")),
                ("query", models.TextField(blank=True, verbose_name="query")),
                ("unread_results", models.TextField(blank=True)),
            ],
            options={
                "verbose_name": "audit trail",
                "verbose_name_plural": "audit trail",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["at", "id"], name="mcp_audit_at"),
                    models.Index(fields=["username", "at"], name="mcp_audit_user"),
                    models.Index(fields=["credential", "at"], name="mcp_audit_credential"),
                    models.Index(fields=["client", "at"], name="mcp_audit_client"),
                    models.Index(fields=["uri_key", "at"], name="mcp_audit_uri"),
                    models.Index(fields=["entry_id", "at"], name="mcp_audit_entry"),
                    models.Index(
                        condition=models.Q(("outcome", "ok"), _negated=True),
                        fields=["outcome", "at"],
                        name="mcp_audit_not_ok",
                    ),
                    models.Index(
                        condition=models.Q(("action", "read"), _negated=True),
                        fields=["action", "at"],
                        name="mcp_audit_not_read",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entry_id", models.BigIntegerField(null=True)),
                ("source_id", models.BigIntegerField(null=True)),
                ("deleted_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
