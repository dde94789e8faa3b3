#include "tui/cli/reading.h"

bool reader_open(struct reader *reader, const struct call *call, struct err *err)
{
	if (!catalog_open(call->log, &reader->catalog, err))
		return false;
	for (const struct option *option = filter_options; call->command->filters && option->name;
	     option++) {
		const char *value = call_value(call, option->name);

		if (value && !filter_set(&reader->filter, reader->catalog, slice_str(option->name),
					 slice_str(value), err))
			return err_wrap(err, "--%s", option->name);
	}
	return true;
}

bool reader_load(struct reader *reader, const char *text, struct timeline *timeline,
		 uint64_t *ret_step, struct err *err)
{
	struct reference reference;

	if (!reference_resolve(reader->catalog, slice_str(text), ret_step ? REFERENCE_STEP : 0,
			       &reference, err) ||
	    !timeline_load(timeline, reader->catalog, reference.session, err))
		return false;
	reader->damaged |= timeline->failed > 0;
	if (ret_step)
		*ret_step = reference.step;
	return !reference.step || timeline_has_step(timeline, reference.step, err);
}

enum status reader_finish(struct reader *reader, bool ok, const struct err *err)
{
	enum status status = STATUS_DONE;

	output_flush(&reader->out);
	output_wait_for_pager();
	if (reader->damaged || (reader->catalog && reader->catalog->fault.kind)) {
		say("WARNING: %s; run `tracewax verify`",
		    reader->damaged ? "some of these steps are not what was signed"
				    : reader->catalog->fault.text);
		status = STATUS_NO;
	}
	catalog_close(reader->catalog);
	filter_free(&reader->filter);
	buf_free(&reader->out);
	return ok ? status : fail(err);
}
