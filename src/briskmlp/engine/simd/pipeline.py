"""A shorter way through Numba, which halves the time of a first run.

Numba optimises and generates machine code for every function, and then does it all again for each
caller that it is linked into. Here only the functions that Python asks for get that treatment.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

# Numba's other passes are for arrays, closures, `with` and the like, which kernels do without.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


@contextmanager
def remembering_signatures() -> Iterator[None]:
    """For each `+` or `<`, Numba would try all that the operator can mean, time and again.

    The caller holds Numba's compiler lock, so no other program's functions are typed meanwhile.
    """
    context = cpu_target.typing_context
    resolve = context.resolve_function_type

    def remembered(function: Any, args: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function):
            return resolve(function, args, keywords)
        if (key := (function, *args)) not in _SIGNATURES or _SIGNATURES[key] is None:
            _SIGNATURES[key] = resolve(function, args, keywords)
        return _SIGNATURES[key]

    context.resolve_function_type = remembered
    try:
        yield
    finally:
        context.resolve_function_type = resolve


_SIGNATURES: dict[Any, Any] = {}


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
