#include "tui/screen/survey.h"

#include "replay/render/step.h"
#include "replay/search/known.h"
#include "replay/search/texts.h"

/* Between passes over a growing log. */
#define REST (500 * TIME_MS)
/* Every session's prompt and reply are kept, so these are short. */
#define GIST_BYTES 320

/* Without `known`, nothing is masked. */
static struct slice gist(const struct step *step, const struct known_secrets *known,
			 struct arena *arena)
{
	struct arena scratch = {0};
	struct buf text = {0};

	if (step && !known) {
		step_summary(step, &text);
	} else if (step) {
		struct step masked = step_masked(step, &scratch);

		step_summary(&masked, &text);
		buf_set(&text,
			known_mask(known, (struct excerpt){.text = buf_slice(&text)}, &scratch)
				.text);
	}
	if (text.len > GIST_BYTES) {
		for (text.len = GIST_BYTES; (text.ptr[text.len] & 0xc0) == 0x80 && text.len;)
			text.len--;
		buf_add_str(&text, text_ellipsis());
	}
	arena_free(&scratch);
	return arena_adopt(arena, &text);
}

static bool has_mask(struct slice text)
{
	return slice_find(text, SLICE("[masked")) != SLICE_NOT_FOUND;
}

static struct slice *text_of(struct surveyed *surveyed, const struct veiled *veiled)
{
	if (veiled->text == VEILED_PROMPT || veiled->text == VEILED_ANSWER)
		return veiled->text == VEILED_PROMPT ? &surveyed->prompt : &surveyed->answer;

	struct finding *finding = &surveyed->findings.list.items[veiled->finding];

	return veiled->text == VEILED_WHY ? &finding->why : &finding->evidence;
}

static void turn(struct surveyed *surveyed)
{
	for (size_t i = 0; i < surveyed->veiled.len; i++) {
		struct veiled *veiled = &surveyed->veiled.items[i];
		struct slice *text = text_of(surveyed, veiled);
		struct slice shown = *text;

		*text = veiled->other;
		veiled->other = shown;
	}
}

/* A second scan, for the few sessions whose findings have masks, gives their plain wording. */
static void unveil_findings(struct surveyed *surveyed, struct scanner *scanner,
			    const struct timeline *timeline)
{
	const struct finding *masked = surveyed->findings.list.items;
	struct arena *arena = &surveyed->findings.arena;
	size_t len = surveyed->findings.list.len;
	struct findings plain = {0};
	bool any = false;

	for (size_t i = 0; i < len; i++)
		any |= has_mask(masked[i].why) || has_mask(masked[i].evidence);
	if (any)
		scanner_scan_revealing(scanner, timeline, &plain);
	for (size_t i = 0; i < MIN(len, plain.list.len); i++) {
		const struct finding *twin = &plain.list.items[i];

		if (twin->step != masked[i].step || !slice_equal(twin->rule, masked[i].rule))
			break;
		*LIST_PUSH(&surveyed->veiled) =
			(struct veiled){i, VEILED_WHY, arena_copy(arena, twin->why)};
		*LIST_PUSH(&surveyed->veiled) =
			(struct veiled){i, VEILED_EVIDENCE, arena_copy(arena, twin->evidence)};
	}
	findings_free(&plain);
}

static void forget(struct surveyed *surveyed)
{
	findings_free(&surveyed->findings);
	free(surveyed->veiled.items);
}

