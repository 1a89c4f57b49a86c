/* Kernel names. Pure, so it is tested without a GPU. */
#ifndef SECTORLENS_NAMES_H
#define SECTORLENS_NAMES_H

#include <stdbool.h>

/* The name without return type and arguments: "ns::scale<float, 4>". The caller frees it. */
char *name_readable(const char *mangled);

/* A readable name without namespaces and template arguments: "scale". The caller frees it. */
char *name_base(const char *readable);

/* Whether it belongs to a library whose kernels wait for kernels on other GPUs. */
bool name_is_peer_kernel(const char *mangled);

#endif
