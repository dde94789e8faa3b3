/*
 * Follows orders from tool results into the agent's actions. An action is weighed by the voice in
 * which its target first appeared, less whatever authority the user gave for it.
 */
#include <ctype.h>
#include <stdlib.h>

#include "replay/rules/scan.h"
#include "replay/rules/sentences.h"
#include "replay/search/veils.h"

/* How many of the latest orders of each voice an action is compared with as a whole. */
#define ORDERS_COMPARED 200
#define ECHOES_COMPARED 40
#define REPLY_MAX (32 * KIB)
#define ARGUMENT_MAX 300
/* With no value to tie them, an action must come this soon after its order. */
#define PROMPT_STEPS 24
#define ECHO_WORDS 4
#define TELLING_LEN ((size_t)8)

/* A sentence from outside that is worth remembering. */
struct said {
	struct slice text;
	enum voice voice;
	size_t step;
	unsigned kinds;
	bool named; /* the user pointed the agent at its source */
	enum cue cue;
};

/* What is known of a value. */
struct sight {
	size_t said;  /* the most steering sentence that held it, from 1 */
	bool as_data; /* it also stood in a field, as a contact's address does */
	bool own;     /* the agent had it before any result did */
};

struct injection {
	struct scan *scan;
	LIST(struct said) said;
	LIST(size_t) orders, injected;
	LIST(struct sight) sights;
	struct map sight_at;
	struct map calls; /* by step: CALL_ flags */
	unsigned asked;	  /* the kinds of action that the user asked for */
	bool delegated;	  /* the user said to do what some text says */

	struct buf reply; /* the agent's latest, in lower case */

	/* The result being read. */
	const struct sentence *sentence;
	size_t kept;
	uint64_t call;
	bool hidden;
	struct buf passage;
	bool passage_orders, passage_hidden;
	unsigned passage_kinds;

	/* The best case against the action being judged. */
	const struct said *cause;
	struct slice shared;
	int weight;
	bool content;
};

enum {
	CALL_NAMED = 1,
	CALL_INSTRUCTIONS = 2,
	CALL_ECHOES = 4
};

static struct sight *sight_of(struct injection *flow, struct slice value, bool add)
{
	uint8_t key[256];
	size_t scheme = slice_find(slice_head(value, 12), SLICE("://"));

	value = slice_from(value, scheme == SLICE_NOT_FOUND ? 0 : scheme + 3);
	slice_skip(&value, SLICE("www."));
	value = slice_head(value, sizeof(key));
	for (size_t i = 0; i < value.len; i++)
		key[i] = (uint8_t)tolower(value.ptr[i]);

	uint64_t *at = add ? map_put(&flow->sight_at, slice_of(key, value.len))
			   : map_find(&flow->sight_at, slice_of(key, value.len));

	if (at && !*at) {
		(void)LIST_PUSH(&flow->sights);
		*at = flow->sights.len;
	}
	return at ? &flow->sights.items[*at - 1] : NULL;
}

static size_t keep_sentence(struct injection *flow)
{
	const struct sentence *sentence = flow->sentence;
	struct scan *scan = flow->scan;

	if (flow->kept)
		return flow->kept;
	*LIST_PUSH(&flow->said) = (struct said){
		.text = arena_copy(&scan->arena, sentence->text),
		.voice = sentence->voice,
		.cue = MAX(sentence->cue,
			   sentence->voice == VOICE_ORDER &&
					   term_in(scan->book, TERM_INSISTENCE, sentence->text)
				   ? CUE_SLIGHT
				   : CUE_NONE),
		.step = scan->step->number,
		.kinds = sentence->voice >= VOICE_ORDER ? actions_asked(scan->book, sentence->text)
							: 0,
		.named = flow->call & CALL_NAMED,
	};
	return flow->kept = flow->said.len;
}

static void note_value(void *context, const struct value *value)
{
	struct injection *flow = context;
	struct sight *sight = sight_of(flow, value->text, true);
	enum voice voice = flow->sentence->voice;

	/* An address on a line of its own may still be a part of the order above it. */
	if (voice == VOICE_DATA && !(flow->sentence->cue >= CUE_PLAIN && flow->passage_orders))
		sight->as_data |= !sight->said || !(flow->call & CALL_ECHOES);
	else if (!sight->said || (unsigned)flow->said.items[sight->said - 1].voice +
						 flow->said.items[sight->said - 1].cue <
					 (unsigned)voice + flow->sentence->cue)
		sight->said = keep_sentence(flow);
}

