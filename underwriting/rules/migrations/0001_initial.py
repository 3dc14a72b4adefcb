import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RuleSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=128, verbose_name="code")),
                ("version", models.PositiveIntegerField(editable=False, verbose_name="version")),
                (
                    "status",
                    models.CharField(
                        choices=[("DRAFT", "Draft"), ("PUBLISHED", "Published"), ("RETIRED", "Retired")],
                        default="DRAFT",
                        editable=False,
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "authors",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=150),
                        default=list,
                        editable=False,
                        size=None,
                        verbose_name="authors",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("published_at", models.DateTimeField(editable=False, null=True, verbose_name="published")),
                ("retired_at", models.DateTimeField(editable=False, null=True, verbose_name="retired")),
                ("definition", models.JSONField(editable=False, verbose_name="definition")),
                ("sha256", models.CharField(editable=False, max_length=64, verbose_name="fingerprint")),
                (
                    "published_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="published by",
                    ),
                ),
            ],
            options={
                "verbose_name": "rule set",
                "verbose_name_plural": "rule sets",
                "ordering": ["key", "-version"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(fields=("key", "version"), name="rules_ruleset_version"),
                    models.UniqueConstraint(
                        condition=models.Q(("status", "RETIRED"), _negated=True),
                        fields=("key", "status"),
                        name="rules_ruleset_one_draft_one_published",
                    ),
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="ruleset",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_once_published",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF OLD.status = 'DRAFT' THEN\n        RETURN COALESCE(NEW, OLD);\n    END IF;\n    IF TG_OP = 'UPDATE' AND OLD.status = 'PUBLISHED' AND NEW.status = 'RETIRED'\n        AND to_jsonb(NEW) - 'status' - 'retired_at' = to_jsonb(OLD) - 'status' - 'retired_at' THEN\n        RETURN NEW;\n    END IF;\n    RAISE EXCEPTION 'A published version cannot be changed or deleted';\n",
                    hash="0e5d388603436d418d6c20a00d81d796af0216db",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_frozen_once_published_b1651",
                    table="rules_ruleset",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="ruleset",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="0bcb8854a260fa38b31a7de592c493d4bf7829ae",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_1576a",
                    table="rules_ruleset",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="ruleset",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.status = 'DRAFT' AND NEW.status <> 'DRAFT')",
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="bc7300158a9d67ee8b52bbd6faef76f9806737a4",
                    operation="UPDATE",
                    pgid="pgtrigger_await_seal_afe2e",
                    table="rules_ruleset",
                    when="AFTER",
                ),
            ),
        ),
    ]
