"""The rule editor's forms. They only collect input: `clean_definition` validates it, as for every other interface."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminFileFieldWidget,
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from common.errors import Invalid
from governance import desk
from governance.admin.forms import BaseFormSet, ModelForm
from underwriting.rules.decisions import Decision, Scope, Severity
from underwriting.rules.definition import clean_definition
from underwriting.rules.models import RuleSet
from underwriting.rules.serializers import DEFAULT_PRIORITY, MAX_RULES
from underwriting.rules.types import Definition, RuleDefinition

REASON_FIELDS = {"en": "reason", "zh-hans": "reasonInChinese"}
RULE_FIELD = re.compile(r"rules\[(\d+)\]\.(\w+)")


def _build_text_field(label: Any, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=UnfoldAdminTextInputWidget, **options)


def _build_integer_field(label: Any, initial: int) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, initial=initial, widget=UnfoldAdminIntegerFieldWidget)


def _build_choice_field(label: Any, choices: Any, initial: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, initial=initial, widget=UnfoldAdminSelectWidget)


def _drop_empty_values(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if value not in (None, "")}


class RuleForm(forms.Form):
    code = _build_text_field(_("Code"))
    decision = _build_choice_field(_("Decision"), Decision.choices, Decision.MANUAL_REVIEW)
    scoreImpact = _build_integer_field(_("Score"), 0)
    priority = _build_integer_field(_("Priority"), DEFAULT_PRIORITY)
    when = forms.CharField(
        label=pgettext_lazy("of a rule", "Condition"),
        required=False,
        widget=UnfoldAdminTextareaWidget({"rows": 1, "spellcheck": "false"}),
    )
    reason = _build_text_field(_("Reason in English"))
    reasonInChinese = _build_text_field(_("Reason in Chinese"))
    guideline = _build_text_field(_("Guideline id"))
    severity = _build_choice_field(_("Severity"), Severity.choices, Severity.WARNING)
    scope = _build_choice_field(_("Applies to"), Scope.choices, Scope.POLICY)

    @staticmethod
    def build_initial_data(rule: RuleDefinition) -> dict[str, object]:
        reasons = rule["reason"] if isinstance(rule["reason"], dict) else {settings.LANGUAGE_CODE: rule["reason"]}
        return {**rule, **{field: reasons.get(language, "") for language, field in REASON_FIELDS.items()}}

    def as_rule(self) -> dict[str, object]:
        rule = dict(self.cleaned_data)
        del rule["DELETE"]
        reasons = _drop_empty_values({language: rule.pop(field) for language, field in REASON_FIELDS.items()})
        single_reason = reasons.get(settings.LANGUAGE_CODE) if len(reasons) == 1 else None
        return _drop_empty_values(rule) | {"reason": single_reason or reasons}


class BaseRuleFormSet(BaseFormSet[RuleForm]):
    label = _("Rules")


RuleFormSet = forms.formset_factory(
    RuleForm, BaseRuleFormSet, extra=0, can_delete=True, max_num=MAX_RULES, absolute_max=MAX_RULES, validate_max=True
)


class RuleSetForm(ModelForm[RuleSet]):
    productCode = _build_text_field(_("Product"))
    currency = _build_text_field(
        _("Currency"), initial=desk.get_currency, help_text=_("Every amount is converted to it.")
    )
    baseScore = _build_integer_field(_("Base score"), 10)
    guideline = _build_text_field(
        _("Governing guideline"), help_text=_("The id of a document, whose best passage is always cited.")
    )

    definition: Definition

    class Meta:
        model = RuleSet
        fields: list[str] = []

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored_definition = self.instance.definition
        self.initial = dict(stored_definition or {})
        self.fields["productCode"].disabled = bool(self.instance.pk)
        rows = [RuleForm.build_initial_data(rule) for rule in stored_definition["rules"]] if stored_definition else []
        self.rules = (
            RuleFormSet(self.data, prefix="rules") if self.is_bound else RuleFormSet(initial=rows, prefix="rules")
        )

    def clean(self) -> None:
        if self.errors or not self.rules.is_valid():
            raise forms.ValidationError(list(self.rules.non_form_errors()) or gettext("Correct the marked fields."))
        rows = [row for row in self.rules if row.has_changed() and not row.cleaned_data.get("DELETE")]
        try:
            self.definition = clean_definition(
                _drop_empty_values(self.cleaned_data) | {"rules": [row.as_rule() for row in rows]}
            )
        except Invalid as error:
            for violation in error.violations:
                if match := RULE_FIELD.match(violation["field"]):
                    rows[int(match[1])].add_error(match[2], violation["message"])
                elif violation["field"] in self.fields:
                    self.add_error(violation["field"], violation["message"])
            raise forms.ValidationError(error.message) from None


class ImportForm(forms.Form):
    file = forms.FileField(label=_("YAML or JSON file"), widget=UnfoldAdminFileFieldWidget)
    replace = forms.BooleanField(label=_("Replace the product's draft, if it has one"), required=False)
