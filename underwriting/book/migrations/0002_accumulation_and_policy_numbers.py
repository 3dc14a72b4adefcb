import django.db.models.deletion
import django.db.models.functions.text
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

# Runs while the `frozen` trigger is removed. The oldest policy of each group stays under the constraint.
MARK_CASE_DUPLICATES = """
    UPDATE book_policy SET is_case_duplicate = true WHERE id IN (
        SELECT id FROM (SELECT id, min(id) OVER (PARTITION BY lower(policy_no)) AS first_id FROM book_policy) numbered
        WHERE id <> first_id)"""


class Migration(migrations.Migration):
    dependencies = [
        ("book", "0001_initial"),
        ("governance", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="policy",
            name="frozen",
        ),
        migrations.RemoveIndex(
            model_name="boundvalue",
            name="bound_by_zone",
        ),
        migrations.AddField(
            model_name="boundvalue",
            name="expiring",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="book.policy"
            ),
        ),
        migrations.AddField(
            model_name="boundvalue",
            name="key_kinds",
            field=models.PositiveSmallIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="policy",
            name="is_case_duplicate",
            field=models.BooleanField(db_default=False, editable=False),
        ),
        migrations.AddField(
            model_name="policy",
            name="transition_count",
            field=models.PositiveIntegerField(db_default=0, editable=False),
        ),
        migrations.RunSQL(["SET CONSTRAINTS ALL IMMEDIATE", MARK_CASE_DUPLICATES], migrations.RunSQL.noop),
        migrations.AddIndex(
            model_name="boundvalue",
            index=models.Index(
                fields=["zone", "end_date"],
                include=("start_date", "currency", "value", "counted", "key_kinds", "expiring"),
                name="bound_by_zone",
            ),
        ),
        migrations.AddIndex(
            model_name="boundvalue",
            index=models.Index(fields=["key_kinds", "end_date"], name="bound_by_key_kinds"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="policy",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.\"status\" IN ('BOUND', 'CANCELLED'))",
                    func="\n                    IF TG_OP = 'DELETE' OR NEW.status NOT IN (OLD.status, 'CANCELLED')\n                       OR to_jsonb(NEW) - '{revision,status,team_id,transition_count,updated_at}'::text[]\n                       <> to_jsonb(OLD) - '{revision,status,team_id,transition_count,updated_at}'::text[]\n                    THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                    RETURN NEW;\n                ",
                    hash="0dd35720a374bb1f22e34199a669b92176bc6970",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_frozen_77284",
                    table="book_policy",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("policy_no"),
                condition=models.Q(("is_case_duplicate", False)),
                name="policy_number_ignoring_case",
            ),
        ),
    ]
