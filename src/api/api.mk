OBJCOPY ?= objcopy
SONAME := libstackshot.so.1
SHARED_LIBRARY := $(BUILD)/libstackshot.so.$(VERSION)
STATIC_LIBRARY := $(BUILD)/libstackshot.a
API_OBJECTS := $(filter $(BUILD)/src/api/%,$(CORE_OBJECTS))

all: $(SHARED_LIBRARY) $(STATIC_LIBRARY)

$(SHARED_LIBRARY): $(API_OBJECTS) $(CORE) src/api/stackshot.map
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--exclude-libs,ALL \
		-Wl,--version-script,src/api/stackshot.map -o $@ $(API_OBJECTS) $(CORE) $(ALL_LIBS)
	ln -sf $(@F) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(BUILD)/libstackshot.so

# One object, libiberty's parts included, whose inner names cannot clash with a program's own.
$(STATIC_LIBRARY): $(API_OBJECTS) $(CORE)
	$(CC) -r -nostdlib -o $(BUILD)/libstackshot.o $^ -liberty
	$(OBJCOPY) --wildcard --keep-global-symbol 'stackshot_*' --localize-hidden $(BUILD)/libstackshot.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/libstackshot.o
