import uuid
from decimal import Decimal

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import common.jsonio
import underwriting.book.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("book", "0001_initial"),
        ("evaluations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Binding",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid7, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "bound_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="bound"),
                ),
                ("document", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder)),
                ("recheck", common.jsonio.ExactJSONField(encoder=common.jsonio.ExactEncoder)),
                (
                    "bound_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="bound by",
                    ),
                ),
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="binding",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "binding",
                "verbose_name_plural": "bindings",
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "binding",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="delivery",
                        serialize=False,
                        to="reviews.binding",
                        verbose_name="binding",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("NOT_CONFIGURED", "Not sent: no webhook is set up"),
                            ("PENDING", "Waiting to be sent"),
                            ("DELIVERED", "Delivered"),
                            ("FAILED", "Failed"),
                        ],
                        db_index=True,
                        max_length=16,
                        verbose_name="delivery",
                    ),
                ),
                ("ticket", models.PositiveIntegerField(default=0)),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("last_attempt_at", models.DateTimeField(blank=True, null=True, verbose_name="last attempt")),
                ("next_attempt_at", models.DateTimeField(blank=True, null=True, verbose_name="next attempt")),
                ("error", models.CharField(blank=True, max_length=64, verbose_name="last error")),
                ("receipt_status", models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="HTTP status")),
                ("receipt", models.TextField(blank=True, verbose_name="receipt")),
            ],
            options={
                "verbose_name": "delivery",
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Condition",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid7, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("CONDITION", "Condition"), ("INFORMATION", "Information request")],
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("text", models.TextField(max_length=2000, verbose_name="wording")),
                ("due_date", models.DateField(verbose_name="due")),
                ("before_binding", models.BooleanField(verbose_name="before binding")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="created")),
                ("cleared_at", models.DateTimeField(blank=True, null=True, verbose_name="cleared")),
                ("cleared_note", models.TextField(blank=True, max_length=10000, verbose_name="how it was met")),
                (
                    "cleared_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="cleared by",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conditions",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "condition",
                "verbose_name_plural": "conditions",
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="QueueEntry",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="queue_entry",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("TO_DECIDE", "To decide"),
                            ("AWAITING_INFORMATION", "Awaiting information"),
                            ("ESCALATED", "Escalated"),
                            ("TO_COUNTERSIGN", "To countersign"),
                            ("APPROVED", "Approved"),
                            ("REJECTED", "Rejected"),
                            ("BOUND", "Bound"),
                        ],
                        max_length=24,
                        verbose_name="status",
                    ),
                ),
                ("opened_at", models.DateTimeField(verbose_name="waiting since")),
                ("evaluated_at", models.DateTimeField(verbose_name="evaluated")),
                ("due_date", models.DateField(verbose_name="due")),
                ("inception", models.DateField(blank=True, null=True, verbose_name="inception")),
                (
                    "decision",
                    models.CharField(
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                        verbose_name="recommendation",
                    ),
                ),
                ("risk_score", models.PositiveSmallIntegerField(verbose_name="score")),
                ("worst_score", models.PositiveSmallIntegerField(verbose_name="worst-case score")),
                (
                    "amount",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="amount",
                    ),
                ),
                ("currency", underwriting.book.models.fields.CurrencyField(max_length=3, verbose_name="currency")),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="assigned to",
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="evaluations.evaluation",
                        verbose_name="evaluation",
                    ),
                ),
            ],
            options={
                "verbose_name": "case",
                "verbose_name_plural": "cases",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid7, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "reviewed_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="reviewed"),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("APPROVED", "Approved"),
                            ("APPROVED_WITH_CHANGES", "Approved with changes"),
                            ("REJECTED", "Rejected"),
                            ("MORE_INFORMATION_REQUIRED", "More information required"),
                            ("ESCALATED", "Escalated"),
                        ],
                        max_length=32,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "decision",
                    models.CharField(
                        choices=[("APPROVE", "Approve"), ("MANUAL_REVIEW", "Manual review"), ("REJECT", "Reject")],
                        max_length=16,
                        verbose_name="recommendation",
                    ),
                ),
                (
                    "relationship",
                    models.CharField(
                        choices=[
                            ("CONFIRMED", "Confirmed the recommendation"),
                            ("OVERRIDDEN", "Overrode the recommendation"),
                            ("RESOLVED_MANUAL_REVIEW", "Resolved the referral"),
                            ("CONTINUED_MANUAL_REVIEW", "Kept the case open"),
                        ],
                        max_length=32,
                        verbose_name="relation to the recommendation",
                    ),
                ),
                ("comment", models.TextField(max_length=10000, verbose_name="reason")),
                ("waited", models.DurationField(verbose_name="time to decision")),
                ("precedent_key", models.CharField(blank=True, max_length=64)),
                (
                    "terms_before",
                    common.jsonio.ExactJSONField(
                        blank=True, default=dict, encoder=common.jsonio.ExactEncoder, verbose_name="terms as quoted"
                    ),
                ),
                (
                    "terms",
                    common.jsonio.ExactJSONField(
                        blank=True, default=dict, encoder=common.jsonio.ExactEncoder, verbose_name="approved terms"
                    ),
                ),
                ("terms_sha256", models.CharField(blank=True, max_length=64)),
                ("valid_until", models.DateField(blank=True, null=True, verbose_name="valid until")),
                (
                    "amount",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="amount",
                    ),
                ),
                (
                    "authority_limit",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="authority limit",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
                (
                    "accepted_results",
                    common.jsonio.ExactJSONField(blank=True, default=dict, encoder=common.jsonio.ExactEncoder),
                ),
                (
                    "overridden_rules",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="rules overridden",
                    ),
                ),
                (
                    "countersign_reasons",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("REJECTED_BY_RULE", "A rule has rejected this policy period."),
                                ("REJECTED_BY_PERSON", "An underwriter has rejected this policy period."),
                                (
                                    "RESUBMITTED",
                                    "This insured or address has been rejected for this period under another policy number.",
                                ),
                                ("OWN_EDIT", "The signer's own edit cleared a rule that had hit."),
                                (
                                    "OWN_SCHEDULE",
                                    "The signer's own edit of the schedule brought the amount within their limit.",
                                ),
                                ("OWN_RATE", "The amounts were converted at an exchange rate that the signer set."),
                            ],
                            max_length=32,
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "conditions",
                    models.ManyToManyField(related_name="reviews", to="reviews.condition", verbose_name="conditions"),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="evaluations.evaluation",
                        verbose_name="evaluation",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "reconfirms",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.review",
                        verbose_name="reconfirms",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="reviewer",
                    ),
                ),
            ],
            options={
                "verbose_name": "review",
                "verbose_name_plural": "reviews",
            },
        ),
        migrations.CreateModel(
            name="Countersignature",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid7, editable=False, primary_key=True, serialize=False),
                ),
                ("signed_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="countersigned")),
                ("comment", models.TextField(max_length=10000, verbose_name="reason")),
                (
                    "authority_limit",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="authority limit",
                    ),
                ),
                ("currency", underwriting.book.models.fields.CurrencyField(max_length=3, verbose_name="currency")),
                (
                    "signer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="countersigned by",
                    ),
                ),
                (
                    "review",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="countersignature",
                        to="reviews.review",
                        verbose_name="review",
                    ),
                ),
            ],
            options={
                "verbose_name": "countersignature",
                "verbose_name_plural": "countersignatures",
            },
        ),
        migrations.AddField(
            model_name="binding",
            name="review",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="binding",
                to="reviews.review",
                verbose_name="approval",
            ),
        ),
        migrations.AddIndex(
            model_name="condition",
            index=models.Index(condition=models.Q(("cleared_at", None)), fields=["due_date"], name="open_conditions"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="condition",
            trigger=pgtrigger.compiler.Trigger(
                name="cleared_once",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF TG_OP = 'DELETE' OR OLD.cleared_at IS NOT NULL\n                       OR (NEW.policy_id, NEW.kind, NEW.text, NEW.before_binding)\n                       <> (OLD.policy_id, OLD.kind, OLD.text, OLD.before_binding)\n                    THEN RAISE EXCEPTION 'A condition can be handed over or cleared, but not reworded or deleted';\n                    END IF;\n                    RETURN NEW;\n                ",
                    hash="ee67085639e84450394f349a300003bc9e6b934e",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_cleared_once_3e7fd",
                    table="reviews_condition",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="condition",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="1ea3cd363762bb2f1615f1afff5e34b7ec23072b",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_cc84c",
                    table="reviews_condition",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="queueentry",
            index=models.Index(
                condition=models.Q(("state__in", ("TO_DECIDE", "AWAITING_INFORMATION", "ESCALATED", "TO_COUNTERSIGN"))),
                fields=["opened_at"],
                name="queue_by_age",
            ),
        ),
        migrations.AddIndex(
            model_name="queueentry",
            index=models.Index(
                condition=models.Q(("state__in", ("TO_DECIDE", "AWAITING_INFORMATION", "ESCALATED", "TO_COUNTERSIGN"))),
                fields=["inception"],
                name="queue_by_inception",
            ),
        ),
        migrations.AddIndex(
            model_name="queueentry",
            index=models.Index(
                condition=models.Q(("state__in", ("TO_DECIDE", "AWAITING_INFORMATION", "ESCALATED", "TO_COUNTERSIGN"))),
                fields=["worst_score"],
                name="queue_by_risk",
            ),
        ),
        migrations.AddIndex(
            model_name="queueentry",
            index=models.Index(
                condition=models.Q(("assignee__isnull", False)),
                fields=["assignee", "due_date"],
                name="queue_by_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("precedent_key", ""), _negated=True),
                fields=["precedent_key", "-reviewed_at"],
                name="review_precedents",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                condition=models.Q(("outcome__in", ("APPROVED", "APPROVED_WITH_CHANGES", "REJECTED"))),
                fields=("evaluation",),
                name="one_final_review",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="review",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="a79ec0f57486eae725648a198953401e021efa55",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_99d73",
                    table="reviews_review",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="review",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="d3fa58ea452fd1aa4c1a570adbd3d6ff84763b18",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_40c38",
                    table="reviews_review",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="review",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="1f6a806b114eb0934ce2c62182626318a52a3dc8",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_4ba80",
                    table="reviews_review",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="countersignature",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="828752fb1cb1f6e9e1fdf0998e561ef28e15bd62",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_755d0",
                    table="reviews_countersignature",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="countersignature",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="0db2ad6bdd1c1a39b803ea12c70b1761340e84e8",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_d7986",
                    table="reviews_countersignature",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="countersignature",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="6614352a33723bd503ad30a9710094f548e01e7b",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_ce92e",
                    table="reviews_countersignature",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="binding",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="4ba97e87c4de4ff0173a63d38a0ca02505966474",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_c07e3",
                    table="reviews_binding",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="binding",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="68298f915654de084794c2967668d17a2773280b",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_e9f01",
                    table="reviews_binding",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="binding",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="18ca583e6d71968c4ec3e7d713ac32251a70c800",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_9f467",
                    table="reviews_binding",
                    when="AFTER",
                ),
            ),
        ),
    ]
