// Waits beneath calls whose arguments are of every kind.
#include <memory>
#include <string>
#include <string_view>

#include "assembly.h"
#include "target.h"

namespace shop
{

enum class Verb : short { Get = -2, Put = 7 };

struct Peer {
	char host[16];
	unsigned port;
};

struct Message {
	virtual ~Message() = default;
	long serial = -5;
};

struct Request : Message {
	std::string url = "/orders/a-path-that-is-too-long-to-lie-inside";
	Verb verb = Verb::Put;
	unsigned retries : 3;
	int balance : 9;
	union {
		bool is_urgent;
	};
	const char *headers[2] = { "first", "second" };
	std::unique_ptr<Peer> peer{ new Peer{ "example", 8080 } };
	std::shared_ptr<Request> next;
};

static volatile size_t sink;

NOINLINE size_t hold(const char *hostile, const char *wild, const char *password)
{
	ready();
	char byte;
	sink = read(0, &byte, 1);
	return hostile[0] + (size_t)wild + password[0];
}

struct Server {
	NOINLINE size_t serve(const Request *request, const std::string &user,
			      std::string_view part, Verb verb, double share, bool is_last,
			      unsigned char level)
	{
		sink = hold(getenv("HOSTILE"), (const char *)sink + 16, getenv("SECRET"));
		__asm__ volatile("" ::"g"(&part), "g"(verb), IN_REAL_REGISTER(share) : "memory");
		return request->serial + user.size() + is_last + level;
	}
};

} // namespace shop

int main(int argc, char **argv)
{
	shop::Request request;
	request.retries = 5;
	request.balance = -200;
	request.is_urgent = true;
	std::string user("ann\0e", 5);
	static size_t (shop::Server::*volatile serve)(const shop::Request *, const std::string &,
						      std::string_view, shop::Verb, double, bool,
						      unsigned char) = &shop::Server::serve;
	return !(shop::Server().*serve)(&request, user, std::string_view(request.url).substr(1, 6),
					shop::Verb::Get, 0.1, true, 200);
}
