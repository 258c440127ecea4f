/* A Ruby extension: Hot.digest(rounds) spends nearly all of its time on one line. */
#include <ruby.h>

void Init_hot_extension(void);

static __attribute__((noinline)) uint64_t scramble(uint64_t x)
{
	/* clang-format off */
	for (int i = 0; i < 10000; i++) x = x * 6364136223846793005U + (x >> 29); /* HOT */
	/* clang-format on */
	return x;
}

static VALUE digest(VALUE module, VALUE rounds)
{
	uint64_t x = 1;
	for (long left = NUM2LONG(rounds); left > 0; left--)
		x = scramble(x);
	return ULL2NUM(x);
}

void Init_hot_extension(void)
{
	rb_define_module_function(rb_define_module("Hot"), "digest", digest, 1);
}
