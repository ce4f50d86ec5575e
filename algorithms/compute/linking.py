"""Keeps compiling short, by leaving out the work of numba's that kernels do not need.

numba optimises each function three times and makes machine code for it, then does all that again inside every caller.
Here a function that another calls stays plain LLVM code, and only a kernel that Python calls is optimised, once.
"""

from typing import Any

from llvmlite.binding import Linkage, set_option
from numba.core import codegen, typed_passes

# Unrolling loops of unknown length doubles the code, and most here are over a few features.
set_option("kume", "-unroll-runtime=false")


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":  # it unpacks Python's arguments: long code, and brief work
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:  # a callee, which may then be fitted to its callers
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


class _CalleeLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LeanLowering(typed_passes.NativeLowering):
    def run_pass(self, state: Any) -> bool:
        is_callee = state.flags.no_cpython_wrapper
        library_class = _CalleeLibrary if is_callee else _KernelLibrary
        state.library = library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.flags.no_compile = is_callee
        super().run_pass(state)
        if is_callee:
            # Callers look the function up by its entry point, and never call that: any built-in of its own will do.
            state.cr = state.cr._replace(cfunc=state.library.__sizeof__)
            state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return True
