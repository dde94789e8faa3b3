#include "logd/ingest/import.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/file.h"
#include "schema/proof/fields.h"

#define READ_SIZE (256 * KIB)
#define COMMIT_BYTES (32 * MIB)
#define PIPE_PATIENCE_MS 50
#define COUNTING_TURN (200 * TIME_MS)
#define FOLDER_DEPTH_MAX 64

struct input {
	struct import *import;
	struct import_file file;
	int fd;
	uint64_t size; /* 0 for a pipe */
	struct ingest ingest;
	struct hasher digest;
	struct err fault; /* the input's, as against the log's */
};

static bool begin(struct import *import, struct err *err)
{
	return (writer_in_transaction(import->writer) || writer_begin(import->writer, err)) &&
	       (import->sender.id || writer_local_sender(import->writer, &import->sender, err));
}

static bool commit(struct import *import, struct err *err)
{
	import->uncommitted = 0;
	if (!writer_in_transaction(import->writer))
		return true;
	if (!writer_commit(import->writer, err))
		return false;
	if (writer_pin(import->writer, &import->pin_fault))
		import->pin_fault.kind = ERR_NONE;
	return true;
}

static void pass_notice(void *context, uint64_t line, const char *text)
{
	const struct input *input = context;

	input->import->notice(input->import->context, input->file.path, line, text);
}

static bool log_import(struct input *input, struct err *err)
{
	const struct ingest *ingest = &input->ingest;
	struct buf payload = {0};

	fields_put(&payload, "path", slice_str(ingest->path));
	fields_put(&payload, "format", slice_str(ingest->adapter->name));
	fields_put_count(&payload, "bytes", input->file.bytes);
	fields_put(&payload, "sha256", slice_str(hash_hex(hasher_finish(&input->digest)).text));
	fields_put_count(&payload, "accepted", ingest->counts.accepted);
	fields_put_count(&payload, "duplicates", ingest->counts.duplicates);
	fields_put_count(&payload, "unparsed", ingest->counts.unparsed);
	if (input->fault.kind)
		fields_put(&payload, "stopped", slice_str(input->fault.text));
	struct record record = {.kind = RECORD_IMPORT,
				.sender = ingest->sender->id,
				.source = ingest->source,
				.payload = buf_slice(&payload)};
	bool ok = writer_append(ingest->writer, &record, err);

	buf_free(&payload);
	return ok;
}

/* Nobody should wait for the log while we wait for a pipe. */
static bool commit_if_idle(struct input *input, struct err *err)
{
	struct pollfd wait = {.fd = input->fd, .events = POLLIN};

	return input->size || poll(&wait, 1, PIPE_PATIENCE_MS) > 0 || commit(input->import, err);
}

static bool feed(struct input *input, struct slice bytes, struct err *err)
{
	struct import *import = input->import;

	if (import->uncommitted >= COMMIT_BYTES && writer_in_transaction(import->writer) &&
	    (!writer_seal(import->writer, err) || !commit(import, err)))
		return false;
	if (!begin(import, err))
		return false;
	writer_set_time(import->writer, time_now());
	hasher_add(&input->digest, bytes);
	input->file.bytes += bytes.len;
	import->uncommitted += bytes.len;
	if (!(bytes.len ? ingest_feed(&input->ingest, bytes, err)
			: ingest_finish(&input->ingest, err))) {
		input->fault = *err;
		return err->kind == ERR_INPUT;
	}
	/* The line may never end. */
	if (!input->size && input->ingest.skipped_bytes) {
		err_fill(&input->fault, ERR_INPUT, "reading stopped at line %" PRIu64,
			 input->ingest.lines + 1);
		return ingest_finish(&input->ingest, err);
	}
	import->progress(import->context, input->file.path, input->file.bytes, input->size);
	return true;
}

static bool read_input(struct input *input, struct err *err)
{
	uint8_t *chunk = mem_resize(NULL, READ_SIZE, 1);
	ssize_t got = 1;
	bool ok = true;

	hasher_start(&input->digest);
	while (ok && got && !input->fault.kind && (ok = commit_if_idle(input, err))) {
		got = read(input->fd, chunk, READ_SIZE);
		if (got >= 0)
			ok = feed(input, slice_of(chunk, (size_t)got), err);
		else if (errno != EINTR)
			err_fill_errno(&input->fault, "cannot read it");
	}
	free(chunk);
	return ok &&
	       (!input->ingest.source || (begin(input->import, err) && log_import(input, err)));
}

static void report(struct import *import, struct import_file *file)
{
	import->files += file->outcome == IMPORT_READ;
	import->skipped += file->outcome == IMPORT_SKIPPED;
	import->failed += file->outcome == IMPORT_FAILED;
	import->bytes += file->outcome == IMPORT_READ ? file->bytes : 0;
	ingest_counts_add(&import->counts, &file->counts);
	import->file_done(import->context, file);
}

