#include "capture/pause_registers.h"

#include <sys/ptrace.h>

bool pause_read_registers(Pause *pause)
{
	return pause_transfer_set(pause, PTRACE_GETREGSET, NT_PRSTATUS, &pause->registers,
				  sizeof pause->registers);
}

bool pause_set_registers(const Pause *pause, const PtraceRegisters *registers)
{
	return pause_transfer_set(pause, PTRACE_SETREGSET, NT_PRSTATUS, registers,
				  sizeof *registers);
}
