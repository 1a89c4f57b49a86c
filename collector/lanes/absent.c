/* Lanes mode in a build without the Sanitizer API's headers: it says what to install. */
#include "collector/instrument.h"
#include "collector/vendor/sanitizer_library.h"

static bool subscribe(struct run_row *run, struct error *error) {
    (void)run;
    return sanitizer_load(error);
}

const struct instrument lanes_instrument = {.subscribe = subscribe};
