import uuid

import django.contrib.auth.validators
import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models

import common.jsonio


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        CreateExtension("vector"),
        CreateExtension("pg_trgm"),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("full_name", models.CharField(blank=True, max_length=200, verbose_name="full name")),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("underwriter", "Underwriter"),
                                ("senior", "Senior underwriter"),
                                ("curator", "Curator"),
                                ("integration", "Integration"),
                                ("auditor", "Auditor"),
                                ("admin", "Administrator"),
                            ],
                            max_length=20,
                        ),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="roles",
                    ),
                ),
                (
                    "all_teams",
                    models.BooleanField(
                        default=False,
                        help_text="Sees every team's policies, and those that have no team.",
                        verbose_name="all teams",
                    ),
                ),
                (
                    "authority_limit",
                    models.DecimalField(
                        decimal_places=2,
                        default=0,
                        help_text="The greatest amount that this person may approve.",
                        max_digits=17,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="authority limit",
                    ),
                ),
                (
                    "authority_currency",
                    models.CharField(
                        max_length=3,
                        validators=[django.core.validators.RegexValidator("^[A-Z]{3}\\Z")],
                        verbose_name="authority currency",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "ordering": ["username"],
            },
        ),
        migrations.CreateModel(
            name="Desk",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("currency", models.CharField(max_length=3)),
                ("key_fingerprint", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("runner", models.TextField(primary_key=True, serialize=False)),
                ("workers", models.PositiveIntegerField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=128)),
                ("request_sha256", models.CharField(max_length=64)),
                ("holder", models.CharField(max_length=32)),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("answer", models.BinaryField(null=True)),
                ("context", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid7, editable=False, primary_key=True, serialize=False),
                ),
                ("title", models.CharField(blank=True, max_length=200, verbose_name="job")),
                ("link", models.CharField(blank=True, max_length=500)),
                ("handler", models.CharField(max_length=200)),
                ("payload", common.jsonio.ExactJSONField(default=dict, encoder=common.jsonio.ExactEncoder)),
                ("lane", models.CharField(max_length=5)),
                ("language", models.CharField(max_length=10)),
                ("trace_id", models.CharField(blank=True, max_length=128, verbose_name="trace id")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("PENDING", "Waiting"),
                            ("RUNNING", "Running"),
                            ("SUCCEEDED", "Succeeded"),
                            ("FAILED", "Failed"),
                        ],
                        default="PENDING",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), null=True)),
                ("runner", models.TextField(blank=True)),
                ("pid", models.IntegerField(default=0)),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("interruptions", models.PositiveIntegerField(default=0)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(null=True)),
                ("result", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder, null=True)),
                ("error_code", models.CharField(blank=True, max_length=64, verbose_name="error code")),
                ("error_message", models.TextField(blank=True, verbose_name="cause")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name="created"),
                ),
                ("started_at", models.DateTimeField(null=True, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
            ],
            options={
                "verbose_name": "background job",
                "verbose_name_plural": "background jobs",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("record_id", models.TextField()),
                ("sha256", models.TextField()),
                ("by_desk", models.BooleanField()),
                ("sealed_at", models.DateTimeField()),
                ("link", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("series", models.TextField(primary_key=True, serialize=False)),
                ("value", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "code",
                    models.CharField(
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w([\\w .&-]*\\w)?\\Z", "Use letters, digits, spaces and . & - _ only."
                            )
                        ],
                        verbose_name="code",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
            ],
            options={
                "verbose_name": "team",
                "verbose_name_plural": "teams",
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Unsealed",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("record_id", models.TextField()),
                ("proof", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("prefix", models.CharField(editable=False, max_length=12, verbose_name="begins with")),
                ("sha256", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("expires_at", models.DateTimeField(verbose_name="expires")),
                ("revoked_at", models.DateTimeField(blank=True, editable=False, null=True, verbose_name="revoked")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
                "verbose_name_plural": "API tokens",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name="time"),
                ),
                ("actor", models.CharField(max_length=150, verbose_name="who")),
                ("action", models.CharField(max_length=64, verbose_name="action")),
                ("target_type", models.CharField(blank=True, max_length=64, verbose_name="kind of record")),
                ("target_id", models.CharField(blank=True, max_length=128)),
                ("target", models.CharField(blank=True, max_length=200, verbose_name="record")),
                ("team", models.CharField(max_length=64, null=True, verbose_name="team")),
                (
                    "detail",
                    common.jsonio.ExactJSONField(
                        default=dict, encoder=common.jsonio.ExactEncoder, verbose_name="detail"
                    ),
                ),
                ("trace_id", models.CharField(blank=True, max_length=128, verbose_name="trace id")),
            ],
            options={
                "verbose_name": "audit event",
                "verbose_name_plural": "audit log",
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["target_type", "target_id"], name="audit_by_target")],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="auditevent",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="4c6fb6fb341c90d3df5f24377f21b18d5cdbab60",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_7f355",
                    table="governance_auditevent",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="auditevent",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="26da375caca990110b6d4c029c57da6b53ca56e4",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_27c37",
                    table="governance_auditevent",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="auditevent",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="34562597ac47b849d524adea58e07f28a6671c2f",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_17e30",
                    table="governance_auditevent",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="desk",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="one_desk"),
        ),
        migrations.AddField(
            model_name="idempotencykey",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="actor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="started by",
            ),
        ),
        migrations.AddIndex(
            model_name="seal",
            index=models.Index(fields=["record_id"], name="seal_by_record"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="seal",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="5f14738618ab08075c290cd9d0d4ffcaa91fedd8",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_06335",
                    table="governance_seal",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="seal",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="4be46371e0e25afb8268d1a0b68cdd9fc31f0c62",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_749f0",
                    table="governance_seal",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("code"), name="team_code_in_any_case"
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="teams",
            field=models.ManyToManyField(
                blank=True, related_name="members", to="governance.team", verbose_name="teams"
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencykey",
            constraint=models.UniqueConstraint(fields=("user", "key"), name="idempotency_key_per_caller"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["lane", "due_at"], name="job_due"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("runner", ""), _negated=True), fields=["runner"], name="job_held"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)), fields=["finished_at"], name="job_finished"
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="username_in_any_case"
            ),
        ),
    ]
