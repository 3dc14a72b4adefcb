from rest_framework import serializers

from governance.api.serializers import CamelSerializer
from governance.api.versions import VersionSerializer
from prompts.models import MAX_BODY_LENGTH


class PromptDraftSerializer(CamelSerializer):
    body = serializers.CharField(max_length=MAX_BODY_LENGTH, style={"base_template": "textarea.html"})
    required_variables = serializers.ListField(
        child=serializers.CharField(max_length=64), max_length=200, required=False
    )


class PromptSerializer(VersionSerializer):
    code = serializers.CharField(source="key")
    active = serializers.BooleanField(source="is_active")
    body = serializers.CharField()
    required_variables = serializers.ListField(child=serializers.CharField())
    template_sha256 = serializers.CharField(source="sha256")


class PromptPreviewRequestSerializer(CamelSerializer):
    variables = serializers.DictField(default=dict)
    version = serializers.IntegerField(
        min_value=1, required=False, help_text="By default the active one, if there is one."
    )


class PromptPreviewSerializer(CamelSerializer):
    code = serializers.CharField()
    version = serializers.IntegerField()
    rendered = serializers.CharField()
