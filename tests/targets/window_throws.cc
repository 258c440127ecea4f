// Requests of which every other one ends in an exception, and an overload that shares their name.
#include <stdexcept>

#include "target.h"

namespace shop
{
struct Server {
	NOINLINE void handle(int request);
	NOINLINE void handle(const char *request);
};

void Server::handle(int request)
{
	usleep(4000);
	if (request % 2)
		throw std::runtime_error("odd");
}

void Server::handle(const char *request)
{
	usleep(4000);
	KEEP_FRAME();
}
} // namespace shop

static NOINLINE void outside()
{
	usleep(4000);
	KEEP_FRAME();
}

int main()
{
	shop::Server server;
	int caught = 0;
	for (int request = 0; request < 10; request++) {
		try {
			server.handle(request);
		} catch (const std::exception &) {
			caught++;
		}
		outside();
	}
	server.handle("last");
	printf("caught %d\n", caught);
}
