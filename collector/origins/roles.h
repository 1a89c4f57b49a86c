/* What the frames of a stack mean. Pure, so it is tested without a GPU. */
#ifndef SECTORLENS_ORIGINS_ROLES_H
#define SECTORLENS_ORIGINS_ROLES_H

#include "schema/rows.h"

/* From its frames, sets the origin, the operator and the autograd node. */
void stack_find_roles(struct stack_row *stack);

/* "aten::add_" for at::_ops::add__Tensor::call, or NULL. The caller frees it. */
char *operator_of_function(const char *function);

#endif
