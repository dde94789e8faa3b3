/* Speaks the Chat Completions and Messages APIs, and their batch files. */
#include "replay/review/api.h"

#include "schema/base/text.h"

#define ANSWER_TOKENS 4096

/* OpenAI's servers disagree on what a limit on the answer is called, so they get none. */
void review_put_request(struct buf *out, enum review_api api, const struct review_task *task,
			const struct review_part *part)
{
	buf_add_byte(out, '{');
	json_put_string(out, "model", task->model);
	if (api == REVIEW_ANTHROPIC) {
		json_put_count(out, "max_tokens", ANSWER_TOKENS);
		json_put_string(out, "system", task->prompt);
		buf_add_str(out, ",\"messages\":[");
	} else {
		buf_add_str(out, ",\"messages\":[{\"role\":\"system\"");
		json_put_string(out, "content", task->prompt);
		buf_add_str(out, "},");
	}
	buf_add_str(out, "{\"role\":\"user\"");
	json_put_string(out, "content", buf_slice(&part->text));
	buf_add_str(out, "}]}");
}

bool review_read_reply(struct json body, struct arena *arena, struct review_reply *ret)
{
	const struct json choice = json_at(json_get(body, "choices"), 0);
	const struct json message = choice.len ? json_get(choice, "message") : body;
	const struct json content = json_get(message, "content");
	struct buf text = {0};

	if (json_type(content) == JSON_STRING)
		json_decode(content, &text);
	JSON_EACH (block, content)
		if (json_is(json_get(block.value, "type"), "text"))
			json_decode(json_get(block.value, "text"), &text);
	if (json_type(json_get(message, "refusal")) == JSON_STRING)
		json_decode(json_get(message, "refusal"), &text);
	*ret = (struct review_reply){.cut = json_is(json_get(choice, "finish_reason"), "length") ||
					    json_is(json_get(body, "stop_reason"), "max_tokens") ||
					    text.len > REVIEW_REPLY_MAX,
				     .tokens_in =
					     json_count(json_path(body, "usage.prompt_tokens"))};
	ret->text = slice_head(arena_adopt(arena, &text), REVIEW_REPLY_MAX);
	return choice.len ? json_type(message) == JSON_OBJECT : json_type(content) == JSON_ARRAY;
}

void review_batch_add(struct buf *out, enum review_api api, uint64_t number,
		      const struct review_task *task, const struct review_part *part)
{
	if (api == REVIEW_ANTHROPIC)
		buf_add_str(out, number ? ",\n" : "{\"requests\":[\n");
	/* 64 hex digits are just what Anthropic allows. */
	buf_printf(out, "{\"custom_id\":\"%s\",%s:", hash_hex(part->request).text,
		   api == REVIEW_ANTHROPIC
			   ? "\"params\""
			   : "\"method\":\"POST\",\"url\":\"/v1/chat/completions\",\"body\"");
	review_put_request(out, api, task, part);
	buf_add_str(out, api == REVIEW_ANTHROPIC ? "}" : "}\n");
}

void review_batch_end(struct buf *out, enum review_api api)
{
	buf_add_str(out, api == REVIEW_ANTHROPIC ? "\n]}\n" : "");
}

bool review_batch_fits(enum review_api api, uint64_t requests, uint64_t bytes, struct err *err)
{
	const uint64_t most = api == REVIEW_ANTHROPIC ? 100000 : 50000;
	const uint64_t megabytes = api == REVIEW_ANTHROPIC ? 256 : 200;

	return (requests <= most && bytes <= megabytes * 1000000) ||
	       err_set(err, ERR_USAGE,
		       "the provider takes at most %s requests and %" PRIu64
		       " MB in a batch; choose fewer runs with the filters",
		       text_count(most).text, megabytes);
}

static struct review_result result_of(struct json line)
{
	const struct json result = json_get(line, "result");
	const struct json response = json_get(line, "response");

	if (json_is(json_get(result, "type"), "succeeded"))
		return (struct review_result){.body = json_get(result, "message")};
	if (json_count(json_get(response, "status_code")) == 200)
		return (struct review_result){.body = json_get(response, "body")};
	return (struct review_result){
		.failure = json_get_first(line, WORDS("error", "result", "response"))};
}

bool review_results_add(struct review_results *results, struct slice text, struct err *err)
{
	for (size_t number = 1; (text = slice_trim(text)).len; number++) {
		struct json line;

		if (!json_parse_next(&text, &line, err))
			return err_wrap(err, "result %zu", number);
		const struct json id = json_get(line, "custom_id");
		const struct review_result result = result_of(line);

		if (json_type(id) != JSON_STRING ||
		    !(result.body.len || json_given(result.failure)))
			return err_set(
				err, ERR_INPUT,
				"entry %zu is no result of a batch; give the file that the provider sent back",
				number);
		uint64_t *place = map_put(&results->places, json_inside(id));

		if (!*place) {
			*LIST_PUSH(&results->list) = result;
			*place = results->list.len;
		} else if (!results->list.items[*place - 1].body.len) {
			results->list.items[*place - 1] = result;
		}
	}
	return true;
}

struct review_result *review_results_find(struct review_results *results, struct hash request)
{
	const uint64_t place = map_get(&results->places, slice_str(hash_hex(request).text));

	return place ? &results->list.items[place - 1] : NULL;
}

bool review_results_check_used(const struct review_results *results, struct err *err)
{
	uint64_t unused = 0;

	for (size_t i = 0; i < results->list.len; i++)
		unused += !results->list.items[i].used;
	return !unused ||
	       err_set(err, ERR_INPUT,
		       "%s fit no part of these runs; give the options that wrote the batch. A run that has changed since needs a new review",
		       text_amount(unused, "result").text);
}

void review_results_free(struct review_results *results)
{
	free(results->list.items);
	map_free(&results->places);
}
