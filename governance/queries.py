from contextlib import suppress
from copy import copy
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.actions import hash_token
from governance.db import execute_prepared
from governance.models import User, Versioned

_FIELDS = [field.attname for field in User._meta.concrete_fields]
_TOKEN_USER_SQL = f"""
    SELECT {", ".join(f"u.{name}" for name in _FIELDS)},
        ARRAY(SELECT team_id FROM governance_user_teams WHERE user_id = u.id)
    FROM governance_apitoken t JOIN governance_user u ON u.id = t.user_id
    WHERE t.sha256 = %s AND t.revoked_at IS NULL AND t.expires_at > statement_timestamp() AND u.is_active
"""


def find_user_by_token(secret: str) -> User | None:
    for *values, team_codes in execute_prepared(_TOKEN_USER_SQL, [hash_token(secret)]):
        user = User.from_db("default", _FIELDS, values)
        user.team_codes = team_codes
        return user
    return None


def get_user_by_name(name: str) -> User:
    user = User.objects.filter(username__iexact=name).first()
    if user is None:
        raise NotFound("USER_NOT_FOUND", _("There is no user %(name)s.") % {"name": name})
    return user


def get_first_or_raise[M: Model](not_found_error: NotFound, queryset: QuerySet[M], **lookup: Any) -> M:
    """Return the first row of `queryset` that matches `lookup`.

    Raise `not_found_error` if none does or it is malformed.
    """
    with suppress(ObjectDoesNotExist, ValidationError):
        return queryset.filter(**lookup)[:1].get()
    raise not_found_error


def get_cached_published_version[V: Versioned](model: type[V], key: str) -> V | None:
    """Return a copy of the published version of `key`, or None.

    Every evaluation calls this, so only the version's id is queried. The row is cached, since it is immutable.
    """
    rows = execute_prepared(
        f"SELECT id, published_at FROM {model._meta.db_table} WHERE key = %s AND status = 'PUBLISHED'", [key]
    )
    return copy(_load_published_version(model, *rows[0])) if rows else None


@lru_cache(maxsize=128)
def _load_published_version(model: Any, pk: int, published_at: datetime) -> Any:
    """Return the row `pk`. `published_at` is part of the cache key because a restored database reuses ids."""
    return model.objects.get(pk=pk)
