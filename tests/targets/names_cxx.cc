// One stack through templates, an operator, lambdas and an anonymous namespace, ending in a
// comparison that std::map calls.
#include <functional>
#include <map>
#include <string>

#include "target.h"

#define INLINE inline __attribute__((always_inline))

static volatile bool spinning;

namespace
{
struct Slowly {
	NOINLINE bool operator()(const std::string &a, const std::string &b) const
	{
		while (spinning) // SPINS
			;
		return a < b;
	}
};
} // namespace

namespace shop
{
template <typename Key, int Size> class Ledger
{
	std::map<Key, int, Slowly> totals;

      public:
	INLINE int &entry(const Key &key)
	{
		return totals[key]; // LOOKS_UP
	}

	NOINLINE void operator<<(const Key &key)
	{
		entry(key) += Size; // ADDS
	}
};
} // namespace shop

template <typename Work> static INLINE void twice(Work work)
{
	for (volatile int i = 0; i < 2; i++)
		work(); // CALLS_LAMBDA
}

int main()
{
	shop::Ledger<std::string, 4> ledger;
	ledger << "first";
	spinning = true;
	ready();
	auto post = [&]() __attribute__((always_inline))
	{
		ledger << "second"; // POSTS
	};
	twice(post); // CALLS_TWICE
}
