#include "replay/verify/attested.h"

#include "replay/verify/bundle.h"

void attested_read_cosignatures(const struct anchors *anchors, const struct checkpoint *checkpoint,
				struct report *report)
{
	uint64_t forged =
		tlog_policy_read_cosignatures(&anchors->policy, checkpoint, &report->cosignings);

	if (forged)
		report_problem(report, "signature", 0, 0,
			       "the cosignature of %" PRIu64 " records by the witness %s is wrong",
			       checkpoint->size,
			       anchors->policy.names.items[__builtin_ctzll(forged)].name);
}

void attested_read_token(const struct anchors *anchors, const struct checkpoint *checkpoint,
			 struct slice token, struct report *report)
{
	struct dated_prefix *best = &report->stamped;
	int64_t time = 0;
	struct err why;

	report->timestamps++;
	if (!stamp_read(token, checkpoint->note.text, NULL, &time, &why))
		report_problem(report, "signature", 0, 0, "a stored timestamp is damaged: %s",
			       why.text);
	else if (anchors->stamp_roots &&
		 (checkpoint->size > best->records ||
		  (checkpoint->size == best->records && time < best->time)) &&
		 stamp_read(token, checkpoint->note.text, anchors->stamp_roots, &time, &why))
		*best = (struct dated_prefix){checkpoint->size, time};
}

static const char *find_shortfall(const struct report *report, const struct anchors *anchors)
{
	/* Stored cosignatures cannot stand in for an answer: an older copy has its own. */
	if (anchors->asked && !tlog_policy_met(&anchors->policy, anchors->answered))
		return "too few witnesses answered";
	if (anchors_need_quorum(anchors) && !report->witnessed.records)
		return "no quorum of witnesses has cosigned it";
	if (anchors_need_quorum(anchors) && anchors->limit_unanchored &&
	    report->records - report->witnessed.records > anchors->max_unanchored)
		return "too much of it is not witnessed";
	if (anchors->stamp_roots && !report->stamped.records)
		return "no timestamp is signed under the given certificates";
	if (anchors->limit_revocations && report->revocations > anchors->max_revocations)
		return "it has more revocations than are allowed";
	/* Whoever holds the log's keys could hide a fork by making its bundle step over them. */
	if (report->bundle && report->bundle->unrelated)
		return "a checkpoint that was given could not be compared";
	return NULL;
}

void attested_conclude(const struct anchors *anchors, const struct checkpoint *head,
		       struct report *report)
{
	if (!report->problems.len && anchors->policy.logs.len && !anchors->policy_is_own &&
	    !tlog_policy_log_of(&anchors->policy, head))
		report_problem(report, "swapped", 0, 0,
			       "this is from none of the logs that %s names", anchors->policy_path);
	if (report->problems.len)
		return;
	report->witnessed = tlog_policy_witnessed(&anchors->policy, &report->cosignings);
	if (!report->shortfall)
		report->shortfall = find_shortfall(report, anchors);
}
