/* Says of each erased step when it was erased, by whom and why. */
#pragma once

#include "replay/session/timeline.h"

/* A step that no order covers has failed its proof. */
MUST_USE bool erased_explain(struct timeline *timeline, struct catalog *catalog, struct err *err);
