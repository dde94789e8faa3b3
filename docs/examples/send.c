/* Records a tool call with the client library: cc send.c -ltracewax -lcurl */
#include <stdio.h>
#include <string.h>
#include <tracewax.h>

int main(void)
{
	const char *event =
		"{\"session\":\"example\",\"kind\":\"tool_call\",\"call\":\"c1\",\"tool\":\"shell\",\"input\":{\"cmd\":\"ls\"}}";
	const struct tracewax_request request = {
		.body = event, .size = strlen(event), .fail_closed = true};
	struct tracewax *client = tracewax_open(NULL);
	bool recorded = tracewax_send(client, &request) == TRACEWAX_RECORDED;

	if (recorded)
		fputs(tracewax_answer(client), stdout);
	else
		fprintf(stderr, "not recorded: %s\n", tracewax_message(client));
	tracewax_close(client);
	return !recorded;
}