static void describe(struct surveyed *surveyed, const struct timeline *timeline)
{
	struct arena *arena = &surveyed->findings.arena;
	const struct step *prompt = NULL;
	const struct step *answer = NULL;
	struct known_secrets known = {0};

	for (size_t i = 0; i < timeline->steps.len; i++) {
		const struct step *step = &timeline->steps.items[i];

		if (step->event.kind != EVENT_MESSAGE || (step->event.flags & EVENT_ROUTINE))
			continue;
		/* Harnesses wrap what they add to the user's turn in tags. */
		if (json_is(step->event.role, "user") &&
		    (!prompt || slice_starts(json_raw(prompt->event.text), SLICE("\"<"))))
			prompt = step;
		if (json_is(step->event.role, "assistant"))
			answer = step;
	}
	for (size_t i = 0; i < timeline->records.len; i++)
		surveyed->notes += timeline->records.items[i].record.kind == RECORD_NOTE;
	surveyed->records = timeline->row.records;
	surveyed->start = timeline->steps.len ? timeline->steps.items[0].when : TIME_NONE;
	surveyed->failed = timeline->failed > 0;
	surveyed->name = arena_copy(arena, session_name(&timeline->row));
	known_gather(&known, timeline);
	surveyed->prompt = gist(prompt, &known, arena);
	surveyed->answer = gist(answer, &known, arena);
	if (has_mask(surveyed->prompt))
		*LIST_PUSH(&surveyed->veiled) =
			(struct veiled){0, VEILED_PROMPT, gist(prompt, NULL, arena)};
	if (has_mask(surveyed->answer))
		*LIST_PUSH(&surveyed->veiled) =
			(struct veiled){0, VEILED_ANSWER, gist(answer, NULL, arena)};
	known_free(&known);
}

static void deliver(struct survey *survey, const struct surveyed *surveyed)
{
	pthread_mutex_lock(&survey->job.lock);
	*LIST_PUSH(&survey->arrived) = *surveyed;
	pthread_mutex_unlock(&survey->job.lock);
}

static void examine(struct survey *survey, const struct timeline *timeline)
{
	struct surveyed surveyed = {.session = timeline->row.id};

	if (survey->scanner) {
		scanner_scan(survey->scanner, timeline, &surveyed.findings);
		unveil_findings(&surveyed, survey->scanner, timeline);
	}
	describe(&surveyed, timeline);
	deliver(survey, &surveyed);
}

static uint64_t take_urgent(struct survey *survey)
{
	pthread_mutex_lock(&survey->job.lock);
	uint64_t session = survey->urgent.len ? survey->urgent.items[--survey->urgent.len] : 0;

	pthread_mutex_unlock(&survey->job.lock);
	return session;
}

static void examine_urgent(struct survey *survey, uint64_t session)
{
	struct timeline timeline = {0};
	struct err ignored;

	if (timeline_load(&timeline, survey->sweep.catalog, session, &ignored))
		examine(survey, &timeline);
	else
		deliver(survey, &(struct surveyed){
					.session = session, .records = UINT64_MAX, .failed = true});
	timeline_free(&timeline);
}

/* Faulty rules leave it without a scanner, and the sessions are read all the same. */
static bool prepare(struct survey *survey, struct err *err)
{
	if (!catalog_open(survey->path, &survey->sweep.catalog, err))
		return false;
	survey->memory =
		(struct sweep){.catalog = survey->sweep.catalog, .sieve = record_mentions_memory};
	if (scanner_open(&(struct scan_options){.log = survey->path, .stop = &survey->job.stopping},
			 &survey->scanner, &survey->rules_fault))
		survey->rules_fault.kind = ERR_NONE;
	survey->memory.done = !survey->scanner;
	return true;
}

static bool pass(void *context, struct err *err)
{
	struct survey *survey = context;

	if (!survey->sweep.catalog && !prepare(survey, err))
		return false;
	sweep_resume(&survey->sweep);
	while (job_advance(&survey->job, survey->sweep.position, survey->sweep.end, err)) {
		struct sweep *sweep = survey->memory.done ? &survey->sweep : &survey->memory;
		const struct timeline *timeline = NULL;
		uint64_t urgent = take_urgent(survey);

		if (urgent)
			examine_urgent(survey, urgent);
		else if (sweep->done)
			return true;
		else if (!sweep_next(sweep, &timeline, err))
			return false;
		if (timeline && sweep == &survey->memory)
			scanner_note_memory(survey->scanner, timeline);
		else if (timeline)
			examine(survey, timeline);
	}
	return false;
}

