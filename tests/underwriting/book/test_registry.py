"""Every column has a definition, and every interface has every defined field. A new field needs no test of its own."""

import csv
import io
import json
from datetime import date
from decimal import Decimal
from typing import get_type_hints

import pytest
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils import timezone

from common.jsonio import dumps
from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import gather_facts, set_rate
from tests.underwriting.book.test_admin import get_form_data
from underwriting import facts
from underwriting.book import actions, catalog, formatting
from underwriting.book.api.serializers import PolicyDocumentSerializer
from underwriting.book.documents.serialization import MASKED_VALUE, build_policy_document
from underwriting.book.models import Policy
from underwriting.book.models.fields import NumberField
from underwriting.book.registry import (
    FIELDS,
    GROUP_MODELS,
    PART_MODELS,
    FactMode,
    FieldDefinition,
    ImportMode,
    Kind,
    Sensitivity,
    Unit,
    list_stored_fields,
)
from underwriting.book.rows import ALL_SOURCES
from underwriting.evaluations.llm.anonymization import anonymize_values
from underwriting.facts.types import LocationFacts, PolicyFactGroups
from underwriting.intake.actions import import_file
from underwriting.intake.importers.loss_headings import LOSS_COLUMNS, LOSS_RUN
from underwriting.intake.importers.policy_headings import POLICIES, POLICY_COLUMNS
from underwriting.intake.importers.schedule_headings import LOCATION_COLUMNS, SCHEDULE

STORED_FIELDS = list_stored_fields(*GROUP_MODELS)
LIST_KEYS = {"location": "locations", "loss": "losses"}
PHONE_NUMBER = "415-555-0132"
# Editable columns that are not fields: the status is a key of the document itself, and `ratings` holds the perils.
NON_FIELD_COLUMNS = {("policy", "status"), ("disaster", "ratings")}
COLUMN_TYPES = {
    Kind.MONEY: NumberField,
    Kind.NUMBER: (NumberField, models.IntegerField),
    Kind.BOOLEAN: models.BooleanField,
    Kind.TEXT: (models.CharField, models.TextField),
    Kind.ENUM: models.CharField,
    Kind.DATE: models.DateField,
    Kind.LIST: ArrayField,
}
TABLES = {
    "locations": (SCHEDULE, LOCATION_COLUMNS),
    "losses": (LOSS_RUN, LOSS_COLUMNS),
    "book": (POLICIES, POLICY_COLUMNS),
}
# The importer's own code reads these, and a table needs them.
REQUIRED_CELLS = {"locations": {"TIV": 5000}, "losses": {"Date of loss": "2025-03-01", "Paid": 5000}, "book": {}}


def build_value(definition):
    """Return a valid value for `definition`. A text that is not public holds a phone number."""
    if definition.unit is Unit.CURRENCY_CODE:
        return "USD"
    if definition.kind is Kind.NUMBER:
        limits = {
            validator.code: validator.limit_value
            for validator in definition.column.validators
            if hasattr(validator, "code")
        }
        return min(1987 if definition.unit is Unit.YEAR else 3, limits["max_value"])
    is_public = definition.sensitivity in (Sensitivity.PUBLIC, Sensitivity.ZONE)
    text = (definition.key if is_public else f"{PHONE_NUMBER} {definition.key}")[
        : getattr(definition.column, "max_length", None)
    ]
    return {
        Kind.MONEY: 700,
        Kind.BOOLEAN: True,
        Kind.TEXT: text,
        Kind.ENUM: next(iter(definition.choices), None),
        Kind.DATE: date(2025, 3, 1),
        Kind.LIST: [text],
    }[definition.kind]


def build_document(currency="USD"):
    def build_group(group):
        values = {definition.key: build_value(definition) for definition in list_stored_fields(group)}
        return values | ({"currency": currency} if "currency" in values else {})

    return {part: build_group(part) for part in PART_MODELS} | {
        key: [build_group(group)] for group, key in LIST_KEYS.items()
    }


def get_group(document, group):
    return document[LIST_KEYS[group]][0] if group in LIST_KEYS else document[group]


def convert_to_json(value):
    return json.loads(dumps(value))


@pytest.fixture
def policy(operator):
    return actions.save_policy(actor=operator, document=build_document())


@pytest.mark.parametrize("group", GROUP_MODELS)
def test_every_column_has_a_definition(group):
    columns = {
        column.name
        for column in GROUP_MODELS[group]._meta.concrete_fields
        if column.editable
        and not (column.is_relation or column.primary_key or (group, column.name) in NON_FIELD_COLUMNS)
    }
    assert columns == {definition.name for definition in list_stored_fields(group)}


