import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mcp_oauth", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="RevokedGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("username", models.CharField(max_length=255, verbose_name="user")),
                ("client", models.CharField(blank=True, max_length=100, verbose_name="client")),
                ("client_id", models.CharField(max_length=1000, verbose_name="client id")),
                ("resource", models.TextField(verbose_name="endpoint")),
                ("created_at", models.DateTimeField(verbose_name="granted")),
                (
                    "revoked_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="revoked"
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("user", "A user"),
                            ("client", "The client itself"),
                            ("reuse", "The server, because a code or token was used twice"),
                        ],
                        max_length=8,
                    ),
                ),
                ("revoked_by", models.CharField(blank=True, max_length=255)),
            ],
            options={
                "verbose_name": "revoked grant",
                "verbose_name_plural": "revoked grants",
                "default_permissions": (),
            },
        ),
    ]
