/* `verify --ask`, which tracewax-verify leaves out because it needs the network. */
#pragma once

#include "replay/verify/anchors.h"

/* Add each witness's newest checkpoint of the log that is expected in `dir`. */
MUST_USE bool ask_witnesses(const char *dir, struct anchors *anchors, struct err *err);
