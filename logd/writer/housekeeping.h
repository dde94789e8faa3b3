/* What a log needs from time to time. */
#pragma once

#include "logd/writer/writer.h"

/*
 * Call it outside a transaction, at the start and about once a minute. Rotates the epoch key and
 * applies the retention policy once a day, and finishes erasures that a crash or a reader held up.
 */
MUST_USE bool writer_housekeep(struct writer *writer, struct err *err);
