"""Admin views for guideline search, a passage with its surrounding passages, and the original file's download."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.errors import DeskError
from governance.admin.base import DeskAdmin, get_request_actor, record_refusal
from governance.downloads import build_file_response
from governance.roles import Perm
from knowledge import embeddings, queries
from knowledge.admin.forms import SearchForm
from knowledge.hits import CHUNK_ID_PATTERN, Hit, Mode, format_chunk_id, strip_heading_markers
from knowledge.models import Index
from knowledge.search import search_passages

MAX_RESULTS = 10
CONTEXT_PASSAGE_COUNT = 5
MODE_LABELS = {
    Mode.HYBRID: _("Words and meaning"),
    Mode.VECTOR_ONLY: _("Meaning only"),
    Mode.LEXICAL_ONLY: _("Words only"),
}


def highlight_words(text: str, words: Collection[str]) -> SafeString:
    from knowledge.index.terms import find_word_spans

    segments, offset = [], 0
    for start, end in find_word_spans(text, words):
        segments.append((text[offset:start], text[start:end]))
        offset = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", segments), text[offset:])


@dataclass(frozen=True)
class SearchResult:
    hit: Hit
    url: str
    mode: str
    text: SafeString


def _build_search_result(hit: Hit) -> SearchResult:
    text = highlight_words(strip_heading_markers(hit.content).replace("\n\n", "\n"), hit.matched_terms)
    return SearchResult(hit, queries.build_passage_url(hit.chunk_id), str(MODE_LABELS[hit.mode]), text)


class SearchViewsAdmin(DeskAdmin):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("search/", view(self.search_view), name="knowledge_search"),
            path("passage/", view(self.passage_view), name="knowledge_passage"),
            path("<int:pk>/original/", view(self.original_view), name="knowledge_original"),
            *super().get_urls(),
        ]

    def search_view(self, request: HttpRequest) -> HttpResponse:
        self.require(request, Perm.SEARCH)
        form = SearchForm(request.GET if "q" in request.GET else None)
        results = None
        if form.is_valid():
            parameters = form.cleaned_data
            try:
                hits = search_passages(
                    actor=get_request_actor(request),
                    query=parameters["q"],
                    top_k=MAX_RESULTS,
                    product_code=parameters["product"],
                    document_type=parameters["type"],
                )
                results = list(map(_build_search_result, hits))
            except DeskError as error:
                form.add_error(None, record_refusal(request, error))
        index = Index.objects.filter(active=True).first()
        return self.render_page(
            request,
            "knowledge/search.html",
            gettext("Search the guidelines"),
            form=form,
            results=results,
            any_relevant=any(result.hit.relevant for result in results or ()),
            index=index,
            needs_reindex=index and index.embedder != embeddings.get_configured_embedder(),
        )

    def passage_view(self, request: HttpRequest) -> HttpResponse:
        self.require(request, Perm.READ_LIBRARY)
        if not (match := re.fullmatch(CHUNK_ID_PATTERN, request.GET.get("id", ""))):
            raise Http404
        key, version_number, cited_index = match[1], int(match[2]), int(match[3])
        version = (
            queries.list_versions(get_request_actor(request))
            .filter(key=key, version=version_number)
            .defer("content")
            .first()
        )
        if version is None or cited_index >= version.chunk_count:
            raise Http404
        chunks = list(
            version.chunks.filter(
                index__range=(cited_index - CONTEXT_PASSAGE_COUNT, cited_index + CONTEXT_PASSAGE_COUNT)
            ).order_by("index")
        )
        adjacent_indexes = {"earlier": chunks[0].index - 1, "later": chunks[-1].index + 1}
        links = {
            name: queries.build_passage_url(format_chunk_id(key, version_number, index))
            for name, index in adjacent_indexes.items()
            if 0 <= index < version.chunk_count
        }
        return self.render_page(
            request,
            "knowledge/passage.html",
            version.title,
            version=version,
            chunks=[(chunk, strip_heading_markers(chunk.content)) for chunk in chunks],
            cited=chunks[cited_index - chunks[0].index],
            **links,
        )

    def original_view(self, request: HttpRequest, pk: int) -> FileResponse:
        original = self.get_object_or_404(request, pk).original
        if original is None:
            raise Http404
        return build_file_response(original.name, original.data)
