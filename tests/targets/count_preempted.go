// Goroutines that the runtime preempts by signals, at any instruction, and whose stacks move.
// It prints how many times it called step.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

const workers, rounds = 4, 500000

//go:noinline
func step(value uint64) uint64 {
	if value&1 == 0 {
		return value/2 + 7
	}
	return value*3 + 1
}

//go:noinline
func descend(depth int, value uint64) uint64 {
	if depth > 0 {
		return descend(depth-1, value) + 1
	}
	for i := 0; i < rounds; i++ {
		value = step(value)
	}
	return value
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < workers; i++ {
		group.Add(1)
		go func(seed uint64) {
			defer group.Done()
			descend(1000, seed)
		}(uint64(i))
	}
	go func() {
		for {
			runtime.GC()
		}
	}()
	group.Wait()
	fmt.Println(workers * rounds)
}