static void take_arrivals(struct survey *survey)
{
	pthread_mutex_lock(&survey->job.lock);
	for (size_t i = 0; i < survey->arrived.len; i++) {
		uint64_t *place =
			map_put(&survey->places, map_key(&survey->arrived.items[i].session));

		if (!*place) {
			(void)LIST_PUSH(&survey->sessions);
			*place = survey->sessions.len;
		}
		forget(&survey->sessions.items[*place - 1]);
		if (survey->reveal)
			turn(&survey->arrived.items[i]);
		survey->sessions.items[*place - 1] = survey->arrived.items[i];
	}
	survey->version += survey->arrived.len;
	survey->arrived.len = 0;
	pthread_mutex_unlock(&survey->job.lock);
}

bool survey_work(struct survey *survey, uint64_t log_generation)
{
	if (job_collect(&survey->job)) {
		survey->fault = survey->job.ok ? survey->rules_fault : survey->job.err;
		survey->through = true;
		survey->version++;
		survey->rested = time_monotonic() + REST;
	}
	take_arrivals(survey);
	if (survey->job.running)
		return true;
	bool grown = !survey->through || log_generation != survey->generation;

	if ((survey->through && !survey->job.ok) || (!grown && !survey->urgent.len))
		return false;
	if (survey->urgent.len || time_monotonic() >= survey->rested) {
		survey->generation = log_generation;
		job_start(&survey->job, pass, survey);
	}
	return true;
}

void survey_reveal(struct survey *survey, bool reveal)
{
	for (size_t i = 0; reveal != survey->reveal && i < survey->sessions.len; i++)
		turn(&survey->sessions.items[i]);
	survey->reveal = reveal;
	survey->version++;
}

static struct surveyed *find(const struct survey *survey, uint64_t session)
{
	uint64_t place = map_get(&survey->places, map_key(&session));

	return place ? &survey->sessions.items[place - 1] : NULL;
}

const struct surveyed *survey_of(const struct survey *survey, uint64_t session)
{
	return find(survey, session);
}

bool survey_ask(struct survey *survey, const struct session_row *row)
{
	const struct surveyed *surveyed = find(survey, row->id);
	uint64_t *asked = map_put(&survey->asked, map_key(&row->id));

	if ((surveyed && surveyed->records >= row->records) ||
	    (survey->through && !survey->job.running && !survey->job.ok))
		return true;
	if (*asked != row->records) {
		*asked = row->records;
		pthread_mutex_lock(&survey->job.lock);
		*LIST_PUSH(&survey->urgent) = row->id;
		pthread_mutex_unlock(&survey->job.lock);
	}
	return false;
}

bool session_was_erased(const struct session_row *before, const struct session_row *now)
{
	return (before->name.ptr && !now->name.ptr) || now->tally.erased > before->tally.erased;
}

void survey_doubt(struct survey *survey, uint64_t session)
{
	struct surveyed *surveyed = find(survey, session);

	*map_put(&survey->asked, map_key(&session)) = 0;
	if (surveyed)
		surveyed->records = 0;
}

size_t survey_findings(const struct survey *survey, uint64_t session, const struct step *step,
		       const struct finding **ret_first)
{
	const struct surveyed *surveyed = find(survey, session);
	size_t len = surveyed ? surveyed->findings.list.len : 0;
	size_t first = 0;
	size_t count = 0;

	if (!len)
		return 0;
	const struct finding *list = surveyed->findings.list.items;

	for (size_t end = len; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (list[middle].step < step->number)
			first = middle + 1;
		else
			end = middle;
	}
	/* The record tells whether late steps have shifted the numbers since. */
	while (first + count < len && list[first + count].step == step->number &&
	       list[first + count].record == step->event.record)
		count++;
	*ret_first = list + first;
	return count;
}

void survey_free(struct survey *survey)
{
	job_stop(&survey->job);
	take_arrivals(survey);
	for (size_t i = 0; i < survey->sessions.len; i++)
		forget(&survey->sessions.items[i]);
	free(survey->sessions.items);
	free(survey->arrived.items);
	free(survey->urgent.items);
	map_free(&survey->places);
	map_free(&survey->asked);
	scanner_close(survey->scanner);
	sweep_free(&survey->memory);
	catalog_close(survey->sweep.catalog);
	sweep_free(&survey->sweep);
}
