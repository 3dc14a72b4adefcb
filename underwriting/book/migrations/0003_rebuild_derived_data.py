"""Recompute the stored data that is derived from policies and hazard tables. No fingerprint depends on it."""

import json
from itertools import batched
from typing import Any

from django.db import migrations
from django.db.models import F, Q
from django.db.models.functions import Coalesce

from underwriting.book.bulk import encode_json_text
from underwriting.book.summaries import ZERO, summarize_losses
from underwriting.geo.normalization import build_name_key

# `rebuild_placeholders` replaces these rows once every migration has run.
INSERT_PLACEHOLDERS = """
    INSERT INTO book_boundvalue (policy_id, zone, zone_name, currency, value, start_date, end_date, counted)
    SELECT id, '*', '', '', NULL, '0001-01-01', '9999-12-31', true FROM book_policy WHERE status = 'BOUND'"""
UPDATE_NAME_KEYS = """
    UPDATE book_hazardrating SET name_key = new.name_key
    FROM unnest(%s::bigint[], %s::text[]) new(id, name_key) WHERE book_hazardrating.id = new.id"""


def fill_name_keys(apps: Any, schema_editor: Any) -> None:
    ratings = apps.get_model("book", "HazardRating").objects.exclude(kind="COUNTY")
    for batch in batched(ratings.values_list("pk", "kind", "code", "name", "country").iterator(), 10_000, strict=False):
        schema_editor.execute(
            UPDATE_NAME_KEYS, [[row[0] for row in batch], [build_name_key(*row[1:]) for row in batch]]
        )


def summarise_inconsistent_losses(apps: Any, schema_editor: Any) -> None:
    losses = apps.get_model("book", "Loss").objects
    is_negative = Q(paid__lt=0) | Q(reserve__lt=0) | Q(incurred__lt=0)
    is_understated = Q(incurred__lt=Coalesce(F("paid"), ZERO) + Coalesce(F("reserve"), ZERO))
    policy_ids = losses.filter(is_negative | is_understated).values("policy")
    for loss_run in apps.get_model("book", "LossRun").objects.filter(policy__in=policy_ids).iterator():
        days = summarize_losses(losses.filter(policy=loss_run.pk).order_by("pk").values())
        loss_run.summary["days"] = json.loads(encode_json_text(days))
        loss_run.save(update_fields=["summary"])


class Migration(migrations.Migration):
    dependencies = [("book", "0002_accumulation_and_policy_numbers")]

    operations = [
        migrations.RunSQL(INSERT_PLACEHOLDERS, migrations.RunSQL.noop),
        migrations.RunPython(fill_name_keys, migrations.RunPython.noop),
        migrations.RunPython(summarise_inconsistent_losses, migrations.RunPython.noop),
    ]
