"""Short vectors for kernels: one operation on several points at once.

A `Lanes` value lives in vector registers, and takes arithmetic and comparison operators, with another of its type or
with a scalar. Spelling vectors out, rather than hoping that a loop vectorises, keeps a kernel's speed from depending
on the optimiser's mood. LLVM splits them to fit the processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any  # annotates a `Lanes` value inside a kernel

FLOPS_A_LANE: dict[Any, int] = {}


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"{dtype}x{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _primitive(flops: int = 0) -> Callable[[Callable[..., Any]], Any]:
    def register(definition: Callable[..., Any]) -> Any:
        function = intrinsic(prefer_literal=True)(definition)
        FLOPS_A_LANE[function] = flops
        return function

    return register


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _widen(context: Any, builder: Any, values: Any, kinds: Any, lanes: Lanes) -> list[Any]:
    """Copies each scalar among the values into every lane."""
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    all_first = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)

    def widen(value: Any, kind: Any) -> Any:
        first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
        return builder.shuffle_vector(first, empty, all_first)

    return [value if kind == lanes else widen(value, kind) for value, kind in zip(values, kinds, strict=True)]


def _call_llvm(builder: Any, name: str, operands: list[Any]) -> Any:
    vector = operands[0].type
    signature = ir.FunctionType(vector, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), operands)


def _elementwise(emit: Callable[..., Any], lanes: Lanes) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_widen(context, builder, values, signature.args, lanes))

    return generate


def _define_operator(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        lanes = _first_lanes(left, right)
        return Lanes(types.boolean, lanes.count) if lanes and compares else lanes

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _elementwise(emit, _first_lanes(*signature.args))(context, builder, signature, values)

    type_callable(function)(lambda _: result_type)
    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *operands)(generate)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        compare = builder.icmp_signed if isinstance(left.type.element, ir.IntType) else builder.fcmp_ordered
        return compare(symbol, left, right)

    return emit


for _name, _emit in {
    "add": ir.IRBuilder.fadd,
    "sub": ir.IRBuilder.fsub,
    "mul": ir.IRBuilder.fmul,
    "truediv": ir.IRBuilder.fdiv,
    "pow": lambda builder, base, exponent: _call_llvm(builder, "pow", [base, exponent]),
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _emit)
    _define_operator(getattr(operator, f"__i{_name}__"), _emit)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), compares=True)


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: Lanes) -> Any:
    """Where `array[index]` lies, for the array and index that begin a call's arguments."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    if isinstance(kinds[1], types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    else:
        parts = zip(values[1:2], kinds[1:2], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


@_primitive()
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The `count` values that start at `array[index]`. The array is C-contiguous and the count a constant."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, lanes), align=1)

    return lanes(array, index, count), generate


@_primitive()
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Writes the lanes from `array[index]` onwards."""
    if array.dtype != lanes.dtype or array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values, lanes), align=1)

    return types.none(array, index, lanes), generate


@_primitive()
def spread(_: Any, value: Any, count: Any) -> Any:
    """The value in each of `count` lanes."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(types.unliteral(value), count.literal_value)
    return lanes(value, count), _elementwise(lambda _builder, widened, _count: widened, lanes)


@_primitive()
def lane(_: Any, lanes: Any, position: Any) -> Any:
    """One lane's value."""
    return lanes.dtype(lanes, types.intp), lambda _context, builder, _signature, values: builder.extract_element(
        *values
    )


@_primitive()
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the mask holds and `otherwise` elsewhere; one of the two may be a scalar."""
    lanes = _first_lanes(chosen, otherwise)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_widen(context, builder, values[1:], signature.args[1:], lanes))

    return lanes(mask, chosen, otherwise), generate


@_primitive()
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in its lowest bit: true if any lane holds."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), generate


@_primitive()
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, for walking through `bits`."""
    return types.int64(types.int64), lambda _context, builder, _signature, values: builder.cttz(
        *values, cgutils.true_bit
    )


@_primitive()
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, values: builder.ctpop(*values)


def _picking(symbol: str) -> Any:
    def pick(_: Any, left: Any, right: Any) -> Any:
        lanes = _first_lanes(left, right)
        emit = _elementwise(lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b), lanes)
        return lanes(left, right), emit

    return _primitive()(pick)


smaller = _picking("<")
larger = _picking(">")


def _converting(dtype: Any, emit: Callable[..., Any]) -> Any:
    def convert(_: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, values[0], context.get_value_type(signature.return_type))

        return Lanes(dtype, lanes.count)(lanes), generate

    return _primitive()(convert)


single = _converting(types.float32, ir.IRBuilder.fptrunc)
double = _converting(types.float64, ir.IRBuilder.fpext)


@_primitive()
def magnitude(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _elementwise(lambda builder, value: _call_llvm(builder, "fabs", [value]), lanes)


@_primitive(flops=1)
def root(_: Any, lanes: Any) -> Any:
    """Square roots."""
    return lanes(lanes), _elementwise(lambda builder, value: _call_llvm(builder, "sqrt", [value]), lanes)


@_primitive(flops=2)
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, fused where the processor can: the last bit differs between machines."""
    emit = _elementwise(lambda builder, *values: _call_llvm(builder, "fmuladd", list(values)), addend)
    return addend(left, right, addend), emit


@_primitive(flops=1)
def exponential(_: Any, lanes: Any) -> Any:
    """e^x for doubles up to 709, to 1e-14; below −708, as at −708. The C library's does not vectorise."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        floats, integers = values[0].type, ir.VectorType(ir.IntType(64), lanes.count)

        def fused(left: Any, right: Any, addend: Any) -> Any:
            operands = [floats(each) if isinstance(each, float) else each for each in (left, right, addend)]
            return _call_llvm(builder, "fmuladd", operands)

        x = builder.select(builder.fcmp_ordered("<", values[0], floats(-708.0)), floats(-708.0), values[0])
        # x = n ln 2 + r. Adding the shifter rounds n to an integer, and leaves it, biased, in the lowest bits.
        shifter = 1.5 * 2**52 + 1023
        shifted = fused(x, 1 / math.log(2), shifter)
        n = builder.fsub(shifted, floats(shifter))
        r = fused(n, -1.9082149292705877e-10, fused(n, -0.6931471803691238, x))
        series = 1 / math.factorial(11)
        for power in range(10, -1, -1):
            series = fused(series, r, 1 / math.factorial(power))
        return builder.fmul(
            series, builder.bitcast(builder.shl(builder.bitcast(shifted, integers), integers(52)), floats)
        )

    return lanes(lanes), generate


@_primitive(flops=1)
def lane_sum(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, added pairwise, in every lane."""
    return lanes(lanes), _folding(ir.IRBuilder.fadd)


@_primitive()
def lane_min(_: Any, lanes: Any) -> Any:
    """The least of the lanes, in every lane."""
    return lanes(lanes), _folding(lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b))


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        folded, count = values[0], values[0].type.count
        for step in range(count.bit_length() - 1):
            partners = ir.VectorType(cgutils.int32_t, count)([position ^ (1 << step) for position in range(count)])
            folded = combine(builder, folded, builder.shuffle_vector(folded, folded, partners))
        return folded

    return generate
