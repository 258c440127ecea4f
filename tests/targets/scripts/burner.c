/* A Ruby extension: Burner.burn computes, and Burner.call_back yields. */
#include <ruby.h>

static VALUE burn(VALUE self, VALUE rounds)
{
	volatile long sum = 0;
	for (long i = NUM2LONG(rounds); i > 0; i--)
		sum = sum * 3 / 7 + i; /* BURNS */
	return Qnil;
}

static VALUE call_back(VALUE self)
{
	rb_yield(self);
	return Qnil;
}

void Init_burner(void);

void Init_burner(void)
{
	VALUE burner = rb_define_module("Burner");
	rb_define_singleton_method(burner, "burn", burn, 1);
	rb_define_singleton_method(burner, "call_back", call_back, 0);
}
