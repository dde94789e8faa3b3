/* Checking and cosigning the checkpoints of other logs. */
#include "logd/witness/cosigner.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <unistd.h>

#include "logd/store/attestations.h"
#include "logd/writer/keys.h"
#include "schema/base/file.h"
#include "schema/base/timestamp.h"
#include "schema/proof/tlog_policy.h"
#include "schema/proof/tlog_proof.h"
#include "schema/proof/trust.h"

#define WITNESS_KEY "witness.key"
#define PROOF_LINES_MAX 63

static bool make_key(struct cosigner *cosigner, const char *name, struct err *err)
{
	char *chosen = name ? mem_printf("%s", name)
			    : mem_printf("tracewax-witness/%08" PRIx32, randombytes_random());
	bool ok = (key_name_valid(slice_str(chosen)) && strlen(chosen) <= KEY_NAME_MAX) ||
		  err_set(err, ERR_USAGE, "a witness's name has 1 to %d bytes, and no space or '+'",
			  KEY_NAME_MAX);

	if (ok)
		cosigner->signer = signer_generate(slice_str(chosen), KEY_COSIGNS);
	free(chosen);
	return ok && keys_save(cosigner->dir, WITNESS_KEY, cosigner->signer, err);
}

bool cosigner_open(struct cosigner *cosigner, const char *dir, const char *name, struct err *err)
{
	char *folder = keys_path(dir, "");
	char *path = keys_path(dir, WITNESS_KEY);
	int lock = -1;

	cosigner->dir = mem_printf("%s", dir);
	bool ok = file_make_dirs(folder, 0700, err) && file_lock(folder, &lock, err) &&
		  (file_exists(path) ? keys_load(dir, WITNESS_KEY, &cosigner->signer, err)
				     : make_key(cosigner, name, err));
	const struct vkey *key = ok ? signer_vkey(cosigner->signer) : NULL;

	if (ok && key->type != KEY_COSIGNS)
		ok = err_set(err, ERR_INPUT, "%s is not a witness's key", path);
	if (ok && name && strcmp(name, key->name) != 0)
		ok = err_set(err, ERR_USAGE, "the witness in %s is called %s already", dir,
			     key->name);
	if (lock >= 0)
		close(lock);
	free(folder);
	free(path);
	return ok;
}

static bool add_trusted_log(struct cosigner *cosigner, struct slice text, struct err *err)
{
	struct trust trust;

	if (!trust_parse(text, &trust, err))
		return false;
	*LIST_PUSH(&cosigner->logs) = trust.identity;
	return true;
}

static bool add_policy_logs(struct cosigner *cosigner, struct slice text, struct err *err)
{
	struct tlog_policy policy = {0};
	bool ok = tlog_policy_parse(text, &policy, err) && policy.logs.len;

	for (size_t i = 0; ok && i < policy.logs.len; i++)
		*LIST_PUSH(&cosigner->logs) = policy.logs.items[i];
	tlog_policy_free(&policy);
	return ok ||
	       err_set(err, ERR_INPUT,
		       "neither a trust file from `tracewax trust` nor a policy with \"log\" lines");
}

bool cosigner_add_logs(struct cosigner *cosigner, const char *path, struct err *err)
{
	struct buf bytes = {0};
	bool ok = file_read_text(path, MIB, &bytes, err);
	struct slice text = buf_slice(&bytes);

	ok = ok && ((slice_starts(text, SLICE("tracewax-trust "))
			     ? add_trusted_log(cosigner, text, err)
			     : add_policy_logs(cosigner, text, err)) ||
		    err_wrap(err, "%s", path));
	buf_free(&bytes);
	return ok;
}

