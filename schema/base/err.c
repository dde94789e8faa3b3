#include "schema/base/err.h"

#include <errno.h>
#include <stdio.h>

#include "schema/base/buf.h"

void err_fill(struct err *err, enum err_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	err->kind = kind;
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
}

PRINTF_LIKE(3, 0)
static void fill_with_cause(struct err *err, const char *cause, const char *format, va_list args)
{
	struct buf text = {0};

	buf_vprintf(&text, format, args);
	/* A long path must not push the cause out. */
	text.len = MIN(text.len, sizeof(err->text) / 2);
	buf_printf(&text, ": %s", cause);
	snprintf(err->text, sizeof(err->text), "%s", buf_str(&text));
	buf_free(&text);
}

void err_fill_errno(struct err *err, const char *format, ...)
{
	int code = errno;
	va_list args;

	if (code == ENOENT)
		err->kind = ERR_MISSING;
	else
		err->kind = code == ENOSPC || code == EDQUOT ? ERR_FULL : ERR_SYSTEM;
	va_start(args, format);
	fill_with_cause(err, strerror(code), format, args);
	va_end(args);
}

void err_prefix(struct err *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill_with_cause(err, err->text, format, args);
	va_end(args);
}
