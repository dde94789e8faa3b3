/* Verification as it runs: the verdict, then a row for each block, and where the chain breaks. */
#include "tui/views/views.h"

#define BAR_CELLS 30

/* Row 0 is the log as a whole, and row N its Nth block. */
struct chain {
	struct view view;
	struct log *log;
	bool reported;
};

static struct log *log_of(struct view *view)
{
	return ((struct chain *)view)->log;
}

static struct place place(struct view *view)
{
	return (struct place){.log = log_of(view)};
}

static bool concerns(const struct problem *problem, const struct checked_block *block)
{
	return problem->first < block->end && problem->end > block->first;
}

/* Some problems, such as a wrong index row, are found only after the walk. */
static bool is_broken(const struct verify_task *verify, const struct checked_block *block)
{
	for (size_t i = 0; verify_task_has_report(verify) && i < verify->report.problems.len; i++)
		if (concerns(&verify->report.problems.items[i], block))
			return true;
	return !block->sound;
}

static void draw_labels(struct view *view, struct screen_line *out)
{
	(void)view;
	draw_printf(out, STYLE_QUIET, "  %-15s %-9s %-8s   %-8s  %8s  %s", "RECORDS", "PROOF",
		    "FOLLOWS", "ENDS IN", "SIZE", "CHECKPOINT");
}

static void draw_verdict(struct verify_task *verify, struct screen_line *out)
{
	struct buf text = {0};
	enum style style = verify_task_status(verify, &text);

	if (verify_task_is_busy(verify)) {
		draw_str(out, STYLE_WARNING, "Verifying ");
		draw_progress(out, STYLE_WARNING, thread_percent(&verify->thread), 100, BAR_CELLS);
		draw_printf(out, STYLE_PLAIN, " %s of %s records",
			    text_count(verify->thread.progress).text,
			    text_count(verify->thread.total).text);
	} else if (verify->thread.ok) {
		text.len = 0;
		report_headline(&verify->report, &verify->catalog->anchors, &text);
		draw_text(out, style == STYLE_ALARM ? STYLE_FAILURE : style, buf_slice(&text));
	} else {
		draw_printf(out, STYLE_WARNING, "Not verified: %s", verify->thread.err.text);
	}
	buf_free(&text);
}

static void draw_checkpoints(const struct catalog *catalog, const struct checked_block *block,
			     struct screen_line *out)
{
	draw_str(out, STYLE_PLAIN, block->end >= catalog->store->head.size ? "head" : "own");
	for (size_t i = 0; i < catalog->anchors.checkpoints.len; i++) {
		const struct anchor *anchor = &catalog->anchors.checkpoints.items[i];

		if (anchor->checkpoint.size > block->first && anchor->checkpoint.size <= block->end)
			draw_printf(out, STYLE_KEY, ", %s", anchor->from);
	}
}

static void draw_row(struct view *view, size_t row, struct screen_line *out)
{
	struct verify_task *verify = &log_of(view)->verify;

	if (!row) {
		draw_verdict(verify, out);
		return;
	}
	struct checked_block block = verify_task_block(verify, row - 1);
	bool broken = is_broken(verify, &block);
	uint64_t anchored = verify_task_has_report(verify) ? verify->report.anchored : 0;
	enum step_proof proof = block.end <= anchored ? STEP_ANCHORED : STEP_SIGNED;
	enum style style = broken ? STYLE_FAILURE : proof_style(proof);

	draw_str(out, style, broken ? symbol("✗ ", "X ") : symbol("● ", "o "));
	struct screen_line range = take_cells(out, 16);

	draw_printf(&range, STYLE_PLAIN, "%" PRIu64 "-%" PRIu64, block.first, block.end - 1);
	draw_column(out, style, slice_str(step_proof_name(broken ? STEP_FAILED : proof)), 10);
	if (!block.readable) {
		draw_str(out, STYLE_FAILURE, "missing or unreadable");
		return;
	}
	draw_hash_pair(out, block.prev, block.last, STYLE_TOOL);
	draw_printf(out, STYLE_PLAIN, "  %8s  ",
		    block.is_tail ? "tail" : text_bytes(block.bytes).text);
	if (block.sound)
		draw_checkpoints(verify->catalog, &block, out);
	else
		draw_str(out, STYLE_FAILURE, "breaks here");
}

static void add_report(struct page *page, const struct verify_task *verify)
{
	struct buf text = {0};
	struct slice line;
	struct slice label;

	report_details(&verify->report, &verify->catalog->anchors, FOR_OWNER, &text);
	for (struct slice rest = buf_slice(&text); slice_split(&rest, '\n', &line);) {
		if (!slice_cut(&line, '\t', &label))
			continue;
		page_printf(page, LINE_FIELD, "%.*s%s%.*s", SLICE_FMT(label), label.len ? ": " : "",
			    SLICE_FMT(line));
		page_tone(page, slice_is(label, "PROBLEM") ? TONE_FAILURE : TONE_PLAIN);
	}
	buf_free(&text);
}

static void add_problems(struct page *page, const struct report *report,
			 const struct checked_block *block)
{
	for (size_t i = 0; i < report->problems.len; i++) {
		const struct problem *problem = &report->problems.items[i];

		if (!concerns(problem, block))
			continue;
		page_printf(page, LINE_HEADING, "FAILED: %.*s", SLICE_FMT(problem->text));
		page_tone(page, TONE_FAILURE);
		for (size_t j = 0; j < problem->sessions.len; j++)
			page_printf(page, LINE_FIELD, "affects: %.*s (@%" PRIu64 ")",
				    SLICE_FMT(problem->sessions.items[j].name),
				    problem->sessions.items[j].id);
	}
}

