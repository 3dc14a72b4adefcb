from decimal import Decimal

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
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
        ("governance", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("policy_no", models.CharField(max_length=64, unique=True, verbose_name="policy number")),
                ("product_code", models.CharField(max_length=64, verbose_name="product")),
                ("insured_name", models.CharField(blank=True, max_length=500, verbose_name="insured")),
                ("occupancy", models.CharField(blank=True, max_length=500, verbose_name="occupancy")),
                ("address", models.CharField(blank=True, max_length=1000, verbose_name="address")),
                ("start_date", models.DateField(blank=True, null=True, verbose_name="start date")),
                ("end_date", models.DateField(blank=True, null=True, verbose_name="end date")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("OPEN", "Open"),
                            ("BOUND", "Bound"),
                            ("DECLINED", "Declined"),
                            ("NOT_TAKEN_UP", "Not taken up"),
                            ("CANCELLED", "Cancelled"),
                        ],
                        default="OPEN",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("revision", models.PositiveIntegerField(db_default=1, editable=False, verbose_name="revision")),
                ("insured_key", models.TextField(editable=False)),
                ("address_key", models.TextField(editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name="created"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        editable=False,
                        verbose_name="last changed",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="created by",
                    ),
                ),
                (
                    "renewal_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="renewals",
                        to="book.policy",
                        verbose_name="renewal of",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="policies",
                        to="governance.team",
                        verbose_name="team",
                    ),
                ),
            ],
            options={
                "verbose_name": "policy",
                "verbose_name_plural": "policies",
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="ExchangeRate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "from_currency",
                    underwriting.book.models.fields.CurrencyField(max_length=3, verbose_name="from currency"),
                ),
                (
                    "to_currency",
                    underwriting.book.models.fields.CurrencyField(max_length=3, verbose_name="to currency"),
                ),
                (
                    "rate",
                    underwriting.book.models.fields.NumberField(
                        blank=False,
                        decimal_places=15,
                        help_text="What one unit of the first currency is worth in the second.",
                        max_digits=30,
                        null=False,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("1E-9")),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="exchange rate",
                    ),
                ),
                ("rate_date", models.DateField(verbose_name="date of the rate")),
                ("saved_by", models.CharField(editable=False, max_length=150, verbose_name="saved by")),
            ],
            options={
                "verbose_name": "exchange rate",
                "verbose_name_plural": "exchange rates",
                "constraints": [
                    models.UniqueConstraint(fields=("from_currency", "to_currency", "rate_date"), name="one_rate")
                ],
            },
        ),
        migrations.CreateModel(
            name="Hazard",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="disaster",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                ("risk_zone", models.CharField(blank=True, max_length=200, verbose_name="risk zone")),
                ("data_date", models.DateField(blank=True, null=True, verbose_name="date of the hazard data")),
                ("ratings", models.JSONField(blank=True, default=dict, verbose_name="ratings")),
            ],
            options={
                "verbose_name": "hazard",
            },
        ),
        migrations.CreateModel(
            name="History",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="history",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "claim_count_three_years",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(10000000)],
                        verbose_name="claims in three years",
                    ),
                ),
                (
                    "paid_loss_three_years",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="paid in three years",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(
                        blank=True,
                        help_text="Only if it is not the quotation's.",
                        max_length=3,
                        verbose_name="currency",
                    ),
                ),
                (
                    "prior_decisions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=2000),
                        blank=True,
                        null=True,
                        size=None,
                        verbose_name="prior decisions",
                    ),
                ),
            ],
            options={
                "verbose_name": "typed history",
            },
        ),
        migrations.CreateModel(
            name="LossRun",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="loss_run",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                ("summary", models.JSONField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Quotation",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="quotation",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "sum_insured",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="sum insured",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
                (
                    "rate",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=12,
                        help_text="A fraction, such as 0.0012.",
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="rate",
                    ),
                ),
                (
                    "premium",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="premium",
                    ),
                ),
                (
                    "deductible",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="deductible",
                    ),
                ),
            ],
            options={
                "verbose_name": "quotation",
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="schedule",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                ("summary", models.JSONField()),
                ("places", models.JSONField()),
                (
                    "stated_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="value stated by the broker",
                    ),
                ),
                (
                    "stated_currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "policy",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="survey",
                        serialize=False,
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "fire_protection_status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("GOOD", "Good"),
                            ("ADEQUATE", "Adequate"),
                            ("POOR", "Poor"),
                            ("CRITICAL_DEFECT", "Critical defect"),
                            ("MISSING", "Missing"),
                        ],
                        max_length=16,
                        verbose_name="fire protection",
                    ),
                ),
                (
                    "drainage_remediation_completed",
                    models.BooleanField(blank=True, null=True, verbose_name="drainage remediation completed"),
                ),
                (
                    "open_issues",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=5000),
                        blank=True,
                        null=True,
                        size=None,
                        verbose_name="open issues",
                    ),
                ),
                ("conclusion", models.TextField(blank=True, max_length=50000, verbose_name="conclusion")),
                ("survey_date", models.DateField(blank=True, null=True, verbose_name="survey date")),
            ],
            options={
                "verbose_name": "survey",
            },
        ),
        migrations.CreateModel(
            name="Gap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("LOCATIONS", "Schedule"), ("LOSSES", "Loss run")],
                        max_length=16,
                        verbose_name="found in",
                    ),
                ),
                ("message", models.TextField(verbose_name="gap")),
                ("cell", models.TextField(blank=True, verbose_name="cell")),
                (
                    "stated_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="stated value",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
                ("stated_count", models.PositiveBigIntegerField(blank=True, null=True, verbose_name="stated count")),
                (
                    "state",
                    models.CharField(
                        choices=[("OPEN", "Open"), ("FILLED", "Filled"), ("ACCEPTED", "Accepted")],
                        default="OPEN",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("accepted_at", models.DateTimeField(blank=True, null=True, verbose_name="accepted at")),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                (
                    "accepted_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="accepted by",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gaps",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "import gap",
                "verbose_name_plural": "import gaps",
            },
        ),
        migrations.CreateModel(
            name="FactChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.PositiveIntegerField(verbose_name="revision")),
                ("path", models.TextField(verbose_name="fact")),
                (
                    "before",
                    common.jsonio.ExactJSONField(
                        blank=True, encoder=common.jsonio.ExactEncoder, null=True, verbose_name="before"
                    ),
                ),
                (
                    "after",
                    common.jsonio.ExactJSONField(
                        blank=True, encoder=common.jsonio.ExactEncoder, null=True, verbose_name="after"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), verbose_name="changed at"
                    ),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="changed by",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="changes",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "change of fact",
                "verbose_name_plural": "changes of fact",
            },
        ),
        migrations.CreateModel(
            name="BoundValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("zone", models.TextField()),
                ("zone_name", models.TextField()),
                ("currency", underwriting.book.models.fields.CurrencyField(max_length=3)),
                (
                    "value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                    ),
                ),
                ("start_date", models.DateField()),
                ("end_date", models.DateField()),
                ("counted", models.BooleanField()),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="bound_values", to="book.policy"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("SURVEY_REPORT", "Survey report"),
                            ("CORRESPONDENCE", "Correspondence"),
                            ("OTHER", "Other"),
                        ],
                        default="OTHER",
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("file_name", models.CharField(max_length=255, verbose_name="file name")),
                ("dated", models.DateField(verbose_name="date of the paper")),
                ("size", models.PositiveIntegerField(verbose_name="size in bytes")),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("content", models.BinaryField()),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name="added at"),
                ),
                (
                    "added_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="added by",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attachments",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "attachment",
                "verbose_name_plural": "attachments",
            },
        ),
        migrations.CreateModel(
            name="HazardRating",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("ZONE", "Zone"), ("COUNTY", "County"), ("POSTCODE", "Postcode")],
                        max_length=16,
                        verbose_name="kind of area",
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        blank=True, help_text="A county may have a name alone.", max_length=200, verbose_name="code"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("state", models.CharField(blank=True, max_length=200, verbose_name="state or province")),
                ("state_name", models.CharField(blank=True, max_length=200, verbose_name="full name of the state")),
                ("country", models.CharField(blank=True, max_length=200, verbose_name="country")),
                ("peril", models.CharField(max_length=40, verbose_name="peril")),
                (
                    "rating",
                    models.CharField(
                        choices=[
                            ("LOW", "Low"),
                            ("MEDIUM", "Medium"),
                            ("HIGH", "High"),
                            ("RED", "Red"),
                            ("EXTREME", "Extreme"),
                            ("UNKNOWN", "Unknown"),
                        ],
                        max_length=8,
                        verbose_name="rating",
                    ),
                ),
                ("data_date", models.DateField(verbose_name="date of the hazard data")),
                ("key", models.TextField(editable=False)),
                ("name_key", models.TextField(editable=False)),
            ],
            options={
                "verbose_name": "hazard rating",
                "verbose_name_plural": "hazard ratings",
                "indexes": [models.Index(fields=["name_key"], name="rating_by_name")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("key", "kind", "country", "state", "peril", "data_date"), name="one_rating"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ImportBatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("locations", "Schedule"),
                            ("losses", "Loss run"),
                            ("book", "Book of policies"),
                            ("hazards", "Hazard table"),
                            ("rates", "Exchange rates"),
                        ],
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("file_name", models.CharField(max_length=255, verbose_name="file name")),
                ("size", models.PositiveIntegerField(verbose_name="size in bytes")),
                ("sha256", models.CharField(db_index=True, max_length=64, verbose_name="SHA-256")),
                ("packed", models.BinaryField()),
                ("choices", common.jsonio.ExactJSONField(default=dict, encoder=common.jsonio.ExactEncoder)),
                ("result", common.jsonio.ExactJSONField(default=dict, encoder=common.jsonio.ExactEncoder)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="added at")),
                ("imported_at", models.DateTimeField(blank=True, null=True, verbose_name="imported at")),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="added by",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="imports",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "import",
                "verbose_name_plural": "imports",
            },
        ),
        migrations.CreateModel(
            name="ImportLayout",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("locations", "Schedule"),
                            ("losses", "Loss run"),
                            ("book", "Book of policies"),
                            ("hazards", "Hazard table"),
                            ("rates", "Exchange rates"),
                        ],
                        max_length=16,
                    ),
                ),
                ("layout", models.CharField(max_length=64)),
                ("columns", models.JSONField()),
                (
                    "team",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.team"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Location",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.CharField(blank=True, max_length=200, verbose_name="location number")),
                ("building_number", models.CharField(blank=True, max_length=200, verbose_name="building number")),
                ("name", models.CharField(blank=True, max_length=1000, verbose_name="name")),
                ("address", models.CharField(blank=True, max_length=1000, verbose_name="address")),
                ("city", models.CharField(blank=True, max_length=200, verbose_name="city")),
                ("county", models.CharField(blank=True, max_length=200, verbose_name="county")),
                ("state", models.CharField(blank=True, max_length=200, verbose_name="state or province")),
                ("postcode", models.CharField(blank=True, max_length=200, verbose_name="postcode")),
                ("country", models.CharField(blank=True, max_length=200, verbose_name="country")),
                ("zone", models.CharField(blank=True, max_length=200, verbose_name="zone")),
                (
                    "latitude",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=9,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-90),
                            django.core.validators.MaxValueValidator(90),
                        ],
                        verbose_name="latitude",
                    ),
                ),
                (
                    "longitude",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=9,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-180),
                            django.core.validators.MaxValueValidator(180),
                        ],
                        verbose_name="longitude",
                    ),
                ),
                ("construction", models.CharField(blank=True, max_length=1000, verbose_name="construction")),
                ("occupancy", models.CharField(blank=True, max_length=1000, verbose_name="occupancy")),
                ("protection", models.CharField(blank=True, max_length=1000, verbose_name="protection")),
                ("sprinklered", models.BooleanField(blank=True, null=True, verbose_name="sprinklered")),
                (
                    "year_built",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2200),
                        ],
                        verbose_name="year built",
                    ),
                ),
                (
                    "storeys",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(1000)],
                        verbose_name="storeys",
                    ),
                ),
                (
                    "area",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="floor area",
                    ),
                ),
                (
                    "area_unit",
                    models.CharField(
                        blank=True,
                        choices=[("SQFT", "square feet"), ("SQM", "square metres")],
                        max_length=4,
                        verbose_name="unit of area",
                    ),
                ),
                (
                    "building_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="building value",
                    ),
                ),
                (
                    "contents_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="contents value",
                    ),
                ),
                (
                    "business_interruption_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="business interruption value",
                    ),
                ),
                (
                    "other_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="other value",
                    ),
                ),
                (
                    "total_value",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        help_text="The greater of this and the sum of the values counts.",
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="stated total",
                    ),
                ),
                (
                    "value_incomplete",
                    models.BooleanField(
                        blank=True,
                        help_text="The location's value is then unknown.",
                        null=True,
                        verbose_name="a value is still to come",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
                ("notes", models.TextField(blank=True, max_length=50000, verbose_name="notes")),
                ("source", models.CharField(blank=True, max_length=500, verbose_name="source")),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="locations",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "location",
                "verbose_name_plural": "locations",
            },
        ),
        migrations.CreateModel(
            name="Loss",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("claim_number", models.CharField(blank=True, max_length=200, verbose_name="claim number")),
                ("loss_date", models.DateField(blank=True, null=True, verbose_name="date of loss")),
                ("cause", models.CharField(blank=True, max_length=1000, verbose_name="cause")),
                ("description", models.TextField(blank=True, max_length=50000, verbose_name="description")),
                (
                    "status",
                    models.CharField(
                        blank=True,
                        choices=[("OPEN", "Open"), ("CLOSED", "Closed")],
                        max_length=8,
                        verbose_name="status",
                    ),
                ),
                ("location", models.CharField(blank=True, max_length=1000, verbose_name="location")),
                (
                    "paid",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("-1000000000000000")),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="paid",
                    ),
                ),
                (
                    "reserve",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("-1000000000000000")),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="reserve",
                    ),
                ),
                (
                    "incurred",
                    underwriting.book.models.fields.NumberField(
                        blank=True,
                        decimal_places=6,
                        help_text="Leave blank for paid plus reserve.",
                        max_digits=30,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("-1000000000000000")),
                            django.core.validators.MaxValueValidator(Decimal("1000000000000000")),
                        ],
                        verbose_name="incurred",
                    ),
                ),
                (
                    "currency",
                    underwriting.book.models.fields.CurrencyField(blank=True, max_length=3, verbose_name="currency"),
                ),
                ("source", models.CharField(blank=True, max_length=500, verbose_name="source")),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="losses",
                        to="book.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "loss",
                "verbose_name_plural": "losses",
            },
        ),
        migrations.CreateModel(
            name="PostcodeZone",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("postcode", models.CharField(max_length=200, verbose_name="postcode")),
                ("zone", models.CharField(max_length=200, verbose_name="zone")),
                ("country", models.CharField(blank=True, max_length=200, verbose_name="country")),
                ("key", models.TextField(editable=False)),
            ],
            options={
                "verbose_name": "postcode zone",
                "verbose_name_plural": "postcode zones",
                "constraints": [models.UniqueConstraint(fields=("key", "country", "zone"), name="one_postcode_zone")],
            },
        ),
        migrations.CreateModel(
            name="ScheduledAddress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scheduled_addresses",
                        to="book.policy",
                    ),
                ),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="snapshot",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="eb81138b2a64f81942a9d36a20b37947559c128e",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_c3a00",
                    table="book_snapshot",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="snapshot",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="60385559af4e2f4cbcb4f26ca1efdcefa9b56ed3",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_0d7f1",
                    table="book_snapshot",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="quotation",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_insert",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="02af107fea027a04d790a484a7d600c0034a2f74",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_frozen_insert_d84aa",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_quotation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="quotation",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="72984ca525d4e5d5298ebaa998a33e233c15d82a",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_update_58681",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_quotation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="quotation",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_move",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="e24830cc5a2280aa8110bab1a5ff03b241d36df6",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_move_f02e2",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_quotation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="quotation",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="1a9bca6e0f58c4b4939f5f27ad16408c461ac58f",
                    level="STATEMENT",
                    operation="DELETE",
                    pgid="pgtrigger_frozen_delete_577ec",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_quotation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="schedule",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_insert",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="d1df108a0c38dfeadd7e60cf6ab11e64d1ee544b",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_frozen_insert_ec3e3",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_schedule",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="schedule",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="cebfc0ffed13feeb21c0824f6e61e6887e7f070a",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_update_f9f35",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_schedule",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="schedule",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_move",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="b933bb68f999a1b9c8813396da7feb637b642ed6",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_move_fcd62",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_schedule",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="schedule",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="0a8b80e030f49a72d48154ffe186d7818d44be81",
                    level="STATEMENT",
                    operation="DELETE",
                    pgid="pgtrigger_frozen_delete_3e8f6",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_schedule",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="policy",
            index=models.Index(fields=["insured_key"], name="policy_by_insured"),
        ),
        migrations.AddIndex(
            model_name="policy",
            index=models.Index(fields=["address_key"], name="policy_by_address"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="policy",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.\"status\" IN ('BOUND', 'CANCELLED'))",
                    func="\n                    IF TG_OP = 'DELETE' OR NEW.status NOT IN (OLD.status, 'CANCELLED')\n                       OR to_jsonb(NEW) - '{revision,status,team_id,updated_at}'::text[]\n                       <> to_jsonb(OLD) - '{revision,status,team_id,updated_at}'::text[]\n                    THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                    RETURN NEW;\n                ",
                    hash="53b6634e3b216262bf48b3b1453bb1fee3f3faaa",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_frozen_77284",
                    table="book_policy",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="factchange",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="dc53070cd042b58e7544b9e4da459b772210885c",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_3c76f",
                    table="book_factchange",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="factchange",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="15ae51012412ec0e0a27e771d0f27232a4e1aef5",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_80d9d",
                    table="book_factchange",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="factchange",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="1af5e495db910bd0aec92aa4d2ccdd3823ed6888",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_99df6",
                    table="book_factchange",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="boundvalue",
            index=models.Index(
                fields=["zone", "end_date"],
                include=("start_date", "currency", "value", "counted"),
                name="bound_by_zone",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attachment",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="6487839109f1f64897034cc88779d845553a5803",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_8aab3",
                    table="book_attachment",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attachment",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="1f344936f424b7acbb881437a6a4a35187bb1efe",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_a93c7",
                    table="book_attachment",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attachment",
            trigger=pgtrigger.compiler.Trigger(
                name="await_seal",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(\n        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));\n    RETURN NULL;\n",
                    hash="7fbe76897c9abcd842b30b67d0744108a1f8ce17",
                    operation="INSERT",
                    pgid="pgtrigger_await_seal_3c49d",
                    table="book_attachment",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="importbatch",
            trigger=pgtrigger.compiler.Trigger(
                name="kept_once_imported",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."imported_at" IS NOT NULL)',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="12e37b1a4998e134464ce3dc9f3e9ead01613f8b",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_kept_once_imported_ec99a",
                    table="book_importbatch",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="importbatch",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
                    hash="5c299cc6e69b944e908df259a8349dcd556a023d",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_27be2",
                    table="book_importbatch",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="importlayout",
            constraint=models.UniqueConstraint(
                fields=("kind", "team", "layout"), name="one_layout", nulls_distinct=False
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="location",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_insert",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="1533c09f119b0b24fa4e08f4b82580e8ec9b3491",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_frozen_insert_2960d",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_location",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="location",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_update",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="9b7b4cf2d7ea455b5c7ae03a8e85fd833e586a3e",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_update_597b9",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_location",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="location",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_move",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="dda2ca2bba85eb3ec3736967eec15b41f6be22f0",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_move_8b541",
                    referencing="REFERENCING NEW TABLE AS touched ",
                    table="book_location",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="location",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen_delete",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                IF EXISTS (\n                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t\n                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN ('BOUND', 'CANCELLED')\n                ) THEN RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation'; END IF;\n                RETURN NULL;\n            ",
                    hash="1ad3bd91aeca217195795f139d7e04e9eb3625a1",
                    level="STATEMENT",
                    operation="DELETE",
                    pgid="pgtrigger_frozen_delete_11010",
                    referencing="REFERENCING OLD TABLE AS touched ",
                    table="book_location",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="scheduledaddress",
            index=models.Index(fields=["key"], name="scheduled_address"),
        ),
    ]
