#include "tui/cli/browsing.h"
#include "tui/cli/commands.h"
#include "tui/cli/print_steps.h"

static void print_steps(struct reader *reader, const struct timeline *timeline, uint64_t only,
			bool json)
{
	enum step_form form = only ? FORM_FULL : FORM_CONTENT;

	if (!json)
		print_session_heading(&reader->out, timeline);
	for (size_t i = 0; i < timeline->steps.len && output_flush(&reader->out); i++) {
		const struct step *step = &timeline->steps.items[i];

		if ((!only || only == step->number) && filter_allows_step(&reader->filter, step))
			print_step(&reader->out, timeline, step, json ? FORM_JSON : form);
	}
}

static enum status run(struct call *call)
{
	bool json = call_flag(call, "json");
	struct reader reader = {0};
	struct timeline timeline = {0};
	uint64_t step = 0;
	struct err err;
	bool ok = reader_open(&reader, call, &err) &&
		  reader_load(&reader, call->args.items[0], &timeline, &step, &err) &&
		  call_count(call, "step", &step, &err) &&
		  (!call_flag(call, "step") || timeline_has_step(&timeline, step, &err));

	if (ok && !json && browsing_possible())
		ok = browsing_run(&reader, call, (struct reference){timeline.row.id, step}, true,
				  &err);
	else if (ok && filter_allows_row(&reader.filter, &timeline.row))
		print_steps(&reader, &timeline, step, json);
	timeline_free(&timeline);
	return reader_finish(&reader, ok, &err);
}

const struct command command_replay = {
	.name = "replay",
	.group = GROUP_READ,
	.summary = "Step through a session, forward and back",
	.usage = "SESSION[:STEP]",
	.description =
		"On a terminal, plays the session back: Space plays and pauses, h and l step, and\n"
		"< and > set the speed. Piped, it prints the steps, or the one that was named.\n"
		"It executes nothing.",
	.examples = "tracewax replay run-7\n"
		    "tracewax replay run-7 --step 12\n"
		    "tracewax replay run-7 --json | jq .kind",
	.options =
		(const struct option[]){
			{.name = "step",
			 .value = "N",
			 .help = "Start at this step; piped, print it alone"},
			OPTION_JSON,
			{0},
		},
	.min_args = 1,
	.max_args = 1,
	.filters = true,
	.run = run,
};
