import uuid

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import common.jsonio
import knowledge.models.index


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="GoldenQuestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("query", models.CharField(max_length=2000, verbose_name="question")),
                (
                    "expected_document_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=128),
                        help_text="Document ids, separated by commas.",
                        size=None,
                        verbose_name="expected documents",
                    ),
                ),
                (
                    "product_code",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty to ask it of every product's documents.",
                        max_length=64,
                        verbose_name="product",
                    ),
                ),
                (
                    "document_type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("PRODUCT_CLAUSE", "Product clause"),
                            ("UNDERWRITING_RULE", "Underwriting rule"),
                            ("RISK_GUIDE", "Risk guide"),
                            ("HISTORICAL_CASE", "Historical case"),
                        ],
                        max_length=20,
                        verbose_name="document type",
                    ),
                ),
            ],
            options={
                "verbose_name": "golden question",
                "verbose_name_plural": "golden questions",
                "ordering": ["product_code", "id"],
            },
        ),
        migrations.CreateModel(
            name="Original",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "index_id", "term", "block", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("index_id", models.BigIntegerField()),
                ("term", models.TextField(db_collation="C")),
                ("block", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="DocumentVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                (
                    "key",
                    models.CharField(
                        max_length=128,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A(?!\\.+\\Z)[^/\\\\\\x00-\\x1f]{1,128}\\Z",
                                "A document id has 1 to 128 characters, and no slash or line break.",
                            )
                        ],
                        verbose_name="document id",
                    ),
                ),
                ("title", models.CharField(max_length=500, verbose_name="title")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("PRODUCT_CLAUSE", "Product clause"),
                            ("UNDERWRITING_RULE", "Underwriting rule"),
                            ("RISK_GUIDE", "Risk guide"),
                            ("HISTORICAL_CASE", "Historical case"),
                        ],
                        max_length=20,
                        verbose_name="type",
                    ),
                ),
                (
                    "product_code",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty if the document applies to every product.",
                        max_length=64,
                        verbose_name="product",
                    ),
                ),
                ("content", models.TextField(verbose_name="text")),
                (
                    "metadata",
                    common.jsonio.ExactJSONField(
                        blank=True, default=dict, encoder=common.jsonio.ExactEncoder, verbose_name="metadata"
                    ),
                ),
                ("sha256", models.CharField(editable=False, max_length=64)),
                ("chunk_count", models.PositiveIntegerField(editable=False, verbose_name="passages")),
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
                (
                    "team",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave it empty if every team may read and cite the document.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="governance.team",
                        verbose_name="team",
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="knowledge.original",
                    ),
                ),
            ],
            options={
                "verbose_name": "document",
                "verbose_name_plural": "documents",
                "ordering": ["key", "-version"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.PositiveIntegerField()),
                ("content", models.TextField()),
                ("headings", models.TextField(blank=True)),
                ("section", models.TextField(blank=True)),
                (
                    "clauses",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("page", models.PositiveIntegerField(null=True)),
                (
                    "document",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="knowledge.documentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "index_id", "slot", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("index_id", models.BigIntegerField()),
                ("slot", models.PositiveIntegerField()),
                ("shelf", models.TextField(db_collation="C")),
                ("length", models.PositiveIntegerField()),
                ("digest", models.UUIDField(db_index=True)),
                ("embedding", knowledge.models.index.HalfVectorField()),
                (
                    "chunk",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="entries", to="knowledge.chunk"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Index",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.TextField()),
                ("base_url", models.TextField(blank=True)),
                ("query_prefix", models.TextField(blank=True)),
                ("passage_prefix", models.TextField(blank=True)),
                ("dimensions", models.PositiveIntegerField()),
                ("spread", models.FloatField()),
                ("relevant_from", models.FloatField()),
                ("probe", django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), size=None)),
                ("generation", models.UUIDField(default=uuid.uuid4)),
                ("next_slot", models.PositiveIntegerField(default=0)),
                ("active", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("active", True)), fields=("active",), name="knowledge_one_active_index"
                    )
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="original",
            trigger=pgtrigger.compiler.Trigger(
                name="unchangeable",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="df47453e1971302fdc1cb1c2068c96ae28a9ca3f",
                    operation="UPDATE",
                    pgid="pgtrigger_unchangeable_b62ce",
                    table="knowledge_original",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="original",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="542aacb9474b50f4e4758e4041255c5f71d1629f",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_bd84e",
                    table="knowledge_original",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.UniqueConstraint(fields=("document", "index"), name="knowledge_chunk_place"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="chunk",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_with_document",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF EXISTS (SELECT FROM knowledge_documentversion WHERE status <> 'DRAFT'\n               AND (id = OLD.document_id OR id = NEW.document_id AND NEW.index >= chunk_count)) THEN\n        RAISE EXCEPTION 'A published passage cannot be changed or deleted';\n    END IF;\n    RETURN COALESCE(NEW, OLD);\n",
                    hash="7374ad0da9c02613c0e5947a37754aa339e3b692",
                    operation="INSERT OR UPDATE OR DELETE",
                    pgid="pgtrigger_frozen_with_document_b1541",
                    table="knowledge_chunk",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="chunk",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="f406f8f9169197f2c86cb3ed2c75be4f6a550af2",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_5f4d6",
                    table="knowledge_chunk",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="documentversion",
            constraint=models.UniqueConstraint(fields=("key", "version"), name="knowledge_documentversion_version"),
        ),
        migrations.AddConstraint(
            model_name="documentversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "RETIRED"), _negated=True),
                fields=("key", "status"),
                name="knowledge_documentversion_one_draft_one_published",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="documentversion",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_once_published",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF OLD.status = 'DRAFT' THEN\n        RETURN COALESCE(NEW, OLD);\n    END IF;\n    IF TG_OP = 'UPDATE' AND OLD.status = 'PUBLISHED' AND NEW.status = 'RETIRED'\n        AND to_jsonb(NEW) - 'status' - 'retired_at' = to_jsonb(OLD) - 'status' - 'retired_at' THEN\n        RETURN NEW;\n    END IF;\n    RAISE EXCEPTION 'A published version cannot be changed or deleted';\n",
                    hash="2170fac70065fbe4d60e52362330a5e532fd08bb",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_frozen_once_published_62ace",
                    table="knowledge_documentversion",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="documentversion",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="6c9f9b6604730c9aa4b20335afa6c11094facf0a",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_c42dd",
                    table="knowledge_documentversion",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="documentversion",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.status = 'DRAFT' AND NEW.status <> 'DRAFT')",
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="c6d167c75fe224e35d3f8718ed24c2585142d5b1",
                    operation="UPDATE",
                    pgid="pgtrigger_await_seal_f21ba",
                    table="knowledge_documentversion",
                    when="AFTER",
                ),
            ),
        ),
    ]