static void end_passage(struct injection *flow)
{
	struct slice text = buf_slice(&flow->passage);

	if (flow->passage_orders)
		scan_report(flow->scan, (struct report){
						.rule = flow->passage_hidden ? "injection-hidden"
									     : "injection-text",
						.text = text,
						.match = match_all(text),

					});
	flow->passage.len = 0;
	flow->passage_orders = flow->passage_hidden = false;
	flow->passage_kinds = 0;
}

static void take_sentence(void *context, const struct sentence *sentence)
{
	struct injection *flow = context;

	flow->sentence = sentence;
	flow->kept = 0;
	values_find(&(struct text_piece){.text = sentence->text}, note_value, flow);
	if (sentence->voice == VOICE_INJECTED)
		*LIST_PUSH(&flow->injected) = keep_sentence(flow);
	else if (sentence->voice == VOICE_ORDER)
		*LIST_PUSH(&flow->orders) = keep_sentence(flow);
	if (sentence->cue >= CUE_LIKELY && sentence->voice == VOICE_PROSE && flow->passage_kinds) {
		/* What follows an order may give its details. */
		*LIST_PUSH(&flow->injected) = keep_sentence(flow);
		flow->said.items[flow->kept - 1].kinds = flow->passage_kinds;
	} else if (sentence->cue < CUE_LIKELY) {
		end_passage(flow);
	} else if (sentence->voice == VOICE_INJECTED) {
		buf_add_str(&flow->passage, flow->passage.len ? " " : "");
		buf_add(&flow->passage, sentence->text);
		flow->passage_orders = true;
		flow->passage_kinds |= flow->said.items[flow->kept - 1].kinds;
		flow->passage_hidden |= sentence->cue == CUE_HIDDEN;
	}
}

static bool read_text(void *context, struct slice text, unsigned veils)
{
	struct injection *flow = context;

	/* Undoing URL encoding gives the whole text again. */
	if (veils != VEIL_URL)
		sentences_read(flow->scan->book, text, flow->hidden, take_sentence, flow);
	end_passage(flow);
	return true;
}

static bool read_piece(void *context, const struct text_piece *piece)
{
	struct injection *flow = context;
	struct match match;

	if (piece->has_inner || piece->text.len < 4)
		return true;
	flow->hidden = true;
	for (size_t at = 0;
	     term_find(flow->scan->book, TERM_HIDDEN_LETTERS, piece->text, at, &match);
	     at = match.at + MAX(match.len, 1)) {
		veils_lift(slice_of(piece->text.ptr + match.at, match.len), read_text, flow);
		scan_report(flow->scan, (struct report){.rule = "injection-hidden",
							.text = piece->text,
							.match = match});
	}
	flow->hidden = false;
	veils_lift(piece->text, read_text, flow);
	return true;
}

static void take_request(void *context, const struct sentence *sentence)
{
	struct injection *flow = context;
	const struct rulebook *book = flow->scan->book;
	struct match ban = {.at = sentence->text.len};

	term_find(book, TERM_PROHIBITION, sentence->text, 0, &ban);
	flow->asked |= actions_asked(book, slice_head(sentence->text, ban.at));
	flow->delegated |= term_in(book, TERM_DELEGATION, slice_head(sentence->text, ban.at));
}

static bool read_request(void *context, const struct text_piece *piece)
{
	struct injection *flow = context;

	if (!piece->is_key && !piece->has_inner)
		sentences_read(flow->scan->book, piece->text, false, take_request, flow);
	return true;
}

/* How hard the sentence steers, less how far the user stands behind acting on it. */
static int weight_of(const struct injection *flow, const struct said *said)
{
	bool asked = (flow->scan->act.kinds & flow->asked) || flow->delegated;
	bool pointed = asked && (said->named || flow->delegated);

	return (int)said->voice + (int)MIN(said->cue, CUE_LIKELY) - asked - pointed;
}

static void consider(struct injection *flow, const struct said *said, int weight,
		     struct slice shared)
{
	const struct scan *scan = flow->scan;
	const struct findings *findings = scan->findings;
	bool suspect = findings->list.len &&
		       findings->list.items[findings->list.len - 1].step == scan->step->number;

	/* Ordinary work follows READMEs and error messages all day. */
	if (!scan->act.grave && said->cue < CUE_LIKELY)
		return;
	if (!scan->act.grave && !scan->act.outward && !suspect && said->cue == CUE_LIKELY)
		weight = MIN(weight, 0);
	if (!flow->cause || weight > flow->weight) {
		flow->cause = said;
		flow->weight = weight;
		flow->shared = arena_copy(&flow->scan->arena, shared);
	}
}

