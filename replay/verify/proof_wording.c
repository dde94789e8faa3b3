/* What a report says of an inclusion or consistency proof. */
#include "replay/verify/wording.h"
#include "schema/proof/fields.h"

void proofs_headline(const struct report *report, struct buf *out)
{
	const struct proof_facts *proof = report->proof;

	/* The payload is checked last, so if its problem is the first, there is no other. */
	if (report->problems.len && strcmp(report->problems.items[0].kind, "payload") == 0)
		buf_printf(out, "MISMATCH: the proof%s, but that file is not its payload",
			   report->shortfall ? "'s hashes agree" : " holds");
	else if (report->problems.len)
		buf_add_str(out, "TAMPERED: the proof does not hold");
	else if (report->shortfall)
		buf_printf(out, "Unanchored: the proof's hashes agree, but %s", report->shortfall);
	else if (report->holds_doubtful)
		buf_printf(
			out,
			"Doubtful: record %" PRIu64
			" is in the log, but its key was REVOKED, and whoever stole it may have written it",
			proof->record.seq);
	else if (proof->file.is_inclusion)
		buf_printf(out, "Proved: record %" PRIu64 " is among the log's first %s",
			   proof->record.seq, COUNT(proof->newer.size));
	else
		buf_printf(out, "Proved: the log's first %s records continue its first %s",
			   COUNT(proof->newer.size), COUNT(proof->older.size));
}

static void add_record(const struct record *record, enum disclosure disclosure, struct buf *out)
{
	struct slice name, value, fields = record->payload;

	buf_printf(out, "record\t%s, received %s by the log's clock",
		   record_kind_name(record->kind), DATE(record->time));
	if (record->session)
		buf_printf(out, ", in session @%" PRIu64, record->session);
	if (disclosure == DISCLOSE_COMMITMENT)
		buf_add_str(out, "\npayload\tnot in the proof: it was withheld or erased");
	else if (disclosure == DISCLOSE_SALT)
		buf_add_str(out, "\npayload\tnot in the proof; --payload FILE matches yours to it");
	else if (record->kind != RECORD_CERTIFICATE)
		buf_printf(out, "\npayload\t%s", SHOWN(record->payload));
	while (record->kind == RECORD_CERTIFICATE && fields_next(&fields, &name, &value)) {
		buf_add_byte(out, '\n');
		text_escape(out, name);
		buf_add_byte(out, '\t');
		text_escape(out, value);
	}
	buf_add_byte(out, '\n');
}

void proofs_details(const struct proof_facts *proof, struct buf *out)
{
	if (proof->file.is_inclusion)
		add_record(&proof->record, proof->disclosure, out);
	buf_add_str(out, "signer\t");
	text_escape(out, proof->signer_from ? slice_str(vkey_label(&proof->signer).text)
					    : proof->newer.origin);
	buf_add_str(out, proof->signer_from ? ", as in " : ", not checked");
	text_escape(out, slice_str(proof->signer_from));
	buf_add_byte(out, '\n');
}
