#!/bin/sh
# Records a tool call with curl. Needs TRACEWAX_URL and TRACEWAX_TOKEN.
# The event has an id, so a retry counts once.
curl --silent --show-error --fail-with-body --retry 5 --retry-connrefused \
	--header "Authorization: Bearer $TRACEWAX_TOKEN" \
	--data-binary @- "$TRACEWAX_URL/v1/events" <<'END'
{"session":"example","kind":"tool_call","id":"curl-1","call":"c1","tool":"shell","input":{"cmd":"ls"}}
END
