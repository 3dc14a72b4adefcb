"""What `config` and `workbench` compose from the layers below them."""

import pytest
from django.contrib import admin
from django.db import connection
from django.urls import reverse

from config.initial_data import load_initial_data
from governance import desk
from governance.models import Desk, Status, User
from prompts.catalog import SUPPLIED_VARIABLES
from prompts.models import PromptVersion
from underwriting.rules import starters
from underwriting.rules.models import RuleSet


@pytest.fixture
def without_desk(operator):
    """Make the database look new to `open_desk`, until the test's transaction is rolled back."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute("DELETE FROM governance_desk")
    User.objects.filter(pk=operator.pk).update(username="previous-system")


def test_initial_data_is_loaded_once_as_the_system_user(without_desk):
    actors = []
    desk.initialize_desk(actors.append)
    desk.initialize_desk(actors.append)
    assert [actor.is_system for actor in actors] == [True]


def test_set_up_is_rolled_back_if_the_initial_data_cannot_be_loaded(without_desk):
    def fail_to_load(actor):
        raise OSError("A starter file is unreadable.")

    with pytest.raises(OSError, match="unreadable"):
        desk.initialize_desk(fail_to_load)
    assert not Desk.objects.exists()


def test_initial_data_publishes_every_starter(without_desk):
    desk.initialize_desk(load_initial_data)
    published = {"status": Status.PUBLISHED, "published_by": desk.get_system_user()}
    assert {ruleset.key for ruleset in RuleSet.objects.filter(**published)} == set(starters.PRODUCTS)
    assert {prompt.key for prompt in PromptVersion.objects.filter(**published)} == set(SUPPLIED_VARIABLES)


def test_no_third_party_model_has_an_admin_page():
    reverse("admin:index")  # Loads the URL configuration.
    app_labels = {model._meta.app_label for model in admin.site._registry}
    assert app_labels == {"book", "evaluations", "governance", "knowledge", "prompts", "reviews", "rules"}
