#include <signal.h>
#include <sys/wait.h>

#include "unit.h"

#include "../fuzz/exercise_naming.h"

static const char *const short_names[][2] = {
	{ "f", "f" },
	{ "memcpy@@GLIBC_2.14", "memcpy" },
	{ "parse.part.0.cold", "parse" },
	{ "parse.constprop.0.isra.0", "parse" },
	{ "parse.lto_priv.0", "parse" },
	{ "parse.llvm.1234567", "parse" },
	{ "counter.3", "counter" },
	{ "main._omp_fn.0", "main._omp_fn.0" },
	{ "main.func1.2", "main.func1.2" },
	{ "__GI___libc_read", "__libc_read" },
	{ "__physics_MOD_leaf", "physics::leaf" },
	{ "_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_", "std::map::operator[]" },
	{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED2Ev",
	  "std::basic_string::~basic_string" },
	{ "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<" },
	{ "_ZNK3BoxIiEptEv", "Box::operator->" },
	{ "_ZNK3BoxIiEgtERKS0_", "Box::operator>" },
	{ "_ZNK3BoxIiEcvbEv", "Box::operator bool" },
	{ "_Znam", "operator new[]" },
	{ "_ZN12_GLOBAL__N_14workEi.cold", "work" },
	{ "_Z4nameB5cxx11v", "name" },
	{ "_ZZNK4Shop4sellEiENKUliE0_clEi", "Shop::sell::{lambda}" },
	{ "_ZZ4mainENK3$_0clEv", "main::{lambda}" },
	{ "_ZThn8_N4Shop4sellEv", "non-virtual thunk to Shop::sell" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write" },
	{ "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
	  "app::main::{closure}" },
	{ "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
	  "core::fmt::Debug::fmt" },
	{ "_RNCNvCs1234_3app4main0B3_", "app::main::{closure}" },
	{ "_RINvCs1234_3app4sortlEB2_", "app::sort" },
};

static void assert_gives(char *(*function)(const char *), const char *input, const char *expected)
{
	g_autofree char *output = function(input);
	assert_string_equal(output, expected);
}

static void short_names_are_what_a_person_would_type(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(short_names); i++)
		assert_gives(demangle_short, short_names[i][0], short_names[i][1]);
}

static void full_names_keep_templates_and_arguments(void **state)
{
	assert_gives(demangle_full, "_ZNK3BoxIiEgtERKS0_",
		     "Box<int>::operator>(Box<int> const&) const");
	assert_gives(demangle_full, "_RINvCs1234_3app4sortlEB2_", "app::sort::<i32>");
	assert_gives(demangle_full, "parse.cold", "parse.cold");
}

static void brackets_in_arguments_do_not_confuse(void **state)
{
	assert_gives(shorten_cxx_name, "A<((1)>(2)), &B::operator<, C<D> >::f", "A::f");
	assert_gives(shorten_cxx_name, "operator< <int>", "operator<");
	assert_gives(shorten_rust_name, "<a::Map<fn(u8) -> u8> as b::Iterator>::next",
		     "a::Map::next");
	assert_gives(shorten_rust_name, "core::num::<impl core::ops::Add for u32>::add",
		     "u32::add");
	assert_gives(shorten_rust_name, "<[[u8; 4]]>::sort::<u8>", "slice::sort");
	assert_gives(shorten_go_name, "main.(*Set[go.shape.[]int]).Add", "main.(*Set).Add");
	assert_gives(shorten_go_name, "type:.eq.[2]string", "type:.eq.[2]string");
}

static void a_symbol_of_thousands_of_bytes_is_demangled(void **state)
{
	g_autoptr(GString) symbol = g_string_new("_ZN4shop4sellI");
	while (symbol->len < 4000)
		g_string_append(symbol, "8Argument");
	g_string_append(symbol, "EEvv");
	assert_gives(demangle_short, symbol->str, "shop::sell");
}

/* Each type is a pointer to a member whose class and type are both the one before. */
static GString *doubling_types(const char *prefix)
{
	GString *types = g_string_new("1A");
	for (int i = 0; i < 36; i++) {
		g_string_prepend_c(types, 'M');
		g_string_append_printf(types, "S%.*s_", i > 0,
				       &("-" G_CSET_DIGITS G_CSET_A_2_Z)[i]);
	}
	return g_string_prepend(types, prefix);
}

static void symbols_that_would_take_for_ever_stay_as_they_are(void **state)
{
	g_autoptr(GString) printed = doubling_types("_Z1f");
	assert_gives(demangle_full, printed->str, printed->str);
	g_autoptr(GString) searched = doubling_types("_Z1fDp");
	assert_gives(demangle_full, searched->str, searched->str);
	const char *lifetimes = "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f";
	assert_gives(demangle_full, lifetimes, lifetimes);
}

static void a_name_that_looks_like_a_count_of_lifetimes_is_demangled(void **state)
{
	assert_gives(demangle_full, "_RNvC4shop12WIDGETS_SOLD", "shop::WIDGETS_SOLD");
}

static volatile sig_atomic_t signals_seen;

static void note_signal(int number)
{
	signals_seen++;
}

static void giving_up_on_a_symbol_leaves_the_program_alone(void **state)
{
	signal(SIGCHLD, note_signal);
	signal(SIGPROF, note_signal);
	g_autoptr(GString) searched = doubling_types("_Z1fDp");
	assert_gives(demangle_full, searched->str, searched->str);
	assert_int_equal(signals_seen, 0);
	assert_true(signal(SIGPROF, SIG_DFL) == note_signal);
	assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

static void any_mixture_of_symbols_gives_a_name(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 20000; round++) {
		g_autoptr(GString) symbol = g_string_new(NULL);
		for (int piece = 0; piece < 3; piece++) {
			const char *from = short_names[g_rand_int(random) %
						       G_N_ELEMENTS(short_names)][round % 8 == 0];
			from += piece ? g_rand_int(random) % strlen(from) : 0;
			g_string_append_len(symbol, from, g_rand_int(random) % (strlen(from) + 1));
		}
		exercise_demangling(symbol->str);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_names_are_what_a_person_would_type),
		cmocka_unit_test(full_names_keep_templates_and_arguments),
		cmocka_unit_test(brackets_in_arguments_do_not_confuse),
		cmocka_unit_test(a_symbol_of_thousands_of_bytes_is_demangled),
		cmocka_unit_test(symbols_that_would_take_for_ever_stay_as_they_are),
		cmocka_unit_test(a_name_that_looks_like_a_count_of_lifetimes_is_demangled),
		cmocka_unit_test(giving_up_on_a_symbol_leaves_the_program_alone),
		cmocka_unit_test(any_mixture_of_symbols_gives_a_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