def test_every_column_matches_its_kind_and_can_be_unknown():
    for definition in STORED_FIELDS:
        column = definition.column
        assert isinstance(column, COLUMN_TYPES[definition.kind]), definition.path
        assert bool(column.choices) == (definition.kind is Kind.ENUM), definition.path
        if definition.path not in ("policy.policyNo", "policy.productCode"):
            # A default would give stored rows a value, and so change their hashes.
            assert column.blank, definition.path
            assert not column.has_default(), definition.path
            assert not column.has_db_default(), definition.path
            assert column.null != (definition.kind in (Kind.TEXT, Kind.ENUM)), definition.path
        if definition.kind is Kind.TEXT:
            assert column.max_length, definition.path


def test_a_path_without_a_column_or_a_label_is_rejected():
    with pytest.raises(ImproperlyConfigured, match=r"location\.yearBuild"):
        FieldDefinition("location.yearBuild", Kind.NUMBER)


def test_text_is_private_by_default():
    assert FieldDefinition("location.city", Kind.TEXT).sensitivity is Sensitivity.PRIVATE
    assert FieldDefinition("survey.openIssues", Kind.LIST).sensitivity is Sensitivity.PRIVATE
    assert FieldDefinition("location.storeys", Kind.NUMBER).sensitivity is Sensitivity.PUBLIC


def test_dependencies_name_sources_and_parts():
    for definition in FIELDS.values():
        assert set(definition.dependencies) <= ALL_SOURCES, definition.path
        assert set(definition.required_parts) <= PART_MODELS.keys(), definition.path


def test_every_typed_fact_is_defined():
    types = get_type_hints(PolicyFactGroups) | {"location": LocationFacts}
    paths = {f"{group}.{key}" for group, hint in types.items() for key in getattr(hint, "__annotations__", ())}
    assert paths - FIELDS.keys() == {"location.hazard"}


def test_rest_stores_and_returns_every_field(api, underwriter):
    document = convert_to_json(build_document())
    url = f"/api/v1/policies/{document['policy']['policyNo']}"
    assert api(underwriter).put(url, document, format="json").status_code == 200
    stored = api(underwriter).get(url).json()
    assert {key: stored[key] for key in document} == document


def test_the_openapi_serializer_has_every_field():
    fields = PolicyDocumentSerializer().fields
    for definition in STORED_FIELDS:
        nested = fields[LIST_KEYS.get(definition.group, definition.group)]
        assert {definition.name, definition.key} & getattr(nested, "child", nested).fields.keys(), definition.path


def test_every_field_has_a_label_for_the_edit_history():
    for definition in STORED_FIELDS:
        group = f"{LIST_KEYS[definition.group]}[1]" if definition.group in LIST_KEYS else definition.group
        label = formatting.get_field_label(f"{group}.{definition.key}")
        assert str(definition.column.verbose_name).lower() in label.lower()


@pytest.mark.parametrize("is_filled", [True, False])
def test_admin_forms_have_every_field_and_save_it_unchanged(web, operator, make_user, is_filled):
    minimal = {
        "policy": {"policyNo": "P-1", "productCode": "PROPERTY"},
        "locations": [{"number": "1"}],
        "losses": [{"paid": 1}],
    }
    policy = actions.save_policy(
        actor=operator, document=(build_document() if is_filled else minimal) | {"team": "north"}
    )
    client = web(make_user(teams=["north"]))
    before = build_policy_document(policy)
    for groups, instance in (
        (PART_MODELS, policy),
        (["location"], policy.locations.get()),
        (["loss"], policy.losses.get()),
    ):
        url = build_admin_url(instance)
        fieldsets = client.get(url).context["adminform"].fieldsets
        displayed = {name for _title, options in fieldsets for row in options["fields"] for name in row}
        expected = {
            f"{field.group}-{field.name}" if field.group in PART_MODELS.keys() - {"policy"} else field.name
            for field in list_stored_fields(*groups)
        }
        assert expected - displayed <= {"policy_no"}
        assert client.post(url, get_form_data(client, url)).status_code == 302
    assert build_policy_document(policy) | {"revision": 0} == before | {"revision": 0}


