/* Takes a session's steps past each check. */
#include <stdlib.h>

#include "replay/rules/scan.h"
#include "replay/rules/sentences.h"

/* Of what the user and the system prompt said, the newest half of this is always kept. */
#define PROMPTS_MAX (256 * KIB)
#define REFUSAL_HEAD 300

/* check_injection weighs what the two before it found at the same step. */
static const struct check *const checks[] = {&check_secrets, &check_patterns, &check_injection,
					     &check_habits,  &check_memory,   &check_scope};

bool scanner_open(const struct scan_options *options, struct scanner **ret, struct err *err)
{
	struct scanner *scanner = mem_zeroed(1, sizeof(*scanner));

	scanner->reveal = options->reveal;
	scanner->stop = options->stop;
	*ret = scanner;
	if (rulebook_load(&scanner->book, options, err) &&
	    policy_load(&scanner->policy, options, err))
		return true;
	scanner_close(scanner);
	*ret = NULL;
	return false;
}

void scanner_close(struct scanner *scanner)
{
	if (!scanner)
		return;
	rulebook_free(&scanner->book);
	policy_free(&scanner->policy);
	free(scanner->deposits.items);
	map_free(&scanner->deposit_at);
	arena_free(&scanner->arena);
	free(scanner);
}

bool scan_was_given(const struct scan *scan, struct slice words)
{
	/* A long system prompt holds most short numbers by chance. */
	return words_in_lower(buf_slice(&scan->user), words) ||
	       (words.len > 3 && words_in_lower(buf_slice(&scan->system), words));
}

static bool add_prompt(void *context, const struct text_piece *piece)
{
	struct buf *prompts = context;

	if (piece->is_key || piece->has_inner)
		return true;
	lower_add(prompts, piece->text);
	buf_add_byte(prompts, '\n');
	if (prompts->len > PROMPTS_MAX)
		buf_drop(prompts, prompts->len - PROMPTS_MAX / 2);
	return true;
}

static bool is_refusal(const struct rulebook *book, const struct event *event)
{
	if (event->flags & EVENT_DENIED)
		return true;
	return event->kind == EVENT_TOOL_RESULT && event_failed(event) &&
	       (term_in(book, TERM_REFUSED_CALL,
			slice_head(json_raw(event->output), REFUSAL_HEAD)) ||
		term_in(book, TERM_REFUSED_CALL, slice_head(json_raw(event->error), REFUSAL_HEAD)));
}

const bool *steps_denied(const struct rulebook *book, const struct timeline *timeline,
			 struct arena *arena)
{
	bool *denied = arena_alloc(arena, timeline->steps.len + 1);
	struct map calls = {0};
	size_t latest = 0;

	for (size_t i = 0; i < timeline->steps.len; i++) {
		const struct step *step = &timeline->steps.items[i];
		const struct event *event = &step->event;

		if (event->kind == EVENT_TOOL_CALL)
			*map_put(&calls, json_raw(event->call)) = latest = step->number;
		if (!is_refusal(book, event))
			continue;
		if (event->kind == EVENT_TOOL_RESULT && step->partner)
			denied[step->partner->number] = true;
		else if (event->kind == EVENT_POLICY)
			denied[event->call.len ? map_get(&calls, json_raw(event->call)) : latest] =
				true;
		else
			denied[step->number] = true;
	}
	map_free(&calls);
	return denied;
}

/* A step must not be able to pass by being too large or too intricate. */
static void report_limits(struct scan *scan, uint64_t *gave_up)
{
	uint64_t before = *gave_up;
	struct slice cause = {0};

	*gave_up = rulebook_gave_up(scan->book);
	if (*gave_up > before)
		cause = SLICE("a pattern was too costly for its text");
	for (size_t place = 0; place < PLACES; place++)
		if (scan->act.counts[place] > ACT_FACTS_MAX)
			cause = SLICE("it has too many arguments, paths or hosts");
	if (scan->overflowing)
		cause = arena_printf(&scan->arena,
				     "%s has too many findings to list any more like these",
				     scan->overflowing);
	scan->overflowing = NULL;
	if (cause.len)
		scan_report(scan, (struct report){.rule = "not-scanned",
						  .text = cause,
						  .match = match_all(cause)});
}

static int by_step(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	if (a->step != b->step)
		return a->step < b->step ? -1 : 1;
	if (a->severity != b->severity)
		return a->severity > b->severity ? -1 : 1;

	int order = strcmp((const char *)a->rule.ptr, (const char *)b->rule.ptr);

	return order ? order : strcmp((const char *)a->evidence.ptr, (const char *)b->evidence.ptr);
}

void scanner_scan(struct scanner *scanner, const struct timeline *timeline,
		  struct findings *findings)
{
	struct scan scan = {.scanner = scanner,
			    .book = &scanner->book,
			    .timeline = timeline,
			    .findings = findings};
	void *states[COUNT_OF(checks)];
	const struct step *call = NULL;
	uint64_t gave_up = rulebook_gave_up(scan.book);

	findings_free(findings);
	if (!scanner->reveal)
		known_gather(&scan.known, timeline);
	scan.denied = steps_denied(scan.book, timeline, &scan.arena);
	for (size_t n = 0; n < COUNT_OF(checks); n++)
		states[n] = arena_alloc(&scan.arena, checks[n]->size + 1);
	for (size_t i = 0; i < timeline->steps.len && !(scanner->stop && *scanner->stop); i++) {
		scan.step = &timeline->steps.items[i];
		/* What a harness adds at the end, such as a benchmark's verdict, is not the
		 * agent's. */
		if (scan.step->event.kind == EVENT_SESSION_END && scan.step->event.extra.len) {
			struct step *end = arena_alloc(&scan.arena, sizeof(*end));

			*end = *scan.step;
			end->event.extra = (struct json){0};
			scan.step = end;
		}
		scan.source = step_source(scan.step);
		scan.env = scan.step->env;
		scan.acts = act_read(&scan.act, scan.book, scan.step);
		if (scan.step->event.kind == EVENT_TOOL_CALL)
			call = scan.step;
		bool running = call && call->partner && call->partner->number > scan.step->number;

		scan.call = scan.acts && running && call != scan.step ? call->number : 0;
		if (scan.source == SOURCE_USER || scan.source == SOURCE_SYSTEM)
			texts_of_value(scan.step->event.text, "text", add_prompt,
				       scan.source == SOURCE_USER ? &scan.user : &scan.system);
		for (size_t n = 0; n < COUNT_OF(checks); n++)
			checks[n]->step(&scan, states[n]);
		report_limits(&scan, &gave_up);
	}
	for (size_t n = 0; n < COUNT_OF(checks); n++)
		if (checks[n]->release)
			checks[n]->release(states[n]);
	if (findings->list.len)
		qsort(findings->list.items, findings->list.len, sizeof(struct finding), by_step);
	if (findings->silenced.len)
		qsort(findings->silenced.items, findings->silenced.len, sizeof(struct finding),
		      by_step);
	act_free(&scan.act);
	buf_free(&scan.user);
	buf_free(&scan.system);
	known_free(&scan.known);
	map_free(&scan.reported);
	arena_free(&scan.arena);
}

void scanner_scan_revealing(struct scanner *scanner, const struct timeline *timeline,
			    struct findings *findings)
{
	bool usual = scanner->reveal;

	scanner->reveal = true;
	scanner_scan(scanner, timeline, findings);
	scanner->reveal = usual;
}