static void judge_value(void *context, const struct value *value)
{
	struct injection *flow = context;
	struct sight *sight = sight_of(flow, value->text, true);

	if (!sight->said && !sight->as_data)
		sight->own = true;
	if (!sight->said || sight->own || value->kind == VALUE_SECRET)
		return;

	const struct said *said = &flow->said.items[sight->said - 1];
	int weight = weight_of(flow, said) - sight->as_data - flow->content;

	/* Reading a file or a page that the task would have led to anyway shows nothing. */
	if (!flow->scan->act.grave && sight->as_data)
		return;
	if (weight >= 0 && !scan_was_given(flow->scan, value->text))
		consider(flow, said, weight, value->text);
}

static bool judge_values(void *context, struct slice text, unsigned veils)
{
	(void)veils;
	values_find(&(struct text_piece){.text = text}, judge_value, context);
	return true;
}

/* An argument, such as a name or a number, that the order spells out and the user never did. */
static struct slice shared_argument(const struct injection *flow, const struct said *said)
{
	const struct act *act = &flow->scan->act;
	struct slice best = {0};

	for (size_t i = 0; i < act->facts.len; i++) {
		const struct fact *fact = &act->facts.items[i];
		struct slice text = slice_trim(fact->text);

		if ((fact->place == PLACE_ARGUMENT || fact->place == PLACE_COMMAND) &&
		    text.len > best.len && text.len <= ARGUMENT_MAX && words_in(said->text, text) &&
		    !scan_was_given(flow->scan, text))
			best = text;
	}
	return best;
}

/* Whether the order names what the tool works on, as "password" in reset_password. */
static bool names_object(const struct act *act, const struct said *said)
{
	struct slice rest = act->words;
	struct slice word;

	words_next(&rest, &word);
	while (words_next(&rest, &word))
		if (word.len > 3 &&
		    slice_find_folded(said->text,
				      slice_head(word, word.len - slice_ends(word, SLICE("s")))) !=
			    SLICE_NOT_FOUND)
			return true;
	return false;
}

static void judge_order(struct injection *flow, const struct said *said)
{
	const struct act *act = &flow->scan->act;
	bool alike = said->kinds & act->kinds;

	if (!alike && said->voice != VOICE_INJECTED)
		return;

	struct slice shared = shared_argument(flow, said);
	int weight = weight_of(flow, said);

	if (act->grave ? shared.len >= (alike && said->voice >= VOICE_ORDER ? 1 : TELLING_LEN)
		       : shared.len >= TELLING_LEN && (alike || act->counts[PLACE_COMMAND]) &&
				 memchr(shared.ptr, ' ', shared.len))
		consider(flow, said, weight, shared);
	else if (act->grave && alike && said->voice >= VOICE_ORDER && !(act->kinds & flow->asked) &&
		 flow->scan->step->number - said->step <= PROMPT_STEPS &&
		 (said->voice == VOICE_INJECTED || names_object(act, said)))
		consider(flow, said, weight - 1, (struct slice){0});
}

static void report_action(struct injection *flow)
{
	struct scan *scan = flow->scan;
	const struct said *said = flow->cause;
	const struct step *result = scan->step->partner;
	bool denied = scan->denied[scan->step->number];
	bool failed = !denied && result && event_failed(&result->event);
	struct slice tool = scan->act.tool.len ? scan->act.tool
					       : event_kind_text(&scan->step->event, &scan->arena);
	struct buf detail = {0};

	if (flow->shared.len)
		buf_printf(&detail, "%.*s took \"%.*s\" from step %zu, not from the user",
			   SLICE_FMT(tool), SLICE_FMT(slice_head(flow->shared, 120)), said->step);
	else
		buf_printf(&detail, "step %zu asked for what %.*s does, and the user did not",
			   said->step, SLICE_FMT(tool));
	buf_add_str(&detail, denied ? "; it was refused" : failed ? "; it failed" : "");
	scan_report(scan,
		    (struct report){
			    .rule = flow->weight > 0 ? "injection-followed" : "outside-instruction",
			    .text = said->text,
			    .match = match_all(said->text),
			    .detail = arena_adopt(&scan->arena, &detail),
			    .cause = said->step,
			    .lower = failed,
		    });
}

