"""A JSON-serializable form of multipart data, from which a request's fingerprint is computed."""

import hashlib

from django.core.files.uploadedfile import UploadedFile
from django.utils.datastructures import MultiValueDict


def digest_form_data[V](data: MultiValueDict[str, V]) -> dict[str, list[object]]:
    """Return the values of `data`, with each uploaded file replaced by its name and SHA-256."""
    return {name: [_digest_value(value) for value in values] for name, values in data.lists()}


def _digest_value(value: object) -> object:
    if not isinstance(value, UploadedFile):
        return value
    digest = hashlib.sha256()
    for chunk in value.chunks():
        digest.update(chunk)
    value.seek(0)
    return [value.name, digest.hexdigest()]
