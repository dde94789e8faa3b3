#include "schema/base/err.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void err_fill(struct err *err, enum err_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	err->kind = kind;
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
}

void err_from_errno(struct err *err)
{
	const int code = errno;
	enum err_kind kind = code == ENOSPC || code == EDQUOT ? ERR_FULL : ERR_SYSTEM;

	err_fill(err, code == ENOENT ? ERR_MISSING : kind, "%s", strerror(code));
	errno = code;
}

void err_prefix(struct err *err, const char *format, ...)
{
	const struct err cause = *err;
	char doing[sizeof(err->text) / 2 + 1]; /* a long path must not push the cause out */
	va_list args;

	va_start(args, format);
	vsnprintf(doing, sizeof(doing), format, args);
	va_end(args);
	err_fill(err, cause.kind, "%s: %s", doing, cause.text);
}
