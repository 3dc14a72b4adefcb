from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from governance.models import User
from reviews.actions import NewCondition, Proposal
from reviews.actions.conditions import MAX_CONDITIONS, get_condition_due_date
from reviews.models.review import MAX_COMMENT_LENGTH, MAX_CONDITION_LENGTH
from reviews.terms import TermChanges, drop_unset_terms
from reviews.vocabulary import APPROVAL_OUTCOMES, TERMS, Outcome
from underwriting.book.admin.fields import AmountField
from underwriting.evaluations.steps import MAX_QUESTION_LENGTH

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

OUTCOME_ACTION_LABELS: dict[str, StrOrPromise] = {
    Outcome.APPROVED: _("Approve"),
    Outcome.APPROVED_WITH_CHANGES: _("Approve with changes"),
    Outcome.MORE_INFORMATION_REQUIRED: _("Ask for information"),
    Outcome.ESCALATED: _("Escalate"),
    Outcome.REJECTED: _("Reject"),
}


def build_textarea_field(
    label: StrOrPromise, max_length: int = MAX_COMMENT_LENGTH, rows: int = 3, **options: Any
) -> forms.CharField:
    return forms.CharField(label=label, max_length=max_length, widget=forms.Textarea({"rows": rows}), **options)


def build_date_field(label: StrOrPromise, **options: Any) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options)


class UserChoiceField(forms.ModelChoiceField):  # type: ignore[type-arg]  # It is generic only in the stubs.
    def __init__(self, label: StrOrPromise, empty_label: StrOrPromise | None) -> None:
        super().__init__(User.objects.none(), label=label, empty_label=empty_label, required=False)

    def label_from_instance(self, obj: User) -> str:
        return obj.get_full_name()


class UserChoiceForm(forms.Form):
    """A form that restricts each `UserChoiceField` to the users in `people`."""

    def __init__(self, *args: Any, people: QuerySet[User], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field, UserChoiceField):
                field.queryset = people


def build_term_field(label: StrOrPromise) -> AmountField:
    widget = forms.TextInput({"autocomplete": "off", "class": "desk-control"})
    return AmountField(label=label, required=False, min_value=0, max_digits=17, decimal_places=2, widget=widget)


class ReasonForm(forms.Form):
    comment = build_textarea_field(_("Reason"))


class NoteForm(forms.Form):
    note = build_textarea_field(_("How it was met"))


class WithdrawalForm(forms.Form):
    note = build_textarea_field(_("Why it is no longer required"))


class AssignForm(UserChoiceForm):
    assignee = UserChoiceField(_("Assign to"), _("Nobody"))
    due_date = build_date_field(_("Due"), help_text=_("Leave it empty to keep the present date."))


class ReassignConditionForm(UserChoiceForm):
    owner = UserChoiceField(_("Owner"), None)
    due_date = build_date_field(_("Due"))


class QuestionForm(forms.Form):
    question = build_textarea_field(
        _("Question"),
        MAX_QUESTION_LENGTH,
        required=False,
        help_text=_(
            "It steers the search of the guidelines and the explanation. It never changes what the rules decide."
        ),
    )


class EvaluateForm(QuestionForm):
    policy = forms.CharField(
        label=_("Policy number"), max_length=64, widget=forms.TextInput({"list": "policies", "autocomplete": "off"})
    )
    replace_approval = forms.BooleanField(
        label=_("Void the approval"),
        required=False,
        help_text=_("This policy is approved. After a new evaluation it must be decided or reconfirmed again."),
    )
    field_order = ["policy", "question"]

    def __init__(self, *args: Any, approved: bool, **kwargs: Any) -> None:
        """Initialize the form. With `approved`, the user must confirm that the approval is to be voided."""
        super().__init__(*args, **kwargs)
        if approved:
            self.fields["replace_approval"].required = True
        else:
            del self.fields["replace_approval"]


class ConditionForm(UserChoiceForm):
    text = build_textarea_field(_("Wording"), MAX_CONDITION_LENGTH, rows=2, required=False)
    owner = UserChoiceField(_("Owner"), _("Me"))
    due_date = build_date_field(_("Due"))
    before_binding = forms.BooleanField(label=_("Before binding"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, initial={"due_date": get_condition_due_date()}, **kwargs)

    def clean(self) -> None:
        is_partly_filled = "owner" in self.changed_data or "before_binding" in self.changed_data
        if is_partly_filled and self.cleaned_data.get("text") == "":
            self.add_error("text", self.fields["text"].error_messages["required"])


ConditionFormSet = forms.formset_factory(ConditionForm, max_num=MAX_CONDITIONS, absolute_max=MAX_CONDITIONS)


class DecisionForm(UserChoiceForm):
    outcome = forms.ChoiceField(
        label=_("Decision"),
        widget=forms.RadioSelect,
        choices=OUTCOME_ACTION_LABELS,
    )
    comment = build_textarea_field(
        _("Reason"),
        help_text=_("It stays on the record, and is never put in a letter to the broker."),
    )
    currency = forms.RegexField("^[A-Za-z]{3}$", label=_("Currency"), required=False, strip=True, max_length=3)
    valid_until = build_date_field(_("Valid until"))
    assignee = UserChoiceField(_("Escalate to"), _("A senior with enough authority"))

    def __init__(
        self,
        data: Any = None,
        *,
        people: QuerySet[User],
        conditions: Sequence[Mapping[str, object]] = (),
        **kwargs: Any,
    ) -> None:
        """Initialize the form, with `conditions` as the initial values of the first condition rows."""
        super().__init__(data, people=people, **kwargs)
        self.fields |= {name: build_term_field(label) for name, label in TERMS.items()}
        self.conditions = ConditionFormSet(data, prefix="conditions", form_kwargs={"people": people})
        self.conditions.extra = len(conditions) or 1
        for row, initial in zip(self.conditions, conditions, strict=False):
            row.initial.update(initial)

    def build_proposal(self) -> Proposal | None:
        """Return the `Proposal` for the chosen outcome, or None if the form is invalid.

        Ignore the hidden fields of other outcomes.
        """
        if not self.is_valid():
            return None
        data = self.cleaned_data
        is_approval = data["outcome"] in APPROVAL_OUTCOMES
        allows_conditions = is_approval or data["outcome"] == Outcome.MORE_INFORMATION_REQUIRED
        if allows_conditions and not self.conditions.is_valid():
            return None
        entered_terms = TermChanges(
            sumInsured=data["sumInsured"], premium=data["premium"], deductible=data["deductible"]
        )
        terms = drop_unset_terms(entered_terms) if is_approval else TermChanges()
        if terms and data["currency"]:
            terms["currency"] = data["currency"].upper()
        rows = self.conditions.cleaned_data if allows_conditions else []
        return Proposal(
            outcome=data["outcome"],
            comment=data["comment"],
            conditions=[NewCondition(**row) for row in rows if row.get("text")],
            terms=terms,
            valid_until=data["valid_until"] if is_approval else None,
            assignee=data["assignee"] if data["outcome"] == Outcome.ESCALATED else None,
        )
