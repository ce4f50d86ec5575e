"""Counts flops in the compiler, and refuses float work that it cannot count.

While numba lowers a kernel, each statement that does float arithmetic also adds to a local integer, which joins a
process-wide total when the kernel returns. LLVM folds those additions into the loops' trip counts, so they are nearly
free.
"""

import math
import operator
import threading
from typing import Any

import numpy as np
from llvmlite import binding
from llvmlite import ir as llvm
from numba.core import cgutils, compiler, errors, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass

from algorithms.compute.lanes import FLOPS_A_LANE, Lanes
from algorithms.compute.linking import LeanLowering

_ARITHMETIC = {
    getattr(operator, prefix + name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for prefix in ("", "i")
}
_FLOPS_A_CALL = dict.fromkeys((math.sqrt, math.exp, math.log, math.log1p, math.pow, math.asin), 1) | dict.fromkeys(
    (abs, min, max, len, bool, int, float, round, np.rint, math.floor, math.isnan, math.isinf), 0
)

# Threads add to different cache lines of the total, chosen by where their stacks lie, so that they do not contend.
_STRIPES, _STRIPE_WORDS = 61, 16
_total = np.zeros(_STRIPES * _STRIPE_WORDS, np.int64)
_outside_kernels = threading.Lock()
# Compiled code finds the total by name, not by address, so it can be cached on disk.
_SYMBOL = "kume_flops"
binding.add_symbol(_SYMBOL, _total.ctypes.data)


class UncountableError(errors.NumbaError):
    """A kernel does float work whose flops the compiler cannot see."""


def flops_so_far() -> int:
    return int(_total.sum())


def add_flops(flops: int) -> None:
    """Accounts for work outside kernels whose count is known."""
    with _outside_kernels:
        _total[1] += flops  # a word that no stripe uses


def _holds_floats(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(_holds_floats(member) for member in kind)
    if isinstance(kind, types.Array | Lanes):
        return _holds_floats(kind.dtype)
    return isinstance(kind, types.Float | types.Complex)


class _CountingLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._tally = cgutils.alloca_once_value(self.builder, cgutils.intp_t(0))
        statements = [statement for block in self.blocks.values() for statement in block.body]
        self._does_flops = sum(self._flops(statement) for statement in statements) > 0

    def lower_inst(self, statement: Any) -> None:
        if flops := self._flops(statement):
            self.builder.store(self.builder.add(self.builder.load(self._tally), cgutils.intp_t(flops)), self._tally)
        if isinstance(statement, ir.Return) and self._does_flops:
            self._add_tally_to_total()
        super().lower_inst(statement)

    def _add_tally_to_total(self) -> None:
        builder, word = self.builder, cgutils.intp_t
        total = self.module.globals.get(_SYMBOL) or llvm.GlobalVariable(self.module, word, _SYMBOL)
        stack_megabyte = builder.lshr(builder.ptrtoint(cgutils.alloca_once(builder, word), word), word(20))
        offset = builder.mul(builder.urem(stack_megabyte, word(_STRIPES)), word(_STRIPE_WORDS))
        builder.atomic_rmw("add", builder.gep(total, [offset]), builder.load(self._tally), "monotonic")

    def _flops(self, statement: Any) -> int:
        if not (isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr)):
            return 0
        expression, result = statement.value, self.typeof(statement.target.name)
        if expression.op not in ("binop", "inplace_binop", "unary", "arrayexpr", "call"):
            return 0
        kinds = [result, *(self.typeof(variable.name) for variable in expression.list_vars())]
        width = result.count if isinstance(result, Lanes) else 1
        if expression.op == "call":
            return width * self._flops_of_call(expression, kinds)
        if any(isinstance(kind, types.Array | types.Complex) and _holds_floats(kind) for kind in kinds):
            raise UncountableError("cannot count an operator on whole arrays: write the loop", loc=expression.loc)
        return width if _holds_floats(result) and expression.fn in _ARITHMETIC else 0

    def _flops_of_call(self, call: Any, kinds: list[Any]) -> int:
        callee = self.typeof(call.func.name)
        if isinstance(callee, types.Dispatcher):
            if callee.dispatcher._compiler.pipeline_class is CountingCompiler:
                return 0  # it counts its own
            raise UncountableError(f"cannot count inside {callee.dispatcher}: make it a kernel", loc=call.loc)
        if isinstance(callee, types.BoundFunction):
            kinds = [*kinds, callee.this]
        if isinstance(callee, types.NumberClass | types.NamedTupleClass) or not any(map(_holds_floats, kinds)):
            return 0
        function = getattr(self.func_ir.get_definition(call.func), "value", None)
        flops = FLOPS_A_LANE.get(function, _FLOPS_A_CALL.get(getattr(callee, "typing_key", None)))
        if flops is None:
            raise UncountableError(f"cannot count the flops of {callee}", loc=call.loc)
        return flops


class _CountingLowering(LeanLowering):
    _name = "counting_lowering"
    lowering_class = _CountingLower


register_pass(mutates_CFG=True, analysis_only=False)(_CountingLowering)


class CountingCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CountingLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
