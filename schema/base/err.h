/*
 * A function that fails returns false and fills its caller's `struct err`; callers add what they
 * were doing. The text may quote logged bytes, so whoever prints it escapes it.
 */
#pragma once

#include "schema/base/base.h"

enum err_kind {
	ERR_NONE,
	ERR_USAGE,
	ERR_INPUT,
	ERR_SYSTEM,
	ERR_MISSING, /* no such file or log */
	ERR_DAMAGED, /* the log's own bytes are wrong */
	ERR_FULL,    /* the disk is full; the same call may work later */
};

struct err {
	enum err_kind kind;
	char text[768];
};

PRINTF_LIKE(3, 4) void err_fill(struct err *err, enum err_kind kind, const char *format, ...);
void err_from_errno(struct err *err);
PRINTF_LIKE(2, 3) void err_prefix(struct err *err, const char *format, ...);
#define err_fill_errno(err, ...) (err_from_errno(err), err_prefix(err, __VA_ARGS__))

static inline bool err_failed(void)
{
	return false;
}

/* All three yield false. They are macros so that static analysis can see that. */
#define err_set(...) (err_fill(__VA_ARGS__), err_failed())
#define err_errno(...) (err_fill_errno(__VA_ARGS__), err_failed())
#define err_wrap(...) (err_prefix(__VA_ARGS__), err_failed())
