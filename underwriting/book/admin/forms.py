"""The form of an action that requires a reason."""

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from underwriting.book.models.records import MAX_REASON_LENGTH


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"), max_length=MAX_REASON_LENGTH, widget=widgets.UnfoldAdminTextareaWidget({"rows": 3})
    )
