#include "base/cpu_set.h"

#include <stdlib.h>
#include <unistd.h>

CpuSet only_cpu(int cpu)
{
	CpuSet cpus = { 0 };
	cpus_add(&cpus, cpu);
	return cpus;
}

CpuSet cpus_without(const CpuSet *cpus, const CpuSet *unwanted)
{
	CpuSet rest;
	CPU_XOR_S(sizeof rest, rest.parts, cpus->parts, unwanted->parts);
	CPU_AND_S(sizeof rest, rest.parts, rest.parts, cpus->parts);
	return rest;
}

CpuSet cpus_from_list(const char *list)
{
	CpuSet cpus = { 0 };
	for (char *end; g_ascii_isdigit(*list); list = end + (*end == ',')) {
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		for (unsigned long cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
			cpus_add(&cpus, (int)cpu);
	}
	return cpus;
}

CpuSet online_cpus(void)
{
	g_autofree char *list = NULL;
	if (!g_file_get_contents("/sys/devices/system/cpu/online", &list, NULL, NULL))
		list = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	return cpus_from_list(list);
}

bool get_cpus(pid_t tid, CpuSet *cpus)
{
	return sched_getaffinity(tid, sizeof *cpus, cpus->parts) == 0;
}

bool set_cpus(pid_t tid, const CpuSet *cpus)
{
	return sched_setaffinity(tid, sizeof *cpus, cpus->parts) == 0;
}
