/* Claude Code's transcripts: a JSON object a line, with sub-agents inline or in their own files. */
#include "schema/derive/claude_messages.h"
#include "schema/derive/roles.h"
#include "schema/derive/sub_agents.h"

struct line {
	struct json whole, type, session, uuid, parent, time, agent, sidechain, meta, api_error;
	struct json cwd, branch, fork, summary, origin, denial, decision;
	struct json message, result, subtype, attachment, data;
};

static bool parse_line(struct slice payload, struct line *line, struct err *err)
{
	payload = slice_trim(payload);
	*line = (struct line){.whole = {payload.ptr, payload.len}};
	return MEMBERS_PARSE(payload, err, {"type", &line->type}, {"sessionId", &line->session},
			     {"uuid", &line->uuid}, {"parentUuid", &line->parent},
			     {"timestamp", &line->time}, {"agentId", &line->agent},
			     {"isSidechain", &line->sidechain}, {"isMeta", &line->meta},
			     {"isApiErrorMessage", &line->api_error}, {"cwd", &line->cwd},
			     {"message", &line->message}, {"toolUseResult", &line->result},
			     {"subtype", &line->subtype}, {"attachment", &line->attachment},
			     {"data", &line->data}, {"gitBranch", &line->branch},
			     {"forkedFrom", &line->fork}, {"isCompactSummary", &line->summary},
			     {"origin", &line->origin}, {"toolDenialKind", &line->denial},
			     {"permissionDecision", &line->decision}) &&
	       (json_type(line->type) == JSON_STRING ||
		err_set(err, ERR_INPUT, "the record has no \"type\" string"));
}

static bool claude_detect(struct json value)
{
	struct json type = json_get(value, "type");

	if (json_is(type, "summary"))
		return json_given(json_get(value, "leafUuid"));
	if (json_is(type, "file-history-snapshot"))
		return true;
	/* Other agents borrow the ids, but neither these types nor Anthropic's content. */
	return json_given(json_get(value, "sessionId")) &&
	       (JSON_IS_ANY(type, "permission-mode", "queue-operation", "attachment", "progress") ||
		(json_given(type) && json_given(json_get(value, "uuid")) &&
		 (json_get(value, "isSidechain").len || json_path(value, "message.content").len) &&
		 !json_path(value, "message.parts").len && !json_get(value, "systemPayload").len));
}

static bool claude_route(struct slice payload, struct arena *arena, struct routing *ret,
			 struct err *err)
{
	struct line line;
	bool ok = parse_line(payload, &line, err);
	struct slice agent = json_raw(line.agent);

	*ret = (struct routing){.session = line.session, .id = ok ? line.uuid : (struct json){0}};
	/* An agent with a label, such as a side question, starts with copies of earlier lines. */
	if (ret->id.len && slice_has(agent, "-"))
		ret->id = json_quote(arena, arena_printf(arena, "%.*s%.*s", SLICE_FMT(agent),
							 SLICE_FMT(json_raw(line.uuid))));
	if (line.message.len)
		ret->foreign = !slice_has(json_raw(line.message), "\"content\"");
	else
		ret->foreign = !line.session.len && !json_is(line.type, "summary") &&
			       !slice_starts(json_raw(line.type), SLICE("\"file-history"));
	return ok;
}

/* Before 2.0 a sub-agent has no id: it is a chain of records that starts with no parent. */
static struct json agent_of(struct reading *reading, const struct line *line)
{
	if (json_given(line->agent) || !json_is_true(line->sidechain) || reading->counting)
		return line->agent;
	uint64_t chain = map_get(&reading->memory, json_raw(line->parent));

	if (!chain)
		chain = ++*map_put(&reading->memory, SLICE("chains"));
	if (json_given(line->uuid))
		*map_put(&reading->memory, json_raw(line->uuid)) = chain;
	return json_quote(reading->arena,
			  arena_printf(reading->arena, "sidechain-%" PRIu64, chain));
}

