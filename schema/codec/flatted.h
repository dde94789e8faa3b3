/* The "flatted" form of JSON: one array, in whose objects and arrays each string is an index. */
#pragma once

#include "schema/codec/json.h"

/*
 * Append the plain JSON. A reference to a value that contains it becomes "[circular]". Fails if
 * that would be more than 200 times the size, beyond a first 8 MiB, or more than 256 MiB.
 */
MUST_USE bool flatted_expand(struct json table, struct buf *out, struct err *err);
