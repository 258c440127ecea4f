// Goes through much optimised and inlined code of the standard library, with arguments everywhere.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

#include "target.h"

int main()
{
	alarm(LIFETIME_SECONDS);
	for (size_t total = 1; total;) {
		std::map<std::string, double> sums;
		std::vector<std::string> words;
		std::regex pattern("(a|b)+[0-9]{2,}");
		for (int i = 0; i < 300; i++) {
			words.push_back("abba" + std::to_string(random()));
			sums[words.back()] += i;
			total += std::regex_search(words.back(), pattern);
		}
		std::sort(words.begin(), words.end());
		std::stable_sort(words.rbegin(), words.rend());
		total += sums.count(words[0]);
	}
	return 0;
}
