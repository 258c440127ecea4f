/* With no libc, so that its core is small. */
void begin(void);

static __attribute__((noipa)) int store(const char *name, int *place, int value)
{
	*place = value + *name;
	return value;
}

void begin(void)
{
	for (;;)
		store("total", (int *)0x10, 7);
}
