from governance.models.audit import AuditEvent
from governance.models.chain import Seal, Tally, Unsealed
from governance.models.desk import Desk
from governance.models.idempotency import IdempotencyKey
from governance.models.jobs import Heartbeat, Job, JobStatus
from governance.models.users import ApiToken, Team, User
from governance.models.versions import Status, Versioned

__all__ = [
    "ApiToken",
    "AuditEvent",
    "Desk",
    "Heartbeat",
    "IdempotencyKey",
    "Job",
    "JobStatus",
    "Seal",
    "Status",
    "Tally",
    "Team",
    "Unsealed",
    "User",
    "Versioned",
]
