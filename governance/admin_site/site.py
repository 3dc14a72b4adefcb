from collections.abc import Callable
from typing import Any

from unfold.sites import UnfoldAdminSite

from governance.admin_site.form_tokens import deduplicate_submissions


class DeskAdminSite(UnfoldAdminSite):
    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        # Innermost, so that the login and the CSRF token are checked before a stored response is replayed.
        return super().admin_view(deduplicate_submissions(view), cacheable)
