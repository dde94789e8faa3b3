#include "tui/cli/browsing.h"

#include <unistd.h>

#include "tui/screen/browse.h"

bool browsing_possible(void)
{
	return isatty(STDIN_FILENO) && output_is_terminal();
}

bool browsing_run(struct reader *reader, const struct call *call, struct reference at, bool replay,
		  struct err *err)
{
	struct buf filter = {0};
	bool failed = false;

	for (const struct option *option = filter_options; option->name; option++) {
		const char *value = call_value(call, option->name);

		if (value)
			buf_printf(&filter, strchr(value, ' ') ? "--%s \"%s\" " : "--%s %s ",
				   option->name, value);
	}
	const struct browse browse = {.log = call->log,
				      .catalog = reader->catalog,
				      .at = at,
				      .replay = replay,
				      .filter = buf_slice(&filter)};
	bool ok = browse_log(&browse, &failed, err);

	if (failed && !reader->catalog->fault.kind)
		err_fill(&reader->catalog->fault, ERR_DAMAGED, "this log failed verification");
	buf_free(&filter);
	return ok;
}