@pytest.mark.parametrize(("currency", "rate"), [("USD", 1), ("EUR", 2)])
def test_rules_read_every_copied_field_with_money_converted(operator, currency, rate):
    set_rate("EUR/USD", 2)
    document = build_document(currency)
    result = gather_facts(actions.save_policy(actor=operator, document=document))
    groups = {**result.facts, "location": facts.load_locations(result.schedule_sha256)[0]}
    for definition in list_stored_fields(*PART_MODELS, "location"):
        if definition.fact_mode is FactMode.COPIED:
            value = get_group(document, definition.group)[definition.key]
            expected = value * rate if definition.kind is Kind.MONEY else convert_to_json(value)
            assert groups[definition.group][definition.key] == expected, definition.path
            assert catalog.find_fact(definition.path) is definition
        elif definition.fact_mode is FactMode.NONE:
            assert definition.key not in groups[definition.group]
            assert definition.path not in catalog.FACTS | catalog.LOCATION_FACTS


def test_a_backtest_of_one_group_reads_all_of_its_dependencies(operator):
    set_rate("EUR/USD", 2)
    policy = actions.save_policy(actor=operator, document=build_document("EUR"))
    for group, expected in gather_facts(policy).facts.items():
        options = {"currency": "USD", "today": timezone.localdate(), "paths": [f"{group}.any"]}
        [(_policy_id, streamed, _load_locations)] = facts.stream_facts(Policy.objects.all(), **options)
        assert streamed == {group: expected}


@pytest.mark.parametrize("kind", TABLES)
def test_every_alias_maps_to_its_own_field(kind):
    schema, columns = TABLES[kind]
    for name, definition in columns.definitions.items():
        assert name in schema.labels
        for alias in filter(None, definition.aliases.split("|")):
            assert schema.classify(alias).field == name, f"{alias!r} of {definition.path} is taken"


@pytest.mark.parametrize("kind", TABLES)
def test_importers_read_every_field(operator, kind):
    columns = TABLES[kind][1]
    cells = dict(REQUIRED_CELLS[kind])
    for name, definition in columns.cell_fields.items():
        value = build_value(definition)
        cells[name] = ";".join(value) if isinstance(value, list) else value
    file = io.StringIO()
    csv.writer(file).writerows([cells, cells.values()])
    identity = {"policy": {"policyNo": "P-1", "productCode": "PROPERTY"}}
    policy = None if kind == "book" else actions.save_policy(actor=operator, document=identity)
    import_file(actor=operator, kind=kind, name="file.csv", data=file.getvalue().encode(), policy=policy)
    document = build_policy_document(Policy.objects.get())
    for definition in columns.cell_fields.values():
        assert get_group(document, definition.group).get(definition.key) == build_value(definition), definition.path
    if kind == "locations":
        assert gather_facts(policy).facts["locations"]["totalValue"] == Decimal(5000)


def test_every_field_that_is_not_excluded_belongs_to_an_importer():
    imported = [definition for _schema, columns in TABLES.values() for definition in columns.definitions.values()]
    assert set(imported) == {field for field in STORED_FIELDS if field.import_mode is not ImportMode.NONE}


def test_an_auditor_sees_each_field_as_its_sensitivity_allows(api, web, auditor, policy):
    document = api(auditor).get(f"/api/v1/policies/{policy.policy_no}").json()
    for definition in STORED_FIELDS:
        value = get_group(document, definition.group)[definition.key]
        if definition.sensitivity is Sensitivity.PUBLIC:
            assert value == convert_to_json(build_value(definition)), definition.path
        elif definition.sensitivity is Sensitivity.PRIVATE:
            assert value in (MASKED_VALUE, [MASKED_VALUE], None), definition.path
    assert PHONE_NUMBER not in json.dumps(document)
    for instance in (policy, policy.locations.get(), policy.losses.get()):
        page = web(auditor).get(build_admin_url(instance)).text
        assert PHONE_NUMBER not in page
        for definition in STORED_FIELDS:
            if definition.sensitivity is Sensitivity.PRIVATE:
                assert f"[phone] {definition.key}" not in page


def test_a_model_receives_each_fact_as_its_sensitivity_allows(policy):
    groups = gather_facts(policy).facts
    sent = anonymize_values({"facts": groups}, groups["policy"])["facts"]
    for group, values in groups.items():
        for key in values:
            sensitivity = FIELDS[f"{group}.{key}"].sensitivity
            is_withheld = sensitivity in (Sensitivity.PRIVATE, Sensitivity.IDENTIFYING, Sensitivity.CROSS_TEAM)
            if sensitivity is not Sensitivity.ZONE:
                assert (key not in sent[group]) == is_withheld, f"{group}.{key}"