static void add_checkpoint(struct page *page, struct catalog *catalog,
			   const struct checked_block *block)
{
	const struct stored_block *stored = NULL;
	struct err err;

	if (!catalog_begin(catalog, &err))
		return;
	if (store_block_unchecked(catalog->store, block->first, &stored, &err)) {
		const struct buf *note =
			stored->checkpoint.len ? &stored->checkpoint : &catalog->store->head_bytes;

		page_printf(page, LINE_HEADING, "%s checkpoint, as stored",
			    stored->checkpoint.len ? "its" : "the head");
		page_add_text(page, LINE_TEXT, 0, 0, arena_copy(&page->arena, buf_slice(note)));
	}
	catalog_end(catalog);
}

static void detail(struct view *view, struct page *page)
{
	struct verify_task *verify = &log_of(view)->verify;

	if (!view->cursor) {
		if (verify->catalog->fault.kind && !verify_task_has_report(verify))
			page_printf(page, LINE_HEADING, "FAILED: %s", verify->catalog->fault.text);
		if (verify_task_has_report(verify))
			add_report(page, verify);
		else
			page_printf(
				page, LINE_ASIDE, "%s",
				verify->thread.running
					? "The report follows when every record has been read. Esc stops."
					: "Press V to verify again.");
		return;
	}
	struct checked_block block = verify_task_block(verify, view->cursor - 1);

	if (verify_task_has_report(verify))
		add_problems(page, &verify->report, &block);
	page_printf(page, LINE_FIELD, "records: %s", text_count(block.end - block.first).text);
	if (!block.readable)
		return;
	page_printf(page, LINE_FIELD, "follows: %s", hash_hex(block.prev).text);
	page_printf(page, LINE_FIELD, "ends in: %s", hash_hex(block.last).text);
	page_printf(page, LINE_FIELD, "written: %s", time_rfc3339(block.time).text);
	add_checkpoint(page, verify->catalog, &block);
}

static void draw_status(struct view *view, struct screen_line *out)
{
	size_t blocks = view->rows - 1;

	if (view->cursor)
		draw_printf(out, STYLE_PLAIN, "block %s of %s", text_count(view->cursor).text,
			    text_count(blocks).text);
	else
		draw_printf(out, STYLE_PLAIN, "%s", text_amount(blocks, "block").text);
	if (view->ui->log_count > 1)
		draw_printf(out, STYLE_QUIET, "  log %zu of %zu (c for the next)",
			    log_of(view)->number + 1, view->ui->log_count);
}

static int work(struct view *view)
{
	struct chain *chain = (struct chain *)view;
	struct verify_task *verify = &log_of(view)->verify;
	size_t rows = verify_task_count(verify) + 1;

	if (rows != view->rows || chain->reported == verify->thread.running)
		view_changed(view, rows);
	chain->reported = !verify->thread.running;
	return WAIT_IDLE;
}

static bool act(struct view *view, enum action action)
{
	struct verify_task *verify = &log_of(view)->verify;

	if (action == ACTION_OPEN && view->cursor)
		records_open(view->ui, log_of(view),
			     verify_task_block(verify, view->cursor - 1).first);
	else if (action == ACTION_OPEN)
		view->in_detail = view->zoomed = true;
	else if (action == ACTION_CHECK)
		verify_task_start(verify);
	else if (action == ACTION_CANCEL && verify->thread.running && !verify->thread.stopping)
		verify->thread.stopping = true;
	else
		return false;
	return true;
}

static bool matches(struct view *view, size_t row, struct target target)
{
	if (!row)
		return false;
	struct checked_block block = verify_task_block(&log_of(view)->verify, row - 1);

	return target.kind == TARGET_TEXT ? hash_starts(block.last, target.text)
					  : is_broken(&log_of(view)->verify, &block);
}

static int64_t time_of(struct view *view, size_t row)
{
	return row ? verify_task_block(&log_of(view)->verify, row - 1).time : TIME_NONE;
}

static const struct view_ops ops = {
	.scope = IN_CHAIN,
	.name = "chain",
	.draw_labels = draw_labels,
	.draw_row = draw_row,
	.detail = detail,
	.draw_status = draw_status,
	.list_percent = 50,
	.act = act,
	.work = work,
	.place = place,
	.item_matches = matches,
	.item_time = time_of,
};

/* From a chain view, the next log. From elsewhere, a log that failed, if any did. */
static struct log *choose_log(struct ui *ui)
{
	struct log *log = ui_log(ui);

	if (ui_top(ui)->ops == &ops)
		return &ui->logs[(log->number + 1) % ui->log_count];
	for (size_t i = 0; i < ui->log_count && !verify_task_failed(&log->verify); i++)
		log = verify_task_failed(&ui->logs[i].verify) ? &ui->logs[i] : log;
	return log;
}

void open_chain_view(struct ui *ui, struct slice argument)
{
	struct log *log = choose_log(ui);

	(void)argument;
	if (ui_return_to(ui, IN_CHAIN)) {
		if (log_of(ui_top(ui)) == log)
			return;
		ui_pop(ui);
	}
	struct chain *chain = view_new(ui, &ops, sizeof(*chain));

	chain->log = log;
	if (ui->log_count > 1)
		buf_printf(&chain->view.title, " of %.*s", SLICE_FMT(log_name(log)));
	if (!log->verify.begun)
		verify_task_start(&log->verify);
	ui_push(ui, &chain->view);
}
