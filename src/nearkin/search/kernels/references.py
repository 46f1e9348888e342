"""Passing a NamedTuple by its address.

Numba copies a tuple field by field at each call and assignment, and ours hold hundreds of words.
Most of the time to compile a screen would go into undoing those copies.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from nearkin.search.kernels.vectors import Value


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"Reference({target})")

    def field(self, name: str) -> Any:
        """The type of a field. One that is a NamedTuple is itself reached by reference."""
        kind = self.target.types[self.target.fields.index(name)]
        return _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        address = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, address)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.field(name) if name in reference.target.fields else None


@lower_getattr_generic(_Reference)
def _read_field(_: Any, builder: Any, reference: _Reference, address: Value, name: str) -> Value:
    field = cgutils.gep_inbounds(builder, address, 0, reference.target.fields.index(name))
    return field if isinstance(reference.field(name), _Reference) else builder.load(field)


@intrinsic
def by_reference(_: Any, fields: Any) -> Any:
    """Stands in for a NamedTuple, until the function that calls this returns."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(fields)(fields), emit
