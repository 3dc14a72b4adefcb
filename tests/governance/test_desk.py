import pytest
from django.core.exceptions import ImproperlyConfigured

from common.errors import Forbidden
from config.initial_data import load_initial_data
from governance import desk
from tests.underwriting.rules.helpers import build_rule, build_ruleset
from underwriting.rules.actions import draft_ruleset, publish_ruleset


def test_a_one_person_desk_can_publish_its_own_drafts(settings, curator):
    draft = draft_ruleset(actor=curator, definition=build_ruleset(build_rule("quotation.premium < 100")))
    with pytest.raises(Forbidden, match="someone else"):
        publish_ruleset(actor=curator, ruleset=draft)
    settings.DESK_FOUR_EYES = False
    assert publish_ruleset(actor=curator, ruleset=draft).status == "PUBLISHED"


def test_a_host_with_another_secret_key_is_refused_unless_the_key_is_being_changed(settings, operator):
    old_key = settings.SECRET_KEY
    settings.EMBEDDED_DATABASE, settings.SECRET_KEY = False, "another key"
    with pytest.raises(ImproperlyConfigured, match="same SECRET_KEY"):
        desk.initialize_desk(load_initial_data)
    settings.SECRET_KEY_FALLBACKS = [old_key]
    desk.initialize_desk(load_initial_data)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = old_key, []
    with pytest.raises(ImproperlyConfigured):
        desk.initialize_desk(load_initial_data)


def test_the_currency_is_fixed_at_first_set_up(settings, operator):
    settings.DESK_CURRENCY = "EUR"
    desk.initialize_desk(load_initial_data)
    desk.get_currency.cache_clear()
    assert desk.get_currency() == "USD"
