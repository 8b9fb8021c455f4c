from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mcp_resources", "0014_sync_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="deferrededit",
            name="prompt",
            field=models.BooleanField(
                default=False,
                help_text="Users pick it by its name, often as a slash command, and its content becomes their message. A template's variables are its arguments.",
                verbose_name="offer it as a prompt",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="prompt",
            field=models.BooleanField(
                default=False,
                help_text="Users pick it by its name, often as a slash command, and its content becomes their message. A template's variables are its arguments.",
                verbose_name="offer it as a prompt",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="prompt",
            field=models.BooleanField(
                default=False,
                help_text="Users pick it by its name, often as a slash command, and its content becomes their message. A template's variables are its arguments.",
                verbose_name="offer it as a prompt",
            ),
        ),
    ]
