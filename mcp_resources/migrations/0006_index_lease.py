"""Move the leases of data sources to a table that every kind of source shares.

None is copied: waiting work is recorded on the documents, and is leased afresh.
"""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mcp_resources", "0005_declarations"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="datasource",
            name="enqueued_at",
        ),
        migrations.RemoveField(
            model_name="datasource",
            name="lease",
        ),
        migrations.RemoveField(
            model_name="datasource",
            name="leased_until",
        ),
        migrations.CreateModel(
            name="IndexLease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=32)),
                ("source_id", models.BigIntegerField()),
                ("holder", models.CharField(blank=True, max_length=16)),
                ("until", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "source_id"), name="mcp_index_lease")
                ],
            },
        ),
    ]
