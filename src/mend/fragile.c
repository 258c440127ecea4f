#include "mend/fragile.h"

static Fragility judge_descriptor(const Caller *caller, const Syscall *call)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	Descriptor descriptor =
		descriptor_of(caller->task, (int)syscall_argument(call, traits->descriptor));
	if (descriptor.kind == DESCRIPTOR_PIPE || descriptor.kind == DESCRIPTOR_EVENTS)
		return traits->shape == SHAPE_COPY ? WAIT_UNKNOWN : WAIT_GOES_ON;
	if (descriptor.kind != DESCRIPTOR_SOCKET)
		return WAIT_UNKNOWN;
	SocketFacts socket = descriptor_socket_facts(caller->task, &descriptor, traits->writes);
	return socket.has_known_options && !socket.timeout_ns ? WAIT_UNKNOWN : WAIT_FAILS;
}

Fragility judge_fragility(const Caller *caller, const Syscall *call)
{
	Transfer transfer;
	if (transfer_judge(&transfer, caller, call, 0) != TRANSFER_WHOLE &&
	    transfer.traits->effect != EFFECT_FAILS)
		return WAIT_IS_CUT;
	switch (transfer.traits->effect) {
	case EFFECT_NONE:
		return WAIT_GOES_ON;
	case EFFECT_NEEDS_RESTART_SYSCALL:
		return syscall_has_relative_timeout(call) ? WAIT_NEEDS_RESTART_SYSCALL
							  : WAIT_GOES_ON;
	case EFFECT_FAILS_ON_SOCKET:
		return judge_descriptor(caller, call);
	case EFFECT_FAILS:
	case EFFECT_UNDOES_WORK:
	case EFFECT_DENIED:
		return WAIT_FAILS;
	default:
		return WAIT_UNKNOWN;
	}
}

bool stop_can_fail(const Caller *caller, const Syscall *call)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	if (traits->effect != EFFECT_FAILS_ON_SOCKET || traits->shape == SHAPE_COPY)
		return true;
	Descriptor descriptor =
		descriptor_of(caller->task, (int)syscall_argument(call, traits->descriptor));
	if (descriptor.kind != DESCRIPTOR_SOCKET)
		return descriptor.kind != DESCRIPTOR_PIPE && descriptor.kind != DESCRIPTOR_EVENTS &&
		       descriptor.kind != DESCRIPTOR_TERMINAL;
	SocketFacts socket = descriptor_socket_facts(caller->task, &descriptor, traits->writes);
	return !socket.has_known_options || !socket.is_unix || socket.timeout_ns;
}
