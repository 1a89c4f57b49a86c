/* The thread that names stacks and posts them to the journal. */
#ifndef SECTORLENS_ORIGINS_RESOLVER_H
#define SECTORLENS_ORIGINS_RESOLVER_H

#include "collector/origins/stack.h"

bool resolver_start(void);

/* Takes the stack over, and does not wait. */
void resolver_add(struct raw_stack *stack);

/* Waits, for a while, until every stack is posted. */
void resolver_finish(void);

#endif
