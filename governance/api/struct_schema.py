"""OpenAPI 3.0 schemas derived from msgspec Structs, for views that respond with a Struct."""

import inspect

import msgspec
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import Direction
from msgspec import inspect as types
from rest_framework import serializers

type Schema = dict[str, object]

_SCALAR_SCHEMAS: dict[type[types.Type], Schema] = {
    types.AnyType: {"nullable": True},
    types.BoolType: {"type": "boolean"},
    types.IntType: {"type": "integer"},
    types.FloatType: {"type": "number", "format": "double"},
    types.DecimalType: {"type": "number", "format": "double"},
    types.StrType: {"type": "string"},
    types.UUIDType: {"type": "string", "format": "uuid"},
    types.DateType: {"type": "string", "format": "date"},
    types.DateTimeType: {"type": "string", "format": "date-time"},
}


class StructSerializer(serializers.Serializer[object]):
    """Stands for `struct_type` in `extend_schema`. It serializes nothing: the renderer encodes Structs itself."""

    def __init__(self, struct_type: type[msgspec.Struct]) -> None:
        super().__init__()
        self.struct_type = struct_type


def describe_struct(struct_type: type[msgspec.Struct], *, many: bool = False) -> serializers.BaseSerializer[object]:
    """Return the `responses` value of `extend_schema` for one `struct_type`, or with `many` for an array."""
    serializer = StructSerializer(struct_type)
    return serializers.ListSerializer(child=serializer) if many else serializer


def _get_component_name(struct_type: type) -> str:
    return struct_type.__name__.removesuffix("Resource")


class StructExtension(OpenApiSerializerExtension):
    target_class = StructSerializer

    def get_name(self, auto_schema: AutoSchema, direction: Direction) -> str:
        return _get_component_name(self.target.struct_type)

    def get_identity(self, auto_schema: AutoSchema, direction: Direction) -> object:
        return self.target.struct_type

    def map_serializer(self, auto_schema: AutoSchema, direction: Direction) -> Schema:
        struct = types.type_info(self.target.struct_type)
        assert isinstance(struct, types.StructType)
        return _build_struct_schema(struct, auto_schema)


def _build_struct_schema(struct: types.StructType, auto_schema: AutoSchema) -> Schema:
    properties = {field.encode_name: _build_schema(field.type, auto_schema) for field in struct.fields}
    # msgspec reports a default of UNSET as no default. Any other default is encoded, so its key is always present.
    optional_names = {field.name for field in msgspec.structs.fields(struct.cls) if field.default is msgspec.UNSET}
    required = [field.encode_name for field in struct.fields if field.name not in optional_names]
    if struct.tag_field:
        properties[struct.tag_field] = {"type": "string", "enum": [struct.tag]}
        required.append(struct.tag_field)
    schema: Schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    if struct.cls.__doc__:
        schema["description"] = inspect.cleandoc(struct.cls.__doc__)
    return schema


def _register_component(struct: types.StructType, auto_schema: AutoSchema) -> Schema:
    name = _get_component_name(struct.cls)
    component = ResolvedComponent(name, ResolvedComponent.SCHEMA, object=struct.cls)
    if component not in auto_schema.registry:
        component.schema = _build_struct_schema(struct, auto_schema)
        auto_schema.registry.register(component)
    return dict(component.ref)


def _add_keywords(schema: Schema, keywords: Schema) -> Schema:
    """Return `schema` with `keywords`. OpenAPI 3.0 ignores the siblings of `$ref`, and checks null against `enum`."""
    if keywords.get("nullable") and isinstance(values := schema.get("enum"), list):
        keywords = keywords | {"enum": [*values, None]}
    return ({"allOf": [schema]} if "$ref" in schema else schema) | keywords


def _build_schema(node: types.Type, auto_schema: AutoSchema) -> Schema:
    match node:
        case types.Metadata():
            return _add_keywords(_build_schema(node.type, auto_schema), node.extra_json_schema or {})
        case types.UnionType():
            members = [_build_schema(item, auto_schema) for item in node.types if not isinstance(item, types.NoneType)]
            schema: Schema = members[0] if len(members) == 1 else {"anyOf": members}
            return _add_keywords(schema, {"nullable": True}) if node.includes_none else schema
        case types.StructType():
            return _register_component(node, auto_schema)
        case types.EnumType():
            return {"type": "string", "enum": [member.value for member in node.cls]}
        case types.LiteralType():
            return {"type": "string", "enum": list(node.values)}
        case types.CollectionType():
            return {"type": "array", "items": _build_schema(node.item_type, auto_schema)}
        case types.DictType():
            return {"type": "object", "additionalProperties": _build_schema(node.value_type, auto_schema)}
        case types.CustomType() if node.cls is object:
            return dict(_SCALAR_SCHEMAS[types.AnyType])
    return dict(_SCALAR_SCHEMAS[type(node)])
