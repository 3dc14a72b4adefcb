"""Actions that create, edit and discard document drafts.

A document that was limited to one product is extended to every product only if `all_products` confirms the change.
"""

from typing import Unpack

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid
from common.jsonio import dumps
from governance import lifecycle
from governance.models import Team, User
from governance.roles import Perm
from knowledge import queries
from knowledge.models import Chunk, DocumentVersion, Original
from knowledge.models.documents import DocumentFields
from knowledge.texts import DocumentText

MAX_METADATA_BYTES = 16_384


@transaction.atomic
def create_document(*, actor: User, id: str, text: DocumentText, **fields: Unpack[DocumentFields]) -> DocumentVersion:
    actor.require(Perm.CURATE)
    exists_error = Conflict(
        "KNOWLEDGE_DOCUMENT_EXISTS", _("The document %(id)s exists. Add a version to it.") % {"id": id}
    )
    try:
        version = _create_draft(actor, id, text, fields)
    except Conflict:
        raise exists_error from None
    if version.version > 1:
        raise exists_error
    return version


@transaction.atomic
def add_version(
    *, actor: User, id: str, text: DocumentText, all_products: bool = False, **fields: Unpack[DocumentFields]
) -> DocumentVersion:
    """Add a draft version to the document `id`.

    Omitted `fields` keep the values of the latest version, so that omitting the team never shares a team's document
    with every team.
    """
    actor.require(Perm.CURATE)
    latest = queries.get_latest_version(actor, id)
    fields = _resolve_product(latest.key, latest.product_code, fields, all_products=all_products)
    return _create_draft(actor, id, text, latest.get_content_values() | fields)


def copy_version(version: DocumentVersion, *, actor: User) -> DocumentVersion:
    text, fields = DocumentText.from_version(version), version.get_content_values()
    return add_version(actor=actor, id=version.key, text=text, all_products=not version.product_code, **fields)


@transaction.atomic
def edit_draft(
    version: DocumentVersion,
    *,
    actor: User,
    text: DocumentText,
    all_products: bool = False,
    **fields: Unpack[DocumentFields],
) -> DocumentVersion:
    # Read the product from the database, because a form has already set its values on `version`. Version 1 is excluded,
    # because it has never been published.
    stored_product_codes = DocumentVersion.objects.filter(pk=version.pk, version__gt=1).values_list(
        "product_code", flat=True
    )
    fields = _resolve_product(version.key, stored_product_codes.first() or "", fields, all_products=all_products)
    previous_original_id = version.original_id
    lifecycle.edit_draft(
        version, actor=actor, **_build_content(actor, version.key, text, version.get_content_values() | fields)
    )
    version.chunks.all().delete()
    Chunk.objects.bulk_create(text.copy_chunks(version), batch_size=1000)
    _delete_unused_original(previous_original_id)
    return version


@transaction.atomic
def discard_draft(version: DocumentVersion, *, actor: User) -> None:
    lifecycle.discard_draft(version, actor=actor)
    _delete_unused_original(version.original_id)


def _resolve_product(key: str, previous_code: str, fields: DocumentFields, *, all_products: bool) -> DocumentFields:
    """Return `fields`, with an empty product if `all_products`. Raise `Invalid` if it is emptied without that."""
    code = fields.get("product_code")
    if all_products and code:
        raise Invalid.from_field_errors({"productCode": _("Give a product or choose every product, not both.")})
    if not all_products and code == "" and previous_code:
        message = _(
            "%(id)s applies to %(product)s only. Give its product, or confirm that it now applies to every product "
            "(“Apply to every product” in admin, allProducts over REST, --all-products for ingest)."
        )
        raise Invalid.from_field_errors({"productCode": message % {"id": key, "product": previous_code}})
    return fields | {"product_code": ""} if all_products else fields


def _create_draft(actor: User, key: str, text: DocumentText, fields: DocumentFields) -> DocumentVersion:
    version = lifecycle.create_draft(DocumentVersion, actor=actor, key=key, **_build_content(actor, key, text, fields))
    Chunk.objects.bulk_create(text.copy_chunks(version), batch_size=1000)
    return version


def _build_content(actor: User, key: str, text: DocumentText, fields: DocumentFields) -> dict[str, object]:
    content: dict[str, object] = {
        **fields,
        "title": fields.get("title") or text.title or key,
        "content": text.content,
        "sha256": text.sha256,
        "chunk_count": len(text.chunks),
    }
    _validate_version(actor, DocumentVersion(key=key, **content))
    if text.original and text.original.pk is None:
        text.original.save()
    return content | {"original": text.original}


def _validate_version(actor: User, version: DocumentVersion) -> None:
    try:
        version.clean_fields(exclude=["version", "authors", "published_by", "team", "metadata"])
    except ValidationError as error:
        api_field_names = {"key": "id", "product_code": "productCode"}
        raise Invalid.from_field_errors(
            {api_field_names.get(name, name): messages for name, messages in error.message_dict.items()}
        ) from None
    if not isinstance(version.metadata, dict) or len(dumps(version.metadata)) > MAX_METADATA_BYTES:
        message = _("Metadata is an object of at most %(limit)d bytes.") % {"limit": MAX_METADATA_BYTES}
        raise Invalid.from_field_errors({"metadata": message})
    team_id = version.team_id
    if team_id is not None and not (actor.can_access_team(team_id) and Team.objects.filter(pk=team_id).exists()):
        raise Invalid.from_field_errors({"team": _("%(team)s is not one of your teams.") % {"team": team_id}})


def _delete_unused_original(original_id: int | None) -> None:
    if original_id:
        Original.objects.filter(pk=original_id, versions=None).only("pk").delete()
