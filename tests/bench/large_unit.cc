// One unit of a large C++ program. All that it defines is local, so it can be linked many times
// over. With -DMAIN it is the main program, which keeps every tenth unit busy for 100 s.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

std::vector<size_t (*)()> &units();

#ifdef MAIN
#include "../targets/target.h"

std::vector<size_t (*)()> &units()
{
	static std::vector<size_t (*)()> all;
	return all;
}

int main()
{
	ready();
	for (size_t i = 0;; i += 10)
		units()[i % units().size()]();
}
#else
namespace
{
template <int Kind> struct Record {
	std::string name;
	int amount;
};

template <int Kind> size_t tally()
{
	std::map<std::string, Record<Kind>> by_name;
	std::unordered_map<int, Record<Kind>> by_amount;
	std::vector<Record<Kind>> records;
	for (int i = 0; i < 200; i++)
		records.push_back({ std::to_string(i * 7919 % 211), i });
	std::sort(records.begin(), records.end(), [](auto &a, auto &b) { return a.name < b.name; });
	for (auto &record : records)
		by_amount[record.amount] = by_name[record.name] = record;
	if constexpr (Kind > 0)
		return by_name.size() + tally<Kind - 1>();
	return by_amount.size();
}

const bool registered = (units().push_back(tally<7>), true);
} // namespace
#endif
