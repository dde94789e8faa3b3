/* A log's public identity, as `init` and `trust` print it. */
#pragma once

#include "logd/store/store.h"
#include "tui/cli/command.h"

/* The trust file, or with --json an object. */
void identity_add(struct buf *out, const struct call *call, const struct trust *trust);
