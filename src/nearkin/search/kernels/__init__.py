"""The compiled loops, and the only imports of Numba.

A screen (`dense`, `byte_tile`, `amx_tile`, `tree`, `sparse`, `plain`) walks the stored rows and
offers some to the shortlists (`collect`). `margins` proves which rows may be passed over, and
`exact` defines the distances. `vectors`, `lanes`, `dots`, `amx`, `instructions` and `references`
add what Numba's language lacks.

Kernels allocate nothing, check no bounds and release the GIL. Their callers hand them writeable,
C-ordered arrays of fixed dtypes, because each other variant would be compiled afresh.
"""
