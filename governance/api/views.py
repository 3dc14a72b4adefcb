from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from governance.api.idempotency import run_with_idempotency_key
from governance.models import User
from governance.roles import Perm


class PaginationSerializer(serializers.Serializer[Any]):
    page = serializers.IntegerField(min_value=1, max_value=10**6, default=1)
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)


PAGINATION_PARAMETERS = [
    OpenApiParameter("page", int, default=1),
    OpenApiParameter("limit", int, default=100, description="1–500"),
]


class DeskView(APIView):
    """`perms` maps each HTTP method to permissions, of which the caller needs one. Unlisted methods are denied."""

    perms: ClassVar[dict[str, Perm | tuple[Perm, ...]]] = {}

    @property
    def actor(self) -> User:
        return cast(User, self.request.user)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        key = request.META.get("HTTP_IDEMPOTENCY_KEY")
        if key is not None and request.method == "POST" and hasattr(self, "post"):
            view = partial(self.post, request, *args, **kwargs)
            self.post: Callable[..., Any] = lambda *args, **kwargs: run_with_idempotency_key(
                self.actor, request, key, view
            )

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method != "OPTIONS" and hasattr(self, method.lower()):
            required_perms = self.perms.get(method, ())
            if not self.actor.can(*(required_perms if isinstance(required_perms, tuple) else [required_perms])):
                self.permission_denied(request)
        if any("\0" in str(value) for value in self.kwargs.values()):
            raise Http404

    def validate_input(self, serializer_class: type[serializers.Serializer[Any]], data: Any = None) -> dict[str, Any]:
        """Validate `data`, by default the request body, with `serializer_class`, and return the validated data."""
        serializer = serializer_class(data=self.request.data if data is None else data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def paginate_rows[R](self, rows: QuerySet[Any, R] | Sequence[R], serialize_row: Callable[[R], object]) -> Response:
        """Return one page of the ordered `rows` as a JSON array, with the next and previous pages in a Link header."""
        pagination = self.validate_input(PaginationSerializer, self.request.query_params)
        page, limit = pagination["page"], pagination["limit"]
        page_rows = list(rows[(page - 1) * limit : page * limit + 1])
        adjacent_pages = {"next": page + 1 if len(page_rows) > limit else 0, "prev": page - 1}
        links = [
            f'<{replace_query_param(self.request.build_absolute_uri(), "page", page_number)}>; rel="{relation}"'
            for relation, page_number in adjacent_pages.items()
            if page_number
        ]
        return Response(
            [serialize_row(row) for row in page_rows[:limit]], headers={"Link": ", ".join(links)} if links else None
        )
