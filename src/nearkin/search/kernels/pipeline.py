"""Numba's compiler, less the work that kernels have no use for.

It optimises and assembles every function, and then again within each caller. Only a kernel is ever
run, so here a routine stays as plain IR until it is linked into one.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat these, and there are no references to prune."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """The loops that matter are unrolled by hand, and the rest only take longer to assemble."""
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _RoutineLibrary(_KernelLibrary):
    def add_ir_module(self, module: Any) -> None:
        """Until its callees are inlined a routine looks small, and would be copied to each call."""
        for function in module.functions:
            if not (function.is_declaration or "alwaysinline" in function.attributes):
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to record the function's Python environment."""
        return SimpleNamespace(set_env=lambda *_: None)


class Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _RoutineLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
