from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from governance.api.serializers import CamelSerializer, FreeJSONField, NormalizedChoiceField
from governance.api.versions import VersionSerializer
from knowledge.hits import Mode
from knowledge.models import DocumentType
from knowledge.search import MAX_QUERY_LENGTH, MAX_TOP_K

MAX_CASES = 1000
# The limit before decoding, so it includes escapes and indentation. The action limits the stored size.
MAX_METADATA_CHARACTERS = 200_000


class KnowledgeVersionInput(CamelSerializer):
    title = serializers.CharField(max_length=500, required=False, help_text="With a file, its own title by default.")
    type = NormalizedChoiceField(DocumentType.choices)
    product_code = serializers.CharField(max_length=64, allow_blank=True, help_text="Empty for every product.")
    team = serializers.CharField(source="team_id", required=False, allow_null=True, help_text="Null for every team.")
    content = serializers.CharField(required=False, trim_whitespace=False, help_text="Markdown or plain text.")
    file = serializers.FileField(required=False, help_text="In place of content, in a multipart request.")
    metadata = FreeJSONField(max_characters=MAX_METADATA_CHARACTERS, required=False, allow_null=True)

    def validate_metadata(self, value: Any) -> Any:
        return {} if value is None else value

    def validate(self, attrs: dict[str, object]) -> dict[str, object]:
        if ("file" in attrs) == bool(str(attrs.get("content", "")).strip()):
            raise serializers.ValidationError({"content": _("Send either the text or a file.")})
        if "file" not in attrs and "title" not in attrs:
            raise serializers.ValidationError({"title": self.fields["title"].error_messages["required"]})
        return attrs


class KnowledgeDocumentInput(KnowledgeVersionInput):
    id = serializers.CharField(max_length=128)


class KnowledgeDocument(CamelSerializer):
    id = serializers.CharField(source="key")
    title = serializers.CharField()
    type = serializers.ChoiceField(DocumentType.choices)
    product_code = serializers.CharField(allow_blank=True)
    team = serializers.CharField(source="team_id", allow_null=True)
    content = serializers.CharField()
    metadata = serializers.DictField()


class KnowledgeVersion(VersionSerializer):
    document_id = serializers.CharField(source="key")
    chunk_count = serializers.IntegerField()
    document = KnowledgeDocument(source="*")


class BrokenQuestion(CamelSerializer):
    query = serializers.CharField()
    rank_before = serializers.IntegerField()
    rank_after = serializers.IntegerField(allow_null=True)


class KnowledgePublication(KnowledgeVersion):
    broken_questions = BrokenQuestion(many=True)


class Question(CamelSerializer):
    query = serializers.CharField(max_length=MAX_QUERY_LENGTH)
    document_type = NormalizedChoiceField(DocumentType.choices, required=False)
    product_code = serializers.CharField(max_length=64, required=False)


class KnowledgeSearch(Question):
    top_k = serializers.IntegerField(min_value=1, max_value=MAX_TOP_K, default=4)


class KnowledgeChunk(CamelSerializer):
    id = serializers.CharField()
    document_id = serializers.CharField()
    index = serializers.IntegerField()
    title = serializers.CharField()
    type = serializers.ChoiceField(DocumentType.choices)
    product_code = serializers.CharField(allow_blank=True)
    content = serializers.CharField()
    section = serializers.CharField(allow_blank=True)
    page = serializers.IntegerField(allow_null=True)
    metadata = serializers.DictField()


class KnowledgeHit(CamelSerializer):
    chunk = KnowledgeChunk()
    score = serializers.FloatField(help_text="0 to 1, comparable within one answer.")
    vector_score = serializers.FloatField(help_text="Cosine similarity.")
    lexical_score = serializers.FloatField(help_text="BM25.")
    mode = serializers.ChoiceField([mode.value for mode in Mode])
    matched_terms = serializers.ListField(child=serializers.CharField())
    relevant = serializers.BooleanField(help_text="Whether it is close to the query in absolute terms.")


class RetrievalCase(Question):
    name = serializers.CharField(max_length=500, required=False)
    expected_document_ids = serializers.ListField(child=serializers.CharField(), min_length=1, max_length=1000)


class RetrievalTest(CamelSerializer):
    cases = serializers.ListField(
        child=RetrievalCase(),
        min_length=1,
        max_length=MAX_CASES,
        required=False,
        help_text="Default: golden questions.",
    )
    top_k = serializers.IntegerField(min_value=1, max_value=MAX_TOP_K, default=4)
    minimum_recall_at_k = serializers.FloatField(min_value=0, max_value=1, required=False)
    minimum_mean_reciprocal_rank = serializers.FloatField(min_value=0, max_value=1, required=False)


class RetrievalScores(CamelSerializer):
    recall_at_k = serializers.FloatField()
    ndcg_at_k = serializers.FloatField()


class RetrievalCaseResult(RetrievalScores):
    name = serializers.CharField()
    query = serializers.CharField()
    expected_document_ids = serializers.ListField(child=serializers.CharField())
    retrieved_document_ids = serializers.ListField(child=serializers.CharField())
    first_relevant_rank = serializers.IntegerField(allow_null=True)
    reciprocal_rank = serializers.FloatField()


class RetrievalReport(RetrievalScores):
    top_k = serializers.IntegerField()
    total_cases = serializers.IntegerField()
    mean_reciprocal_rank = serializers.FloatField()
    passed = serializers.BooleanField()
    cases = RetrievalCaseResult(many=True)
