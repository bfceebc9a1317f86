"""A shorter way through Numba, which halves the time of a first run.

Numba optimises and generates machine code for every function, and then does it all again for each
caller that it is linked into. Here only the functions that Python asks for get that treatment.
"""

from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager

# Numba's other passes are for arrays, closures, `with` and the like, which kernels do without.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class Outer(CompilerBase):
    """For a kernel that gets machine code."""

    def define_pipelines(self) -> list[PassManager]:
        state, manager = self.state, self.passes()
        library = _Unoptimised if state.flags.no_compile else _Optimised
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        manager.finalize()
        return [manager]

    def passes(self) -> PassManager:
        manager = PassManager("nopython")
        for stage in PASSES:
            manager.add_pass(stage, stage.name())
        return manager


class Inner(Outer):
    """For a kernel that is only ever linked into others."""

    def define_pipelines(self) -> list[PassManager]:
        self.state.flags.no_compile = True
        return super().define_pipelines()


class _Optimised(JITCodeLibrary):
    """Optimised once. Numba's earlier rounds are for reference counts, which kernels lack."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class _Unoptimised(_Optimised):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
