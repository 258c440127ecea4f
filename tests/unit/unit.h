/* cmocka, with the headers that it needs. Its `fail` takes the place of ours. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/base.h"

#undef fail
#include <cmocka.h>
