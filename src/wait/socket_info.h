/* What the kernel's tables say of one socket. */
#pragma once

#include <netinet/in.h>

#include "profile/waits.h"

/* IPv4 addresses are mapped into IPv6. Compared as bytes. */
typedef struct {
	struct in6_addr local, remote;
	uint32_t local_port, remote_port;
} InetEnds;

typedef struct {
	uint64_t inode;
	char *description; /* "tcp 10.0.0.7:5432", "unix /run/db.sock", "tcp *:80" */
	ResourceKind kind;
	bool connected;
	uint64_t peer_inode; /* 0 unless the other end is on this machine */
	bool is_unaccepted; /* and `peer_inode` is the listener's */
	bool is_unsettled; /* so the above may yet change */

	/* As of `read_ns` */
	int64_t read_ns;
	bool is_tcp, is_connecting, is_established;
	bool has_traffic; /* the next three are known */
	bool has_unreceived; /* data that the peer has not acknowledged, or on Unix not read */
	bool has_heard; /* any data, ever */
	bool spoke_last; /* or heard only a moment ago */
	InetEnds ends;
} SocketInfo;

static inline bool has_traffic_since(const SocketInfo *info, int64_t since_ns)
{
	return info->has_traffic && info->read_ns >= since_ns;
}

static inline void socket_info_free(void *info)
{
	g_free(((SocketInfo *)info)->description);
	g_free(info);
}
