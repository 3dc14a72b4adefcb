"""Middleware that selects the language of a request."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import translation


def build_language_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Activate the request's language.

    The language cookie takes precedence. If DESK_LANGUAGE is set, it overrides Accept-Language except on API requests.
    """

    def handle_request(request: HttpRequest) -> HttpResponse:
        use_request_language = (
            settings.BROWSER_CHOOSES_LANGUAGE
            or settings.LANGUAGE_COOKIE_NAME in request.COOKIES
            or request.path.startswith("/api/")
        )
        language = translation.get_language_from_request(request) if use_request_language else settings.LANGUAGE_CODE
        request.LANGUAGE_CODE = language
        translation.activate(language)
        response = get_response(request)
        response.headers.setdefault("Content-Language", language)
        return response

    return handle_request