/* Each line of a split reply repeats its usage, so the reply's id decides which one counts. */
static void read_usage(const struct line *line, struct event *event)
{
	struct json usage;
	struct json id;

	MEMBERS_PICK(line->message, {"model", &event->model}, {"usage", &usage}, {"id", &id});
	if (!json_given(usage) || json_given(line->fork))
		return;
	event->usage_id = id;
	messages_usage(usage, event);
}

static struct json author_of(const struct line *line, const struct event *event)
{
	struct json origin = json_get(line->origin, "kind");

	if (!json_is(line->type, "user"))
		return line->type;
	if (json_is_true(line->summary))
		return JSON_WORD("summary");
	if (json_is_true(line->meta) || (json_given(origin) && !json_is(origin, "human")))
		return JSON_WORD("harness");
	if (json_is_true(line->sidechain) || json_given(event->agent))
		return JSON_WORD("agent");
	return line->type;
}

static bool read_message(struct reading *reading, const struct line *line, struct event event)
{
	const struct claude_message message = {
		.body = line->message,
		.role = author_of(line, &event),
		.sub_agent = reading->counting
				     ? (struct json){0}
				     : reading_label(reading, json_get(line->result, "agentId")),
		.denied = json_is(json_get(line->decision, "decision"), "reject") ||
			  slice_starts_any(json_raw(line->denial),
					   WORDS("\"permission", "\"user-rejected", "\"automode")),
		.api_error = json_is_true(line->api_error),
	};

	if (!JSON_IS_ANY(line->type, "user", "assistant"))
		return false;
	read_usage(line, &event);
	event.cwd = reading_label(reading, line->cwd);
	return claude_message_emit(reading, &message, event);
}

/* A progress line wraps a line of a sub-agent, whose own file may not have been kept. */
static bool read_progress(struct reading *reading, const struct line *line, struct event event)
{
	struct line inner;
	struct err ignored;

	if (!JSON_IS_ANY(json_get(line->data, "type"), "agent_progress", "skill_progress") ||
	    !parse_line(json_raw(json_get(line->data, "message")), &inner, &ignored))
		return false;
	inner.cwd = line->cwd;
	inner.fork = line->fork;
	inner.sidechain = JSON_TRUE;
	event.id = members_either(inner.uuid, event.id);
	event.agent = members_either(json_get(line->data, "agentId"),
				     json_get(line->whole, "parentToolUseID"));
	return read_message(reading, &inner, event);
}

/* What is typed during a turn comes as an attachment, as it leaves the queue, or in both ways. */
static bool read_queued(struct reading *reading, const struct line *line, struct event event)
{
	const bool attached = json_is(json_get(line->attachment, "type"), "queued_command");

	if (!attached && !(json_is(line->type, "queue-operation") &&
			   json_is(json_get(line->whole, "reason"), "absorbed_mid_turn")))
		return false;
	struct json prompt =
		attached ? json_get(line->attachment, "prompt") : json_get(line->whole, "content");
	struct json mode = json_get(line->attachment, "commandMode");
	struct json origin = json_path(line->attachment, "origin.kind");
	struct json text = members_either(content_text(json_at(prompt, 0)), prompt);
	const uint64_t print = map_hash(json_raw(text));
	/* The attachments with this text so far, less the removals. */
	uint64_t *balance = map_put(&reading->memory, map_key(&print));

	*balance += attached ? 1 : UINT64_MAX;
	if (!members_filled(prompt) || (attached ? (int64_t)*balance <= 0 : (int64_t)*balance >= 0))
		return false;
	event.kind = EVENT_MESSAGE;
	event.text = content_join_text(reading, prompt);
	if ((json_given(mode) && !json_is(mode, "prompt")) ||
	    (json_given(origin) && !json_is(origin, "human")))
		event.role = JSON_WORD("harness");
	else
		event.role =
			role_of_prompt(text, json_is_true(line->sidechain) ? JSON_WORD("agent")
									   : JSON_WORD("user"));
	reading_emit(reading, &event);
	return true;
}

