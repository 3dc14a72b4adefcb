"""Team-based row filtering, shared by every interface."""

from collections.abc import Sequence
from typing import Protocol, Self

from django.db import models


class TeamMember(Protocol):
    """The attributes of `governance.models.User` that determine its scope."""

    @property
    def all_teams(self) -> bool: ...

    @property
    def team_codes(self) -> Sequence[str]: ...


class ScopedQuerySet[M: models.Model](models.QuerySet[M]):
    """A queryset for a model whose `team_path` is the lookup of its team, such as "policy__team".

    Rows with no team are visible to all-teams users only, unless the model sets `shared_without_team`.
    """

    def visible_to(self, actor: TeamMember) -> Self:
        if actor.all_teams:
            return self
        path = self.model.team_path  # type: ignore[attr-defined]
        scope = models.Q(**{f"{path}__in": actor.team_codes})
        if getattr(self.model, "shared_without_team", False):
            scope |= models.Q(**{f"{path}__isnull": True})
        return self.filter(scope)
