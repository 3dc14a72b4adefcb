import hashlib
from datetime import date

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import TooLarge
from governance import audit
from governance.models import User
from underwriting.book.actions.edits import lock_policy
from underwriting.book.models import Attachment, Policy


@transaction.atomic
def attach_file(
    *,
    actor: User,
    policy: Policy,
    file: UploadedFile[bytes],
    kind: str = Attachment.Kind.OTHER,
    dated: date | None = None,
) -> Attachment:
    """Attach `file` to `policy`, which may be bound. If an identical attachment exists, return that instead."""
    policy = lock_policy(actor, policy)
    if (file.size or 0) > settings.ATTACHMENT_MAX_MB * 2**20:
        message = _("An attachment may have at most %(limit)s MB.") % {"limit": settings.ATTACHMENT_MAX_MB}
        raise TooLarge("FILE_TOO_LARGE", message)
    content = file.read()
    attachment, created = Attachment.objects.defer("content").get_or_create(
        policy=policy,
        sha256=hashlib.sha256(content).hexdigest(),
        file_name=file.name,
        kind=kind,
        dated=dated or timezone.localdate(),
        defaults={"content": content, "size": len(content), "added_by": actor},
    )
    if created:
        audit.record_event(actor, "policy.paper_attached", policy, attachment=attachment.pk, sha256=attachment.sha256)
    return attachment
