"""The workloads' right answers, for live runs, saved recordings and the model alike."""

# (cols block, rows block): L1 store sectors of store_by_cols and of store_by_rows.
MATRIX_FILL = {
    ((2, 32), (16, 32)): (2097152, 2097152),
    ((4, 32), (8, 32)): (2097152, 2097152),
    ((8, 32), (4, 32)): (4194304, 4194304),
    ((32, 32), (32, 32)): (16777216, 2097152),
}

WARPS = 32768

# Load requests and sectors.
PATTERN_LOADS = {
    "contiguous_float": (WARPS, 4 * WARPS),
    "contiguous_double": (WARPS, 8 * WARPS),
    "contiguous_float4": (WARPS, 16 * WARPS),
    "shifted_float": (WARPS, 5 * WARPS),
    "stride_2": (WARPS, 8 * WARPS),
    "stride_8": (WARPS, 32 * WARPS),
    "stride_32": (WARPS, 32 * WARPS),
    "float3_copy": (3 * WARPS, 36 * WARPS),
    "broadcast_float": (WARPS, WARPS),
    "broadcast_float4": (WARPS, WARPS),
    "hashed_gather": (WARPS, 32 * WARPS),
    "partial_block": (2 * 4096, 5 * 4096),
    "async_copy": (WARPS, 16 * WARPS),
    "struct_of_doubles": (98304, 2359296),
    "flat_doubles": (98304, 786432),
}

# Store requests and sectors.
PATTERN_STORES = {
    "struct_of_doubles": (98304, 2359296),
    "flat_doubles": (98304, 786432),
    "vector_add": (1563, 6250),
}

# Every cause but "ideal" that a kernel's sites have. Kernels that are not listed have none.
PATTERN_CAUSES = {
    "shifted_float": "misaligned",
    "odd_pitch": "misaligned",
    "stride_2": "strided",
    "stride_8": "strided",
    "stride_32": "strided",
    "atomic_strided": "strided",
    "float3_copy": "interleaved",
    "pair_fields": "interleaved",
    "struct_of_doubles": "interleaved",
    "chunk_per_thread": "interleaved",
    "broadcast_float": "broadcast",
    "broadcast_float4": "broadcast",
    "hashed_gather": "scattered",
    "local_array": "scattered",
    "alternate_lanes": "inactive_lanes",
    "divergent_loop": "inactive_lanes",
    "narrow_block": "block_shape",
    "transpose_naive": "block_shape",
    "transpose_tile": "bank_conflict",
}

# The kind of fix, the bad form, the fixed form, and the sites that it is about.
PATTERN_FIXES = [
    ("align_offset", "shifted_float", "contiguous_float", "global", "load"),
    ("pad_pitch", "odd_pitch", "padded_pitch", "global", "load"),
    ("struct_of_arrays", "float3_copy", "float3_planes", "global", "store"),
    ("struct_of_arrays", "stride_8", "contiguous_float", "global", "load"),
    ("struct_of_arrays", "atomic_strided", "atomic_contiguous", "global", "atomic"),
    ("vector_access", "pair_fields", "pair_vector", "global", "load"),
    ("interleave_lanes", "chunk_per_thread", "lanes_interleaved", "global", "load"),
    ("interleave_lanes", "struct_of_doubles", "flat_doubles", "global", "store"),
    ("block_shape", "narrow_block", "wide_block", "global", "load"),
    ("shared_tile", "transpose_naive", "transpose_padded", "global", "store"),
    ("pad_shared", "transpose_tile", "transpose_padded", "shared", "load"),
]


def causes(sites):
    found = {(site["kernel"], site["cause"]) for site in sites if site["cause"] != "ideal"}
    return sorted(found)


def totals(sites, kernel, space, op, fix=None):
    """A kernel's cost and lines at such sites: as traced, or as `fix` predicts them."""
    chosen = [s for s in sites if (s["kernel"], s["space"], s["op"]) == (kernel, space, op)]
    assert chosen, f"{kernel} has no {space} {op}"
    if fix:
        chosen = [next(f for f in site["fixes"] if f["kind"] == fix) for site in chosen]
    names = ["wavefronts"] if space == "shared" else ["sectors", "lines"]
    return [sum(item[f"predicted_{name}" if fix else name] for item in chosen) for name in names]
