import django.db.models.deletion
from django.db import migrations, models

import snellen_platform.work.blobs


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("challenges", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("page", snellen_platform.work.blobs.BlobField(max_length=64)),
                ("archive", snellen_platform.work.blobs.BlobField(max_length=64)),
                ("size", models.PositiveBigIntegerField()),
                ("photos", models.BooleanField()),
                ("source", models.CharField(max_length=64)),
                ("made_at", models.DateTimeField(auto_now=True)),
                (
                    "round",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="report",
                        to="challenges.round",
                    ),
                ),
            ],
        ),
    ]
