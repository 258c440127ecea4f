// Enters its functions through landing pads.
#include <cstdio>
#include <stdexcept>

#include "target.h"

namespace work
{
static volatile int cleanups;

struct Guard {
	~Guard()
	{
		cleanups = cleanups + 1;
	}
};

NOINLINE int thrower(int value)
{
	if (value % 3 == 0)
		throw std::runtime_error("three");
	if (value % 5 == 0)
		throw value;
	return value;
}

NOINLINE int middle(int value)
{
	Guard guard;
	return thrower(value) + 1;
}

NOINLINE int catcher(int value)
{
	try {
		return middle(value);
	} catch (const std::exception &) {
		return -1;
	} catch (int number) {
		return -number;
	}
}
} // namespace work

int main()
{
	int total = 0;
	for (int i = 0; i < 40; i++)
		total += work::catcher(i);
	std::printf("%d %d\n", total, work::cleanups);
}
