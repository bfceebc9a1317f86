from briskmlp.engine.simd import target

from . import briskmlp


def prepare(workload, X, Y, threads):
    if not (workload.suits_bfloat16 and target.has_bfloat16()):
        return None
    return briskmlp.prepare(workload, X, Y, threads, "bfloat16")
