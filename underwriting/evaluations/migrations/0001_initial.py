import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import common.jsonio


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("book", "0001_initial"),
        ("governance", "0001_initial"),
        ("prompts", "0001_initial"),
        ("rules", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunSQL("CREATE SEQUENCE evaluations_order", "DROP SEQUENCE evaluations_order"),
        migrations.CreateModel(
            name="Backtest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("product_code", models.CharField(max_length=128, verbose_name="product")),
                ("version", models.PositiveIntegerField(null=True, verbose_name="version")),
                ("definition", models.JSONField()),
                ("sha256", models.CharField(db_index=True, max_length=64, verbose_name="fingerprint")),
                (
                    "teams",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), null=True, size=None
                    ),
                ),
                ("today", models.DateField(default=django.utils.timezone.localdate)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                ("summary", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder, null=True)),
                ("failure", models.JSONField(null=True)),
                (
                    "baseline",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="rules.ruleset",
                        verbose_name="compared with",
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="run by",
                    ),
                ),
            ],
            options={
                "verbose_name": "back-test",
                "verbose_name_plural": "back-tests",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="BacktestPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first_id", models.BigIntegerField()),
                ("last_id", models.BigIntegerField()),
                ("done", models.BooleanField(default=False)),
                (
                    "backtest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="evaluations.backtest"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BacktestRow",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "backtest", "policy", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "before",
                    models.CharField(
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                    ),
                ),
                (
                    "after",
                    models.CharField(
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                    ),
                ),
                ("score_before", models.SmallIntegerField(null=True)),
                ("score_after", models.SmallIntegerField()),
                (
                    "hits_before",
                    django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None),
                ),
                ("hits", django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None)),
                (
                    "undetermined_before",
                    django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None),
                ),
                (
                    "undetermined",
                    django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None),
                ),
                ("premium", models.DecimalField(decimal_places=2, max_digits=40, null=True)),
                ("losses", models.DecimalField(decimal_places=2, max_digits=40, null=True)),
                (
                    "human",
                    models.CharField(
                        blank=True,
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                    ),
                ),
                (
                    "backtest",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rows",
                        to="evaluations.backtest",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="book.policy",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sequence", models.BigIntegerField(unique=True)),
                ("created_at", models.DateTimeField(verbose_name="evaluated")),
                ("failed", models.BooleanField(verbose_name="failed")),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                        verbose_name="recommendation",
                    ),
                ),
                (
                    "risk_level",
                    models.CharField(
                        blank=True,
                        choices=[("LOW", "Low"), ("MEDIUM", "Medium"), ("HIGH", "High"), ("CRITICAL", "Critical")],
                        max_length=16,
                        verbose_name="risk level",
                    ),
                ),
                ("risk_score", models.PositiveSmallIntegerField(verbose_name="risk score")),
                ("worst_score", models.PositiveSmallIntegerField(verbose_name="worst-case score")),
                ("amount", models.DecimalField(decimal_places=2, max_digits=40, null=True, verbose_name="amount")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                ("degraded", models.BooleanField(verbose_name="degraded")),
                ("submission_sha256", models.CharField(blank=True, max_length=64)),
                ("policy_revision", models.PositiveIntegerField()),
                ("inputs", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder)),
                ("document", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="evaluated by",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="prompts.promptversion",
                        verbose_name="prompt",
                    ),
                ),
                (
                    "replayed_from",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replays",
                        to="evaluations.evaluation",
                        verbose_name="replay of",
                    ),
                ),
                (
                    "rule_set",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="rules.ruleset",
                        verbose_name="rule set",
                    ),
                ),
            ],
            options={
                "verbose_name": "evaluation",
                "verbose_name_plural": "evaluations",
                "ordering": ["-sequence"],
            },
        ),
        migrations.CreateModel(
            name="PromptTrial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("candidate_body", models.TextField()),
                ("model", models.CharField(max_length=500, verbose_name="model")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="started")),
                ("results", common.jsonio.ExactJSONField(default=list, encoder=common.jsonio.ExactEncoder)),
                (
                    "baseline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="prompts.promptversion",
                        verbose_name="compared with",
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="prompts.promptversion",
                        verbose_name="candidate",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="started by",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="governance.job"
                    ),
                ),
            ],
            options={
                "verbose_name": "prompt trial",
                "verbose_name_plural": "prompt trials",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid7, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(choices=[("USER", "User"), ("ASSISTANT", "Assistant")], max_length=16)),
                ("content", models.TextField()),
                ("detail", common.jsonio.ExactJSONField(default=dict, encoder=common.jsonio.ExactEncoder)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "evaluation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="evaluations.evaluation",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="messages", to="evaluations.session"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="evaluation",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="evaluations",
                to="evaluations.session",
            ),
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="task",
                        serialize=False,
                        to="governance.job",
                    ),
                ),
                ("steps", common.jsonio.ExactJSONField(default=list, encoder=common.jsonio.ExactEncoder)),
                (
                    "evaluation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="evaluations.evaluation",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="book.policy"),
                ),
            ],
            options={
                "ordering": ["-job_id"],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="f98cc4ddccf8d8b67b9d6c0111ba47616272dbb9",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_8f638",
                    table="evaluations_message",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="c19d4fcaa0109a8b5fea554e7073f756d64faa3c",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_34284",
                    table="evaluations_message",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="526d22a919c399288b4895b880d72ae18aa14bd3",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_b0927",
                    table="evaluations_message",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(
                fields=["created_at"],
                include=("decision", "degraded", "policy", "replayed_from"),
                name="evaluation_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(fields=["policy", "-sequence"], name="evaluation_by_policy"),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(
                condition=models.Q(("replayed_from__isnull", False)),
                fields=["replayed_from"],
                name="evaluation_replays",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="evaluation",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="dd0ff289ae161cceb4635e98ab713c7216710916",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_2c517",
                    table="evaluations_evaluation",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="evaluation",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="2a2b1613ecb91ac22cce5dc211debc8f956c59d7",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_2cfa7",
                    table="evaluations_evaluation",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="evaluation",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="646e20fa1762ca3fe848e71fd8440932d0ab8d35",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_1d8ca",
                    table="evaluations_evaluation",
                    when="AFTER",
                ),
            ),
        ),
    ]
