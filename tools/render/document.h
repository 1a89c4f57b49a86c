/* Kernels, sites and findings as JSON and CSV. docs/output.md describes the fields. */
#ifndef SECTORLENS_DOCUMENT_H
#define SECTORLENS_DOCUMENT_H

#include "tools/analysis/advice.h"
#include "tools/analysis/compare.h"
#include "tools/render/fields.h"

/* These write members into an object that is open. */
void put_recording(struct json *json, const struct profile *profile);
void put_kernel(struct json *json, const struct kernel *kernel);
void put_origin(struct json *json, const struct launch_origin *origin);
void put_identity(struct json *json, const struct kernel *kernel);
void put_prediction(struct json *json, const struct gain *gain); /* may be NULL */
void put_site(struct json *json, const struct site *site);

/* The busy time, the transfers and the joint traffic, as members of an open object. */
void put_other_work(struct json *json, const struct profile *profile);

void write_report_json(FILE *out, const struct profile *profile, const struct advice *advice,
                       struct row_stream *launches);
void write_report_csv(FILE *out, const struct profile *profile);
void write_explanation_json(FILE *out, const struct profile *profile);
void write_diff_json(FILE *out, const struct comparison *comparison);

#endif