bool cosigner_lock(struct cosigner *cosigner, struct err *err)
{
	cosigner->lock_fd = open(cosigner->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	cosigner->locked = cosigner->lock_fd >= 0;
	if (cosigner->locked && flock(cosigner->lock_fd, LOCK_EX | LOCK_NB) == 0)
		return true;
	return errno == EWOULDBLOCK
		       ? err_set(err, ERR_USAGE, "another witness is using %s", cosigner->dir)
		       : err_errno(err, "cannot lock %s", cosigner->dir);
}

void cosigner_close(struct cosigner *cosigner)
{
	if (cosigner->locked)
		close(cosigner->lock_fd);
	signer_free(cosigner->signer);
	free(cosigner->logs.items);
	free(cosigner->dir);
	*cosigner = (struct cosigner){0};
}

void cosigner_say(struct cosigner_reply *reply, unsigned status, const char *format, ...)
{
	va_list args;

	reply->status = status;
	reply->body.len = 0;
	va_start(args, format);
	buf_vprintf(&reply->body, format, args);
	va_end(args);
	buf_add_byte(&reply->body, '\n');
}

static void reply_failure(struct cosigner_reply *reply, const struct err *err)
{
	cosigner_say(reply, 500, "%s", err->text);
	reply->alarming = true;
}

static char *state_path(const struct cosigner *cosigner, struct slice origin)
{
	return mem_printf("%s/%s.checkpoint", cosigner->dir, hash_hex(hash_of(origin)).text);
}

/* Only a file that is not there means a new log. To take a damaged one so would allow a fork. */
static bool load_state(const struct cosigner *cosigner, struct slice origin, struct buf *bytes,
		       struct checkpoint *ret, struct err *err)
{
	char *path = state_path(cosigner, origin);
	bool ok = true;

	*ret = (struct checkpoint){.root = hash_of(SLICE(""))};
	if (!file_read(path, NOTE_SIZE_MAX, bytes, err))
		ok = err->kind == ERR_MISSING;
	else if (!checkpoint_parse(buf_slice(bytes), ret, err) ||
		 !slice_equal(ret->origin, origin) ||
		 note_check(&ret->note, signer_vkey(cosigner->signer), NULL) != NOTE_SIGNED)
		ok = err_set(err, ERR_DAMAGED, "the witness's state for %.*s is damaged",
			     SLICE_FMT(origin));
	free(path);
	return ok;
}

/* Gives the line that the log signed. Other lines are not kept, so nobody can pad the state. */
static struct slice authenticate(const struct cosigner *cosigner,
				 const struct checkpoint *checkpoint, struct cosigner_reply *reply)
{
	cosigner_say(reply, 404, "this witness does not know that log; start it with --trust");
	for (size_t i = 0; i < cosigner->logs.len; i++) {
		const struct vkey *key = &cosigner->logs.items[i];

		if (checkpoint_is_from(checkpoint, key))
			return signature_line_of(&checkpoint->note, key);
		if (slice_is(checkpoint->origin, key->name))
			cosigner_say(reply, 403, "not signed by a key that is known for that log");
	}
	return (struct slice){0};
}

static void cosign(const struct cosigner *cosigner, const struct checkpoint *checkpoint,
		   struct slice log_line, struct cosigner_reply *reply)
{
	char *path = state_path(cosigner, checkpoint->origin);
	struct buf state = {0};
	struct err err;

	reply->status = 200;
	reply->body.len = 0;
	note_add_signature(&reply->body, checkpoint->note.text, cosigner->signer,
			   (uint64_t)(time_now() / TIME_SECOND));
	buf_add(&state, checkpoint->note.text);
	buf_add_byte(&state, '\n');
	buf_add(&state, log_line);
	buf_add(&state, buf_slice(&reply->body));
	if (!file_replace(path, buf_slice(&state), 0600, &err))
		reply_failure(reply, &err);
	buf_free(&state);
	free(path);
}

void cosigner_add(struct cosigner *cosigner, struct slice request, struct cosigner_reply *reply)
{
	struct tlog_proof given = {0};
	struct checkpoint last;
	struct buf bytes = {0};
	struct err err;

	if (!consistency_parse(request, &given, &err)) {
		bool ill_signed = given.checkpoint.note.text.len && !given.checkpoint.origin.len;

		cosigner_say(reply, ill_signed ? 403 : 400, "%s", err.text);
		return;
	}
	const struct checkpoint *checkpoint = &given.checkpoint;
	struct slice log_line = authenticate(cosigner, checkpoint, reply);

	if (!log_line.len)
		return;
	if (given.old_size > checkpoint->size || given.path.len > PROOF_LINES_MAX) {
		cosigner_say(reply, 400, "the old size or the proof is too large");
	} else if (!load_state(cosigner, checkpoint->origin, &bytes, &last, &err)) {
		reply_failure(reply, &err);
	} else if (given.old_size != last.size) {
		cosigner_say(reply, 409, "%" PRIu64, last.size);
		reply->type = "text/x.tlog.size";
	} else if (!consistency_holds(&given, last.root)) {
		cosigner_say(reply, 422,
			     "%.*s: no proof that %" PRIu64 " records continue the %" PRIu64
			     " that this witness has cosigned",
			     SLICE_FMT(checkpoint->origin), checkpoint->size, last.size);
		reply->alarming = true;
	} else {
		cosign(cosigner, checkpoint, log_line, reply);
	}
	buf_free(&bytes);
}

void cosigner_get(struct cosigner *cosigner, struct slice origin_hash, struct cosigner_reply *reply)
{
	struct checkpoint last;
	struct err err;

	for (size_t i = 0; i < cosigner->logs.len; i++) {
		struct slice origin = slice_str(cosigner->logs.items[i].name);

		if (!slice_is(origin_hash, hash_hex(hash_of(origin)).text))
			continue;
		reply->status = 200;
		if (!load_state(cosigner, origin, &reply->body, &last, &err))
			reply_failure(reply, &err);
		if (reply->body.len)
			return;
	}
	cosigner_say(reply, 404, "this witness has cosigned nothing of that log");
}
