"""The size limit of each route's request body.

Each limit accommodates the route's documented maximums when every character is sent as a 6-byte JSON escape, or as 9
bytes of percent-encoding in a form.
"""

from config.settings.book import ATTACHMENT_MAX_MB
from governance.body_limits import KB, MB, BodyLimit

DEFAULT_BODY_LIMIT = BodyLimit(256 * KB)
# A larger body is read only after its sender has been authenticated.
ANONYMOUS_BODY_MAX_BYTES = 64 * KB

_MAX_ATTACHMENT_BYTES = (ATTACHMENT_MAX_MB + 1) * MB

# The first pattern that matches the whole of "METHOD path" applies.
BODY_LIMITS = {
    r"(PUT|PATCH) /api/v1/policies/.+": BodyLimit(64 * MB, max_json_values=4_000_000),
    r"POST /api/v1/(policies/.+/)?imports/\w+": BodyLimit(201 * MB, multipart_only=True, error_code="IMPORT_TOO_LARGE"),
    r"POST /api/v1/policies/.+/attachments": BodyLimit(
        _MAX_ATTACHMENT_BYTES, multipart_only=True, error_code="FILE_TOO_LARGE"
    ),
    r"POST /api/v1/knowledge/documents(/[^/]+/versions)?": BodyLimit(64 * MB, error_code="DOCUMENT_TOO_LARGE"),
    r"POST /api/v1/knowledge/evaluations": BodyLimit(32 * MB, max_json_values=100_000),
    r"POST /api/v1/underwriting/evaluations/[^/]+/(review|reconfirm)": BodyLimit(3 * MB),
    r"(POST|PUT) /api/v1/rulesets/[^/]+/versions(/\d+)?": BodyLimit(8 * MB),
    r"POST /api/v1/prompts/[^/]+/versions": BodyLimit(1 * MB),
    r"POST /api/v1/prompts/.+/preview": BodyLimit(16 * MB),
    r"POST /admin/login/": BodyLimit(ANONYMOUS_BODY_MAX_BYTES),
    r"POST /admin/book/importbatch/.*": BodyLimit(256 * MB, multipart_only=True),
    r"POST /admin/book/policy/\d+/attach/": BodyLimit(2 * _MAX_ATTACHMENT_BYTES, multipart_only=True),
    r"POST /admin/knowledge/documentversion/(add|.+/change)/": BodyLimit(96 * MB, multipart_only=True),
    r"POST /admin/(book/policy|rules/ruleset|prompts/promptversion)/.+": BodyLimit(16 * MB),
    r"POST /admin/.*": BodyLimit(4 * MB),
}

# Total size of the request bodies that one web process buffers in temporary files. One user may use half.
BODY_BUFFER_MAX_BYTES = max(1024 * MB, 4 * _MAX_ATTACHMENT_BYTES)

DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * MB
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
