# The client library: one object, in which only the names of tracewax.h are visible.
CLIENT_SOURCES := $(wildcard logd/client/*.c) logd/net/http_client.c \
	$(addprefix schema/base/,arena.c base.c buf.c err.c file.c file_write.c slice.c text.c \
		time_parse.c timestamp.c utf8.c utf8_write.c) \
	$(addprefix schema/codec/,json.c json_parse.c json_write.c)

programs: $(BUILD)/libtracewax.a

# So that it can also go into a shared object, such as a binding for another language.
$(call objects,$(CLIENT_SOURCES)): HARDENING += -fPIC -fno-semantic-interposition
$(call objects,$(CLIENT_SOURCES)): logd/client/build.mk

$(BUILD)/libtracewax.a: $(call objects,$(CLIENT_SOURCES))
	@$(LD) -r -o $(BUILD)/obj/libtracewax.o $^
	@objcopy --wildcard --keep-global-symbol='tracewax_*' $(BUILD)/obj/libtracewax.o
	@rm -f $@
	@$(AR) qcs $@ $(BUILD)/obj/libtracewax.o
