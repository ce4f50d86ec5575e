"""Counts flops in the compiler, and refuses float work that it cannot count.

While numba lowers a function, each statement that does float arithmetic also adds to a local integer. A function hands
that tally to its caller, and the kernel that Python called adds it to its run's total. LLVM folds the additions
into the loops' trip counts, so they are nearly free.
"""

import ctypes
import math
import operator
from typing import Any

import numpy as np
from llvmlite import binding
from llvmlite import ir as llvm
from numba.core import cgutils, compiler, errors, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass

from kume.algorithms.compute.lanes import FLOPS_A_LANE, Lanes
from kume.algorithms.compute.linking import LeanLowering
from kume.algorithms.compute.run import FLOPS_KEY

_ARITHMETIC = {
    getattr(operator, prefix + name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for prefix in ("", "i")
}
_FLOPS_A_CALL = dict.fromkeys((math.sqrt, math.exp, math.log, math.log1p, math.pow, math.asin), 1) | dict.fromkeys(
    (abs, min, max, len, bool, int, float, round, np.rint, math.floor, math.isnan, math.isinf), 0
)

# Compiled code finds these by name, not by address, so it can be cached on disk.
_KEY, _LOOK_UP = "kume_flops_key", "kume_thread_value"
binding.add_symbol(_KEY, FLOPS_KEY.value)
binding.add_symbol(_LOOK_UP, ctypes.cast(ctypes.pythonapi.PyThread_tss_get, ctypes.c_void_p).value)


class UncountableError(errors.NumbaError):
    """A kernel does float work whose flops the compiler cannot see."""


def _holds_floats(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(_holds_floats(member) for member in kind)
    if isinstance(kind, types.Array | Lanes):
        return _holds_floats(kind.dtype)
    return isinstance(kind, types.Float | types.Complex)


class _CountingLower(lowering.Lower):
    """A tally travels in the slot that numba gives every call for an exception, which a plain return leaves unused."""

    def pre_lower(self) -> None:
        super().pre_lower()
        self._tally = cgutils.alloca_once_value(self.builder, cgutils.intp_t(0))

    def lower_inst(self, statement: Any) -> None:
        if flops := self._flops(statement):
            self._count(cgutils.intp_t(flops))
        if isinstance(statement, ir.Return):
            self._hand_over(self.builder.load(self._tally))
        super().lower_inst(statement)

    def _lower_call_normal(self, callee: Any, call: Any, signature: Any) -> Any:
        block, before = self.builder.block, len(self.builder.block.instructions)
        answer = super()._lower_call_normal(callee, call, signature)
        if isinstance(callee, types.Dispatcher):
            (slot,) = [each.args[1] for each in block.instructions[before:] if isinstance(each, llvm.CallInstr)]
            self._count(self.builder.ptrtoint(self.builder.load(slot), cgutils.intp_t))
        return answer

    def _count(self, flops: Any) -> None:
        self.builder.store(self.builder.add(self.builder.load(self._tally), flops), self._tally)

    def _hand_over(self, tally: Any) -> None:
        if self.flags.no_cpython_wrapper:
            slot = self.function.args[1]
            self.builder.store(self.builder.inttoptr(tally, slot.type.pointee), slot)
        else:
            key = self.module.globals.get(_KEY) or llvm.GlobalVariable(self.module, tally.type, _KEY)
            look_up = cgutils.get_or_insert_function(self.module, llvm.FunctionType(key.type, [key.type]), _LOOK_UP)
            total = self.builder.call(look_up, [key])
            with self.builder.if_then(cgutils.is_not_null(self.builder, total)):  # null outside any run
                self.builder.atomic_rmw("add", total, tally, "monotonic")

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
