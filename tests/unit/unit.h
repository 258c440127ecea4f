/* cmocka, with the headers that it needs. Its `fail` takes the place of ours. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/base.h"

#undef fail
#include <cmocka.h>

#define PICK(random, array) ((array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))])
