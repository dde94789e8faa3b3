#pragma once

#include "logd/proxy/desk.h"

enum desk_verdict desk_ask_across(int fd, enum desk_question question, struct slice bytes,
				  struct buf *reply);
