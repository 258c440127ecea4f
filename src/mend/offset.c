#include "mend/offset.h"

#include <unistd.h>

bool file_offset_open(FileOffset *offset, const Task *task, Pause *pause, const Syscall *call,
		      Argument descriptor, Argument variable)
{
	Descriptor file = descriptor_of(task, (int)syscall_argument(call, descriptor));
	if (file.kind != DESCRIPTOR_FILE)
		return false;
	*offset = (FileOffset){ pause, descriptor_borrow(task, &file),
				syscall_argument(call, variable) };
	if (offset->variable)
		return pause_peek(pause, offset->variable, &offset->value, sizeof offset->value) ==
		       sizeof offset->value;
	offset->value = lseek(offset->fd, 0, SEEK_CUR);
	return offset->value >= 0;
}

void file_offset_close(FileOffset *offset)
{
	close_descriptor(&offset->fd);
}

void file_offset_set(const FileOffset *offset, int64_t value)
{
	if (offset->variable)
		pause_poke(offset->pause, offset->variable, &value, sizeof value);
	else
		lseek(offset->fd, value, SEEK_SET);
}
