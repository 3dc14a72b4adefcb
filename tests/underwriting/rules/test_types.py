import msgspec
import pytest

from underwriting.rules import starters
from underwriting.rules.definition import RULE_FIELDS, RULE_SET_FIELDS
from underwriting.rules.types import Definition, RuleDefinition


@pytest.mark.parametrize(("typed_dict", "field_names"), [(Definition, RULE_SET_FIELDS), (RuleDefinition, RULE_FIELDS)])
def test_types_have_the_fields_of_the_serializers(typed_dict, field_names):
    assert typed_dict.__required_keys__ | typed_dict.__optional_keys__ == set(field_names)


@pytest.mark.parametrize("product_code", starters.PRODUCTS)
def test_a_validated_rule_set_conforms_to_its_type(db, product_code):
    definition = starters.load_definition(product_code)
    assert msgspec.convert(definition, Definition) == definition