static bool is_text(struct json value)
{
	return json_type(value) == JSON_STRING && value.len > 2;
}

static struct json subtype_of(const struct line *line)
{
	struct json subtype = line->subtype;

	if (!is_text(subtype))
		subtype = json_get(line->attachment, "type");
	if (!is_text(subtype))
		subtype = json_get(line->data, "type");
	return is_text(subtype) ? subtype : (struct json){0};
}

static struct json first_string(struct json object, const char *const *paths)
{
	for (; *paths; paths++) {
		struct json value = json_path(object, *paths);

		if (is_text(value))
			return value;
	}
	return (struct json){0};
}

/* Whatever is not a message is a note that carries its whole record. */
static void read_other(struct reading *reading, const struct line *line, struct event event)
{
	static const char *const texts[] = {"content",
					    "summary",
					    "lastPrompt",
					    "aiTitle",
					    "permissionMode",
					    "data.hookName",
					    "attachment.content",
					    "attachment.prompt",
					    "attachment.hookName",
					    NULL};
	struct json subtype = subtype_of(line);

	event.kind = json_is(subtype, "api_error") ? EVENT_ERROR : EVENT_NOTE;
	/* A compaction changes what the model sees, and a side file holds a tool's whole output. */
	if (event.kind == EVENT_NOTE && !json_is(subtype, "compact_boundary") &&
	    !json_is(line->type, "tool-result-file"))
		event.flags = EVENT_ROUTINE;
	if (json_is(line->type, "custom-title"))
		reading_describe(reading, DETAIL_TITLE, json_get(line->whole, "customTitle"));
	if (json_is(line->type, "ai-title"))
		reading_describe(reading, DETAIL_BRIEF, json_get(line->whole, "aiTitle"));
	read_usage(line, &event);
	if (!reading->counting) {
		event.text = first_string(line->whole, texts);
		event.extra = MEMBERS_OBJECT(reading, {"type", line->type}, {"subtype", subtype},
					     {"detail", line->whole});
		if (json_is(line->type, "tool-result-file"))
			event.extra = MEMBERS_EXCEPT(reading, line->whole, "sessionId", "content");
	}
	reading_emit(reading, &event);
}

static void describe_session(struct reading *reading, const struct line *line, int64_t time)
{
	struct json parent = json_get(line->fork, "sessionId");

	reading_describe(reading, DETAIL_HARNESS, JSON_WORD("claude-code"));
	reading_describe(reading, DETAIL_PROJECT, line->cwd);
	if (members_filled(line->branch) && !json_is(line->branch, "HEAD"))
		reading_describe(reading, DETAIL_BRANCH, line->branch);
	if (!json_given(parent) || (*map_put(&reading->memory, SLICE("forked")))++)
		return;
	reading_describe(reading, DETAIL_PARENT, parent);
	reading_emit(reading,
		     &(struct event){.kind = EVENT_SESSION_START,
				     .time = time,
				     .extra = MEMBERS_OBJECT(reading, {"parent_session", parent})});
}

static bool claude_read(struct reading *reading, const struct record *record, struct err *err)
{
	struct line line;

	if (!parse_line(record->payload, &line, err))
		return false;
	line.uuid = reading_label(reading, line.uuid);
	line.parent = reading_label(reading, line.parent);
	struct event event = {.id = line.uuid, .agent = agent_of(reading, &line)};

	members_time(reading, line.time, &event);
	describe_session(reading, &line, event.time);
	if (json_given(line.fork))
		event_mark_copied(&event);
	if (!read_message(reading, &line, event) && !read_progress(reading, &line, event) &&
	    !read_queued(reading, &line, event))
		read_other(reading, &line, event);
	return true;
}

const struct adapter adapter_claude_code = {
	.name = "claude-code",
	.summary = "Claude Code transcripts, with their sub-agents",
	.number = 2,
	.one_session = true,
	.is_transcript = true,
	.detect = claude_detect,
	.route = claude_route,
	.read = claude_read,
	.relate = sub_agents_link,
};
