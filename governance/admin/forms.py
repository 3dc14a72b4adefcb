"""Form base classes that take type arguments. Django's are generic in django-stubs only, not at run time."""

from typing import TYPE_CHECKING

from django import forms

__all__ = ["BaseFormSet", "ModelForm"]

if TYPE_CHECKING:
    from django.forms import BaseFormSet, ModelForm
else:

    class ModelForm[M](forms.ModelForm):
        pass

    class BaseFormSet[F](forms.BaseFormSet):
        pass
