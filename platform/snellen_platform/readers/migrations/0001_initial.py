import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import snellen_platform.challenges.models.data


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("challenges", "0001_initial"),
        ("leaderboards", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("instructions", models.TextField(blank=True)),
                ("margin", models.FloatField(blank=True, null=True)),
                ("has_had_reads", models.BooleanField(default=False)),
                ("takes_reads", models.BooleanField(default=True)),
                (
                    "cases",
                    models.CharField(
                        choices=[
                            ("all", "All cases, with the readers who have finished"),
                            ("shared", "The cases that every chosen reader has read"),
                        ],
                        default="all",
                        max_length=10,
                    ),
                ),
                (
                    "secret",
                    models.CharField(
                        default=snellen_platform.challenges.models.data.new_secret, max_length=32
                    ),
                ),
                (
                    "round",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="study",
                        to="challenges.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("panel", models.TextField(blank=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="result",
                        to="readers.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reader",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("simulated", models.BooleanField(default=False)),
                ("chosen", models.BooleanField(default=True)),
                (
                    "entry",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="leaderboards.entry",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readers",
                        to="readers.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Read",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("image", models.TextField()),
                ("lesion", models.CharField(blank=True, max_length=80)),
                ("fingerprint", models.CharField(max_length=64)),
                ("value", models.FloatField(null=True)),
                ("mask", models.BinaryField(null=True)),
                ("revision", models.PositiveBigIntegerField()),
                ("seconds", models.FloatField(null=True)),
                ("saved_at", models.DateTimeField()),
                (
                    "reader",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reads",
                        to="readers.reader",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("reader", "image", "lesion"), name="one_read"),
                    models.CheckConstraint(
                        condition=models.Q(("value", None), ("mask", None), _connector="OR"),
                        name="one_answer",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="reader",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="reader_user"),
        ),
        migrations.AddConstraint(
            model_name="reader",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="reader_name"),
        ),
    ]