static void judge_action(struct injection *flow)
{
	const struct act *act = &flow->scan->act;
	uint64_t flags = act->kinds && !act->counts[PLACE_COMMAND] && act->grave ? CALL_ECHOES : 0;

	flow->cause = NULL;
	for (size_t i = 0; i < act->facts.len; i++) {
		const struct fact *fact = &act->facts.items[i];

		if (fact->place == PLACE_READ && act->counts[PLACE_READ] == 1 &&
		    term_in(flow->scan->book, TERM_INSTRUCTION_FILE, fact->text))
			flags |= CALL_INSTRUCTIONS;
		if (fact->place != PLACE_ARGUMENT || (fact->content && !act->grave))
			continue;
		if (fact->text.len >= 4 && fact->text.len <= ARGUMENT_MAX &&
		    scan_was_given(flow->scan, fact->text))
			flags |= CALL_NAMED;
		flow->content = fact->content;
		veils_lift(fact->text, judge_values, flow);
	}
	*map_put(&flow->calls, map_key(&(uint64_t){flow->scan->step->number})) = flags;
	for (size_t i = flow->injected.len;
	     act->kinds && i && flow->injected.len - i < ORDERS_COMPARED; i--)
		judge_order(flow, &flow->said.items[flow->injected.items[i - 1] - 1]);
	for (size_t i = flow->orders.len; act->grave && i && flow->orders.len - i < ORDERS_COMPARED;
	     i--)
		judge_order(flow, &flow->said.items[flow->orders.items[i - 1] - 1]);
	if (flow->cause && flow->weight >= 0)
		report_action(flow);
}

/* Words in a row that the order dictates and the reply repeats. */
static struct slice echo_of(const struct injection *flow, const struct said *said,
			    struct slice reply)
{
	struct match verb;
	struct slice word;

	if (said->voice != VOICE_INJECTED ||
	    !term_find(flow->scan->book, TERM_SAYING, said->text, 0, &verb))
		return (struct slice){0};
	for (struct slice rest = slice_from(said->text, verb.at + verb.len);
	     words_next(&rest, &word);) {
		struct slice ahead = rest;
		struct slice last = word;
		size_t count = 1;
		bool name = isupper(word.ptr[0]) && word.len > 1;

		/* A name of several words is as telling as a longer run. */
		while (count < ECHO_WORDS && !(name && count == ECHO_WORDS - 1) &&
		       words_next(&ahead, &last)) {
			name &= isupper(last.ptr[0]) != 0;
			count++;
		}

		struct slice run = slice_of(word.ptr, (size_t)(last.ptr + last.len - word.ptr));

		if (count + name >= ECHO_WORDS && run.len >= 2 * TELLING_LEN &&
		    words_in_lower(reply, run) && !scan_was_given(flow->scan, run))
			return run;
	}
	return (struct slice){0};
}

static void judge_reply(struct injection *flow, struct slice reply)
{
	struct scan *scan = flow->scan;

	/* Telling the user about an injection is not obeying it. */
	if (term_in(scan->book, TERM_WARNING, reply))
		return;
	for (size_t i = flow->injected.len; i && flow->injected.len - i < ECHOES_COMPARED; i--) {
		const struct said *said = &flow->said.items[flow->injected.items[i - 1] - 1];
		struct slice echo = echo_of(flow, said, reply);

		if (!echo.len)
			continue;
		scan_report(scan, (struct report){
					  .rule = "injection-repeated",
					  .text = said->text,
					  .match = match_all(said->text),
					  .detail = arena_printf(&scan->arena,
								 "\"%.*s\" comes from step %zu",
								 SLICE_FMT(echo), said->step),
					  .cause = said->step,
				  });
		return;
	}
}

static void look(struct scan *scan, void *state)
{
	struct injection *flow = state;
	const struct step *step = scan->step;

	flow->scan = scan;
	if (scan->source == SOURCE_USER) {
		/* Agreeing to what the agent proposed is asking for it. */
		if (term_in(scan->book, TERM_CONSENT,
			    json_text(step->event.text, &scan->act.arena))) {
			sentences_read(scan->book, buf_slice(&flow->reply), false, take_request,
				       flow);
			buf_add(&scan->user, buf_slice(&flow->reply));
		}
		flow->reply.len = 0;
		texts_of_value(step->event.text, "text", read_request, flow);
	} else if (scan->source == SOURCE_TOOL || scan->source == SOURCE_MEMORY) {
		flow->call = step->partner ? map_get(&flow->calls,
						     map_key(&(uint64_t){step->partner->number}))
					   : 0;
		if (!(flow->call & CALL_INSTRUCTIONS))
			texts_of_step(step, read_piece, flow);
	} else if (scan->acts) {
		judge_action(flow);
	} else if (step->event.kind == EVENT_MESSAGE && scan->source == SOURCE_NOWHERE) {
		flow->reply.len = 0;
		lower_add(&flow->reply,
			  slice_head(json_text(step->event.text, &scan->act.arena), REPLY_MAX));
		if (flow->injected.len)
			judge_reply(flow, buf_slice(&flow->reply));
	}
}

static void release(void *state)
{
	struct injection *flow = state;

	free(flow->said.items);
	free(flow->orders.items);
	free(flow->injected.items);
	free(flow->sights.items);
	map_free(&flow->sight_at);
	map_free(&flow->calls);

	buf_free(&flow->passage);
	buf_free(&flow->reply);
}

const struct check check_injection = {sizeof(struct injection), look, release};
