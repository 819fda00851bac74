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
            name="Entry",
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
                        choices=[
                            ("model", "Model"),
                            ("baseline", "Baseline"),
                            ("ensemble", "Ensemble"),
                            ("reader", "Reader"),
                        ],
                        default="model",
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("caveat", models.CharField(blank=True, max_length=50)),
                ("listed", models.BooleanField(default=True)),
                ("predictions", snellen_platform.work.blobs.BlobField(max_length=64)),
                ("seconds_per_image", models.FloatField(null=True)),
                ("hardware", models.CharField(blank=True, max_length=200)),
                ("submitted_at", models.DateTimeField()),
                (
                    "answered",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="challenges.truthversion",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="challenges.round",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="challenges.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rules_digest", models.CharField(max_length=64)),
                ("seed", models.PositiveIntegerField()),
                ("resamples", models.PositiveIntegerField()),
                ("unit", models.CharField(max_length=10)),
                ("value", models.FloatField(null=True)),
                ("metrics", models.JSONField()),
                ("notes", models.JSONField()),
                ("draws", models.BinaryField()),
                ("stats", snellen_platform.work.blobs.BlobField(max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="leaderboards.entry",
                    ),
                ),
                (
                    "truth",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="challenges.truthversion",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="entry",
            name="score",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="leaderboards.score",
            ),
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("rank", models.PositiveIntegerField(null=True)),
                ("rank_low", models.PositiveIntegerField(null=True)),
                ("rank_high", models.PositiveIntegerField(null=True)),
                ("first", models.FloatField(null=True)),
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standing",
                        to="leaderboards.entry",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standings",
                        to="challenges.round",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(fields=("round", "position"), name="one_position")
                ],
            },
        ),
    ]
