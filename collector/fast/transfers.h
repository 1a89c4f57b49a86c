/* The driver's calls that copy or set memory. */
#ifndef SECTORLENS_TRANSFERS_H
#define SECTORLENS_TRANSFERS_H

#include "collector/program/calls.h"

/* The stream that the call works on. False for a call that is not known to this build. */
bool transfer_stream(const struct api_call *call, CUstream *stream);

#endif
