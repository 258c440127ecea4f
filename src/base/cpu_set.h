/* A set of CPUs. glibc's own holds 1,024, and a kernel that knows of more refuses it. */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "base/base.h"

/* As many as Linux can be built for. */
enum { MOST_CPUS = 8192 };

typedef struct {
	cpu_set_t parts[MOST_CPUS / CPU_SETSIZE];
} CpuSet;

static inline bool cpus_have(const CpuSet *cpus, int cpu)
{
	return CPU_ISSET_S(cpu, sizeof *cpus, cpus->parts);
}

static inline void cpus_add(CpuSet *cpus, int cpu)
{
	CPU_SET_S(cpu, sizeof *cpus, cpus->parts);
}

static inline void cpus_remove(CpuSet *cpus, int cpu)
{
	CPU_CLR_S(cpu, sizeof *cpus, cpus->parts);
}

static inline bool cpus_are_equal(const CpuSet *a, const CpuSet *b)
{
	return CPU_EQUAL_S(sizeof *a, a->parts, b->parts);
}

static inline bool cpus_are_none(const CpuSet *cpus)
{
	return cpus_are_equal(cpus, &(CpuSet){ 0 });
}

CpuSet only_cpu(int cpu);
CpuSet cpus_without(const CpuSet *cpus, const CpuSet *unwanted);
/* From a list such as "0-3,8". */
CpuSet cpus_from_list(const char *list);
/* Without those that could be plugged in later. */
CpuSet online_cpus(void);

/* Of a thread, or with 0 of the caller. */
bool get_cpus(pid_t tid, CpuSet *cpus);
bool set_cpus(pid_t tid, const CpuSet *cpus);
