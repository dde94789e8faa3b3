/* `review`: have a model of the operator's choice read runs, and log its answers. */
#include <stdio.h>
#include <unistd.h>

#include "replay/review/job.h"
#include "schema/base/file.h"
#include "tui/cli/commands.h"
#include "tui/cli/masking.h"
#include "tui/common/investigator.h"
#include "tui/common/output_path.h"
#include "tui/common/review_endpoint.h"
#include "tui/print/hits.h"
#include "tui/print/review.h"

#define RESULTS_MAX (1024 * MIB)
#define BYTES_A_TOKEN 4

struct reviewing {
	const struct call *call;
	struct review_job job;
	struct review_endpoint endpoint;
	struct reader reader;
	struct arena arena;
};

static bool ask(void *context, struct slice request, struct buf *reply, struct err *err)
{
	struct reviewing *self = context;

	if (progress_possible())
		progress_draw("reviewing", self->job.taken - 1, self->job.requests);
	return review_endpoint_ask(&self->endpoint, request, reply, err);
}

static bool log_answer(void *context, const struct review_part *part,
		       const struct review_answer *answer, struct slice fields, struct err *err)
{
	struct reviewing *self = context;
	struct submitted logged;

	if (!investigator_log(self->reader.log, LOG_IS_OPEN,
			      &(struct submission){RECORD_REVIEW, part->row->id, fields}, &logged,
			      err))
		return false;
	progress_clear();
	print_review(&self->reader, self->call, &self->job.task, part, answer, logged.record);
	output_flush_now(&self->reader.out);
	return true;
}

static void say_passed_over(const struct review_part *part, const struct err *why)
{
	progress_clear();
	say("%.*s, from step %zu, was not reviewed: %s", SLICE_FMT(session_name(part->row)),
	    part->steps.items[0].number, why->text);
}

static void say_waiting(void)
{
	say("waiting for another review of this log, so that nothing is sent twice");
}

static const struct review_hooks hooks = {ask, log_answer, say_passed_over, say_waiting,
					  progress_show};

static bool read_logs(struct reviewing *self, enum review_stage stage, struct err *err)
{
	struct reader *reader = &self->reader;
	const char *model = call_value(self->call, "session-model");
	bool ok = true;

	reader->logs_opened = 0;
	while (ok && (ok = reader_next_log(reader, self->call, err)) && reader->catalog) {
		ok = (call_flag(self->call, "dry-run") || investigator_may_log(reader->log, err)) &&
		     (!model || filter_set(&reader->filter, reader->catalog, SLICE("model"),
					   slice_str(model), err)) &&
		     review_job_run(&self->job, stage, reader->catalog, &reader->filter, err);
		reader->damaged |= self->job.proof_failed;
		reader_take_damage(reader, &(struct sweep){.damage = self->job.damage});
	}
	return ok;
}