static bool pass_over(struct import *import, const char *path, enum import_outcome outcome,
		      const char *cause)
{
	report(import, &(struct import_file){.path = path, .outcome = outcome, .cause = cause});
	return true;
}

static bool import_stream(struct import *import, const char *path, int fd, bool in_folder,
			  struct err *err)
{
	bool piped = strcmp(path, "-") == 0;
	char *absolute = piped ? mem_printf("-") : file_absolute(path);
	struct input input = {.import = import, .file.path = path, .fd = fd};
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		input.size = (uint64_t)status.st_size;
	input.ingest = (struct ingest){
		.writer = import->writer,
		.sender = &import->sender,
		.adapter = import->adapter,
		.path = absolute,
		.fallback_session = slice_str(piped ? "stdin" : basename(path)),
		.notice = pass_notice,
		.context = &input,
	};
	bool ok = read_input(&input, err);

	input.file.adapter = input.ingest.adapter;
	input.file.counts = input.ingest.counts;
	if (input.fault.kind) {
		bool not_a_log = in_folder && input.fault.kind == ERR_INPUT &&
				 !input.ingest.adapter && input.file.bytes <= RECORD_PAYLOAD_MAX;

		input.file.outcome = not_a_log ? IMPORT_SKIPPED : IMPORT_FAILED;
		input.file.cause = input.fault.text;
	}
	if (ok)
		report(import, &input.file);
	ingest_free(&input.ingest);
	free(absolute);
	return ok || err_wrap(err, "importing %s", path);
}

static bool import_entry(struct import *import, const char *path, unsigned depth, struct err *err);

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strverscmp((*a)->d_name, (*b)->d_name);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Files before folders, so that a transcript comes before its sub-agents'. */
static bool import_folder(struct import *import, const char *path, unsigned depth, struct err *err)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, by_name);
	const char *slash = slice_ends(slice_str(path), SLICE("/")) ? "" : "/";
	bool ok = true;

	if (count <= 0)
		return pass_over(import, path, IMPORT_FAILED, strerror(errno));
	for (int i = 0; ok && i < 2 * count; i++) {
		const char *name = entries[i % count]->d_name;
		char *child = mem_printf("%s%s%s", path, slash, name);

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    is_folder(child) == (i >= count))
			ok = import_entry(import, child, depth + 1, err);
		free(child);
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return ok;
}

/* Why something found in a folder is left alone, or NULL. */
static const char *reason_to_skip(const char *path, unsigned depth)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return NULL;
	/* An agent could link to a file that it cannot read itself. */
	if (S_ISLNK(status.st_mode))
		return "a symbolic link; name it to import it";
	if (!S_ISDIR(status.st_mode))
		return S_ISREG(status.st_mode) ? NULL : "not a regular file";
	if (depth > FOLDER_DEPTH_MAX)
		return "too deep in folders";
	/* Opening our own database again would release SQLite's locks on it. */
	return store_exists(path) ? "a tracewax log" : NULL;
}

static bool is_own_file(const struct import *import, const char *path)
{
	char *absolute = file_absolute(path);
	char *dir = file_absolute(writer_store(import->writer)->dir);
	struct slice rest = slice_str(absolute);
	bool own =
		slice_skip(&rest, slice_str(dir)) &&
		(slice_starts(rest, SLICE("/" STORE_FILE)) || slice_starts(rest, SLICE("/keys/")));

	free(absolute);
	free(dir);
	return own;
}

static bool import_entry(struct import *import, const char *path, unsigned depth, struct err *err)
{
	const char *reason = depth ? reason_to_skip(path, depth) : NULL;

	if (reason)
		return pass_over(import, path, IMPORT_SKIPPED, reason);
	if (is_own_file(import, path))
		return pass_over(import, path, depth ? IMPORT_SKIPPED : IMPORT_FAILED,
				 "a part of the log itself");
	if (is_folder(path))
		return import_folder(import, path, depth, err);
	int fd = open(path, O_RDONLY | O_CLOEXEC | (depth ? O_NOFOLLOW | O_NONBLOCK : 0));

	if (fd < 0)
		return pass_over(import, path, IMPORT_FAILED, strerror(errno));
	bool ok = import_stream(import, path, fd, depth > 0, err);

	close(fd);
	return ok;
}

bool import_path(struct import *import, const char *path, struct err *err)
{
	return strcmp(path, "-") == 0 ? import_stream(import, path, STDIN_FILENO, false, err)
				      : import_entry(import, path, 0, err);
}

bool import_finish(struct import *import, struct err *err)
{
	for (bool more = true; more;)
		if ((!writer_in_transaction(import->writer) &&
		     !writer_begin(import->writer, err)) ||
		    !writer_seal(import->writer, err) ||
		    !writer_count_sessions(import->writer, INT64_MAX, COUNTING_TURN, &more, err) ||
		    !commit(import, err))
			return false;
	return true;
}
