import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import mcp_resources.models.indexes
import mcp_resources.models.search


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("auth", "__first__"),
    ]

    operations = [
        migrations.CreateModel(
            name="CallRecord",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("value", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("generation", models.BigIntegerField(primary_key=True, serialize=False)),
                ("previous_stamp", models.CharField(blank=True, max_length=16)),
                ("touched", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=64, unique=True, verbose_name="name")),
                (
                    "scheme",
                    models.CharField(
                        choices=[
                            ("https", "HTTPS"),
                            ("http", "HTTP"),
                            ("sftp", "SFTP"),
                            ("ftps", "FTPS"),
                            ("ftp", "FTP"),
                        ],
                        max_length=8,
                        verbose_name="scheme",
                    ),
                ),
                ("host", models.CharField(max_length=255, verbose_name="host")),
                ("port", models.PositiveIntegerField(blank=True, null=True, verbose_name="port")),
                ("path", models.CharField(blank=True, max_length=1024, verbose_name="base path")),
                (
                    "auth",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("password", "User name and password"),
                            ("key", "User name and private key"),
                            ("bearer", "Bearer token"),
                            ("header", "Secret in a header"),
                        ],
                        default="none",
                        max_length=8,
                        verbose_name="credentials",
                    ),
                ),
                (
                    "username",
                    models.CharField(blank=True, max_length=255, verbose_name="user name"),
                ),
                ("header", models.CharField(blank=True, max_length=255, verbose_name="header")),
                ("implicit_tls", models.BooleanField(default=False, verbose_name="implicit TLS")),
                ("ca_certificate", models.TextField(blank=True, verbose_name="CA certificate")),
                ("host_key", models.TextField(blank=True, verbose_name="host key")),
                ("sealed", models.TextField(blank=True, editable=False)),
            ],
            options={
                "verbose_name": "connection",
                "verbose_name_plural": "connections",
                "ordering": ["name"],
                "permissions": [("use_connection", "Can use connections in entries")],
            },
        ),
        migrations.CreateModel(
            name="Generation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.BigIntegerField(default=0)),
                ("stamp", models.CharField(blank=True, max_length=16)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version_id", models.BigIntegerField(null=True)),
                ("position", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("about", models.TextField()),
                ("text", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
            ],
            options={
                "verbose_name": "tag",
                "verbose_name_plural": "tags",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sealed", models.TextField()),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Unindexed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entry_id", models.BigIntegerField(db_index=True)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("size", models.PositiveBigIntegerField()),
                ("storage", models.CharField(blank=True, max_length=100)),
                ("data", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="DataSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("authenticated", "Anyone with credentials"),
                            ("groups", "Only these groups"),
                            ("public", "Public"),
                        ],
                        default="authenticated",
                        max_length=16,
                        verbose_name="visibility",
                    ),
                ),
                (
                    "scopes",
                    models.JSONField(blank=True, default=list, verbose_name="required scopes"),
                ),
                ("slug", models.SlugField(max_length=64, unique=True, verbose_name="slug")),
                ("title", models.CharField(blank=True, max_length=255, verbose_name="title")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("published", "Published"),
                            ("retired", "Retired"),
                        ],
                        default="draft",
                        max_length=9,
                        verbose_name="status",
                    ),
                ),
                (
                    "sync_minutes",
                    models.PositiveIntegerField(default=60, verbose_name="minutes between syncs"),
                ),
                (
                    "sync_due_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="next sync"),
                ),
                (
                    "synced_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last synced"),
                ),
                ("sync_version", models.BigIntegerField(editable=False, null=True)),
                (
                    "sync_error",
                    models.TextField(blank=True, editable=False, verbose_name="sync error"),
                ),
                ("enqueued_at", models.DateTimeField(editable=False, null=True)),
                ("lease", models.CharField(blank=True, editable=False, max_length=16)),
                ("leased_until", models.DateTimeField(editable=False, null=True)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="mcp_%(class)s_set",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
            ],
            options={
                "verbose_name": "data source",
                "verbose_name_plural": "data sources",
                "ordering": ["slug"],
                "permissions": [
                    ("publish_datasource", "Can publish data sources"),
                    ("retire_datasource", "Can retire data sources"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=600, verbose_name="name")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("indexing", "Indexing"),
                            ("indexed", "Indexed"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=8,
                        verbose_name="state",
                    ),
                ),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("size", models.PositiveBigIntegerField(null=True, verbose_name="size")),
                ("pages", models.PositiveIntegerField(null=True, verbose_name="pages")),
                ("sha256", models.CharField(blank=True, max_length=64)),
                ("indexed_at", models.DateTimeField(null=True, verbose_name="indexed")),
                ("origin", models.TextField(blank=True)),
                ("origin_version", models.BigIntegerField(null=True)),
                ("origin_stamp", models.CharField(blank=True, max_length=255)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="mcp_resources.datasource",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="documents",
                        to="mcp_resources.upload",
                    ),
                ),
            ],
            options={
                "verbose_name": "document",
                "verbose_name_plural": "documents",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("authenticated", "Anyone with credentials"),
                            ("groups", "Only these groups"),
                            ("public", "Public"),
                        ],
                        default="authenticated",
                        max_length=16,
                        verbose_name="visibility",
                    ),
                ),
                (
                    "scopes",
                    models.JSONField(blank=True, default=list, verbose_name="required scopes"),
                ),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("title", models.CharField(blank=True, max_length=255, verbose_name="title")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "mime_type",
                    models.CharField(blank=True, max_length=255, verbose_name="MIME type"),
                ),
                (
                    "size",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="size"),
                ),
                ("icons", models.JSONField(blank=True, null=True, verbose_name="icons")),
                (
                    "annotations",
                    models.JSONField(blank=True, null=True, verbose_name="annotations"),
                ),
                ("meta", models.JSONField(blank=True, null=True, verbose_name="metadata")),
                ("type", models.CharField(max_length=64, verbose_name="type")),
                (
                    "version_label",
                    models.CharField(blank=True, max_length=64, verbose_name="version label"),
                ),
                ("cache", models.JSONField(blank=True, null=True, verbose_name="cache")),
                ("timeout", models.FloatField(blank=True, null=True, verbose_name="timeout")),
                (
                    "direct_fetch",
                    models.BooleanField(default=False, verbose_name="clients fetch it themselves"),
                ),
                ("digest", models.CharField(editable=False, max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[("resource", "Resource"), ("template", "Resource template")],
                        max_length=8,
                        verbose_name="kind",
                    ),
                ),
                ("address", models.TextField(verbose_name="address")),
                ("address_key", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("published", "Published"),
                            ("retired", "Retired"),
                        ],
                        default="draft",
                        max_length=9,
                        verbose_name="status",
                    ),
                ),
                ("edits", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        editable=False,
                        verbose_name="last changed",
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="mcp_%(class)s_set",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "tags",
                    models.ManyToManyField(
                        blank=True,
                        related_name="entries",
                        to="mcp_resources.tag",
                        verbose_name="tags",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set",
                        to="mcp_resources.upload",
                    ),
                ),
            ],
            options={
                "verbose_name": "entry",
                "verbose_name_plural": "entries",
                "permissions": [
                    ("publish_entry", "Can publish entries"),
                    ("retire_entry", "Can retire entries"),
                ],
            },
        ),
        migrations.AddField(
            model_name="datasource",
            name="follows",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="data_sources",
                to="mcp_resources.entry",
                verbose_name="follows",
            ),
        ),
        migrations.CreateModel(
            name="Resource",
            fields=[],
            options={
                "verbose_name": "resource",
                "verbose_name_plural": "resources",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("mcp_resources.entry",),
        ),
        migrations.CreateModel(
            name="ResourceTemplate",
            fields=[],
            options={
                "verbose_name": "resource template",
                "verbose_name_plural": "resource templates",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("mcp_resources.entry",),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("edited", "Edited"),
                            ("tagged", "Tags changed"),
                            ("restricted", "Access changed"),
                            ("published", "Published"),
                            ("rolled_back", "Rolled back"),
                            ("retired", "Retired"),
                            ("kept", "Version kept available"),
                            ("withdrawn", "Version withdrawn"),
                        ],
                        max_length=16,
                        verbose_name="action",
                    ),
                ),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("username", models.CharField(blank=True, max_length=255, verbose_name="user")),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="mcp_resources.entry",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("passage", "Passage"), ("figure", "Figure"), ("chart", "Chart")],
                        max_length=7,
                        verbose_name="kind",
                    ),
                ),
                ("page", models.PositiveIntegerField(null=True, verbose_name="page")),
                ("position", models.PositiveIntegerField()),
                (
                    "mime_type",
                    models.CharField(blank=True, max_length=32, verbose_name="MIME type"),
                ),
                ("text", models.TextField(blank=True, verbose_name="text")),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="mcp_resources.document",
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="parts",
                        to="mcp_resources.upload",
                    ),
                ),
            ],
            options={
                "verbose_name": "part",
                "verbose_name_plural": "parts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "passage",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mcp_resources.passage",
                    ),
                ),
                ("codes", mcp_resources.models.search.CodesField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="passage",
            name="document",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="passages",
                to="mcp_resources.document",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="entry",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="passages",
                to="mcp_resources.entry",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="figure",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="mcp_resources.part",
            ),
        ),
        migrations.CreateModel(
            name="SessionRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session", models.CharField(max_length=32)),
                ("kind", models.CharField(max_length=16)),
                ("key", models.CharField(max_length=64)),
                ("value", models.TextField()),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("session", "kind", "key"), name="mcp_session_record"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("authenticated", "Anyone with credentials"),
                            ("groups", "Only these groups"),
                            ("public", "Public"),
                        ],
                        default="authenticated",
                        max_length=16,
                        verbose_name="visibility",
                    ),
                ),
                (
                    "scopes",
                    models.JSONField(blank=True, default=list, verbose_name="required scopes"),
                ),
                ("slug", models.SlugField(max_length=64, unique=True, verbose_name="slug")),
                ("title", models.CharField(blank=True, max_length=255, verbose_name="title")),
                ("instructions", models.TextField(blank=True, verbose_name="instructions")),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="mcp_%(class)s_set",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "tags",
                    models.ManyToManyField(
                        blank=True,
                        related_name="collections",
                        to="mcp_resources.tag",
                        verbose_name="tags",
                    ),
                ),
            ],
            options={
                "verbose_name": "collection",
                "verbose_name_plural": "collections",
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=255, verbose_name="name")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "prefix",
                    models.CharField(editable=False, max_length=12, verbose_name="starts with"),
                ),
                ("scopes", models.JSONField(blank=True, default=list, verbose_name="scopes")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "revoked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="revoked"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mcp_tokens",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "token",
                "verbose_name_plural": "tokens",
                "permissions": [("connect", "Can connect to MCP by signing in")],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField(db_index=True)),
                ("reads", models.PositiveBigIntegerField(default=0)),
                ("errors", models.PositiveBigIntegerField(default=0)),
                ("last_error", models.TextField(blank=True)),
                (
                    "entry",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="mcp_resources.entry",
                    ),
                ),
            ],
            options={
                "verbose_name": "usage overview",
                "verbose_name_plural": "usage overview",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("title", models.CharField(blank=True, max_length=255, verbose_name="title")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "mime_type",
                    models.CharField(blank=True, max_length=255, verbose_name="MIME type"),
                ),
                (
                    "size",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="size"),
                ),
                ("icons", models.JSONField(blank=True, null=True, verbose_name="icons")),
                (
                    "annotations",
                    models.JSONField(blank=True, null=True, verbose_name="annotations"),
                ),
                ("meta", models.JSONField(blank=True, null=True, verbose_name="metadata")),
                ("type", models.CharField(max_length=64, verbose_name="type")),
                (
                    "version_label",
                    models.CharField(blank=True, max_length=64, verbose_name="version label"),
                ),
                ("cache", models.JSONField(blank=True, null=True, verbose_name="cache")),
                ("timeout", models.FloatField(blank=True, null=True, verbose_name="timeout")),
                (
                    "direct_fetch",
                    models.BooleanField(default=False, verbose_name="clients fetch it themselves"),
                ),
                ("digest", models.CharField(editable=False, max_length=64)),
                ("number", models.PositiveIntegerField(verbose_name="number")),
                ("label", models.CharField(max_length=64, verbose_name="label")),
                ("available", models.BooleanField(default=False, verbose_name="kept available")),
                (
                    "published_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="published"
                    ),
                ),
                ("descriptor", models.TextField(editable=False)),
                (
                    "entry",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="mcp_resources.entry",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set",
                        to="mcp_resources.upload",
                    ),
                ),
                ("config", models.JSONField(default=dict, verbose_name="config")),
            ],
            options={
                "verbose_name": "version",
                "verbose_name_plural": "versions",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="entry",
            name="live",
            field=models.OneToOneField(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="mcp_resources.version",
                verbose_name="live version",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["state", "source"], name="mcp_document_state"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("source", "name"), name="mcp_document_name"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=models.UniqueConstraint(fields=("entry", "hour"), name="mcp_usage_hour"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                condition=models.Q(("available", True)),
                fields=["entry"],
                name="mcp_version_available",
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["entry", "digest"], name="mcp_version_digest"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["type"], name="mcp_version_type"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                fields=("entry", "number"), name="mcp_version_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("entry", "label"), name="mcp_version_label"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=mcp_resources.models.indexes.ListIndex(
                fields=[
                    "kind",
                    "status",
                    "type",
                    "visibility",
                    "live",
                    "digest",
                    "updated_at",
                    "name",
                    "title",
                    "address",
                ],
                name="mcp_entry_lists",
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("live", None), ("status", "draft")),
                    models.Q(("live__isnull", False), ("status__in", ["published", "retired"])),
                    _connector="OR",
                ),
                name="mcp_entry_only_a_draft_has_no_version",
            ),
        ),
        # Last, because SQLite reads through a long value to reach the columns after it.
        migrations.AddField(
            model_name="entry",
            name="config",
            field=models.JSONField(blank=True, default=dict, verbose_name="config"),
        ),
    ]