static bool announce(struct reviewing *self, struct err *err)
{
	const struct call *call = self->call;
	const char *where =
		self->endpoint.url ? self->endpoint.url : call_value(call, "write-batch");
	struct buf *out = &self->reader.out;
	char answer[8];

	say("%s in %s%s%s: %s with secrets masked, or roughly %s tokens",
	    text_amount(self->job.runs, "run").text,
	    text_amount(self->job.requests, "request").text, where ? " for " : "",
	    where ? where : "", text_bytes(self->job.bytes).text,
	    text_rounded(self->job.bytes / BYTES_A_TOKEN).text);
	if (self->job.requests && self->job.cutter.left_out)
		say("%s left out; --full sends them",
		    text_amount(self->job.cutter.left_out, "bookkeeping step").text);
	if (call_flag(call, "dry-run") && call_flag(call, "json"))
		buf_printf(out,
			   "{\"sessions\":%" PRIu64 ",\"requests\":%" PRIu64 ",\"bytes\":%" PRIu64
			   ",\"reviewed_before\":%" PRIu64 "}\n",
			   self->job.runs, self->job.requests, self->job.bytes, self->job.earlier);
	if (!self->job.requests || !self->endpoint.url || call_flag(call, "dry-run") ||
	    call_flag(call, "yes") || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return true;
	(void)fputs("Send it? [y/N] ", stderr);
	return (fgets(answer, sizeof(answer), stdin) && (answer[0] | 0x20) == 'y') ||
	       err_set(err, ERR_USAGE, "nothing was sent");
}

static bool write_batch(struct reviewing *self, const char *path, struct err *err)
{
	if (!outfile_open(&self->job.batch, path, err) || !read_logs(self, REVIEW_WRITE_BATCH, err))
		return false;
	review_batch_end(&self->job.batch.out, self->job.api);
	return outfile_publish(&self->job.batch, err);
}

static bool read_batch(struct reviewing *self, struct err *err)
{
	const char *path = NULL;
	bool ok = true;

	for (size_t place = 0; ok && (path = call_next_value(self->call, "read-batch", &place));) {
		struct buf text = {0};

		ok = file_read_text(path, RESULTS_MAX, &text, err) &&
		     (review_results_add(&self->job.results, arena_adopt(&self->arena, &text),
					 err) ||
		      err_wrap(err, "%s", path));
		buf_free(&text);
	}
	return ok && read_logs(self, REVIEW_READ_BATCH, err) &&
	       review_results_check_used(&self->job.results, err);
}

static bool read_options(struct reviewing *self, struct err *err)
{
	const struct call *call = self->call;
	const struct slice api = slice_str(call_value(call, "api"));
	const int ways = call_flag(call, "url") + call_flag(call, "write-batch") +
			 call_flag(call, "read-batch");
	struct review_job *job = &self->job;

	job->api = slice_is(api, "anthropic") ? REVIEW_ANTHROPIC : REVIEW_OPENAI;
	job->retry = call_flag(call, "retry");
	job->task = (struct review_task){.model = slice_str(call_value(call, "model")),
					 .question = slice_str(call_value(call, "question")),
					 .part_bytes = REVIEW_PART_USUAL,
					 .full = call_flag(call, "full")};
	if (!job->task.model.len || ways != 1)
		return call_lacks_arguments(call, err);
	if (api.ptr && !slice_is_any(api, WORDS("openai", "anthropic")))
		return err_set(err, ERR_USAGE, "--api is openai or anthropic");
	return call_either(call, "rubric", "question", err) &&
	       call_either(call, "read-batch", "dry-run", err) &&
	       call_count(call, "part-size", &job->task.part_bytes, err) &&
	       review_task_prepare(&job->task, call_value(call, "rubric"), &self->arena, err);
}

static bool review(struct reviewing *self, struct err *err)
{
	const struct call *call = self->call;
	const char *batch = call_value(call, "write-batch");

	if (!read_options(self, err))
		return false;
	if (call_flag(call, "read-batch"))
		return read_batch(self, err);
	if (!(batch ? check_output_path(call, batch, err)
		    : review_endpoint_open(&self->endpoint, call, self->job.api, err)) ||
	    !read_logs(self, REVIEW_COUNT, err) || !announce(self, err))
		return false;
	if (!self->job.requests || call_flag(call, "dry-run"))
		return true;
	return batch ? write_batch(self, batch, err)
		     : read_logs(self, REVIEW_SEND, err) ||
			       err_wrap(err, "the same command resumes after this");
}

static void conclude(struct reviewing *self)
{
	const uint64_t *labels = self->job.labels;

	if (labels[LABEL_FLAGGED] + labels[LABEL_UNSURE] + labels[LABEL_CLEAR])
		say("parts labelled by the model: %s flagged, %s unsure and %s clear",
		    text_count(labels[LABEL_FLAGGED]).text, text_count(labels[LABEL_UNSURE]).text,
		    text_count(labels[LABEL_CLEAR]).text);
	if (self->job.earlier)
		say("%s had been reviewed before; `tracewax scan --rule review` lists the findings",
		    text_amount(self->job.earlier, "part").text);
	if (self->job.unusable)
		say("%s got no usable answer; --retry asks again",
		    text_amount(self->job.unusable, "part").text);
}

static enum status run(struct call *call)
{
	struct reviewing self = {call, .job = {&hooks, .context = &self}};
	struct err err;

	output_set_masker(mask_lines, true);
	const bool ok = call_flag(call, "show-rubric")
				? call_allows(call, "--show-rubric", WORDS("show-rubric"), &err) &&
					  call_either(call, "show-rubric", "json", &err)
				: review(&self, &err) &&
					  (!self.job.failed ||
					   err_set(&err, ERR_INPUT, "%s could not be reviewed",
						   text_amount(self.job.failed, "part").text));

	if (ok && call_flag(call, "show-rubric"))
		buf_add_str(&self.reader.out, review_rubric);
	conclude(&self);
	review_endpoint_close(&self.endpoint);
	review_job_free(&self.job);
	arena_free(&self.arena);
	return reader_answer(&self.reader, ok, &err,
			     self.job.findings					  ? STATUS_NO
			     : self.job.unusable || self.job.labels[LABEL_UNSURE] ? STATUS_CAVEAT
										  : STATUS_DONE);
}

static const struct option command_options[] = {
	{"url", "URL", .help = "The server's base address"},
	{"model", "NAME", .help = "The model that reviews"},
	{"api", "API", .help = "openai, the default, or anthropic", .offers = "openai, anthropic"},
	{"key-env", "NAME", .help = "The key's variable (TRACEWAX_REVIEW_KEY)"},
	{"question", "TEXT", .help = "Ask this in place of the rubric"},
	{"rubric", "FILE", .help = "Use your own rubric"},
	{"show-rubric", .help = "Print the built-in rubric"},
	{"part-size", "BYTES", .help = "The most of a run in one request (100000)"},
	{"full", .help = "Send bookkeeping steps too"},
	{"per-minute", "N", .help = "Send at most so many requests a minute"},
	{"retry", .help = "Ask again where the answer was unusable"},
	{"dry-run", .help = "Only say how much would be sent"},
	{"yes", .help = "Do not ask on a terminal before sending"},
	{"write-batch", "FILE", .help = "Write the requests as the provider's batch"},
	{"read-batch", "FILE", .help = "Log a batch's results; may repeat", .repeats = true},
	{"session-model", "NAME", .help = "Only sessions that used that model"},
	OPTION_FORCE,
	OPTION_JSON,
	{0},
};

const struct command command_review = {
	.name = "review",
	.group = GROUP_JUDGE,
	.summary = "Have a model of your choice read runs",
	.usage = "--url URL --model NAME\n--write-batch FILE --model NAME\n"
		 "--read-batch FILE --model NAME",
	.description =
		"Sends the chosen runs to a model, with secrets masked, after saying how much.\n"
		"Each answer is logged as model-labelled, and a part that has one is not sent\n"
		"again. A finding counts only if its quotation is in the step that it cites;\n"
		"`scan` then lists it under the rule review. Its accuracy is not measured.\n"
		"Exits 1 on new findings, and 3 if an answer was unsure or unusable.",
	.examples = "tracewax review --url http://localhost:11434/v1 --model qwen3 --from 1d\n"
		    "tracewax review --write-batch in.jsonl --model gpt-5 --verdict none\n"
		    "tracewax review --read-batch out.jsonl --model gpt-5 --verdict none",
	.options = command_options,
	.filters = true,
	.several_logs = true,
	.run = run,
};
