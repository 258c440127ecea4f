// Prints its callers as Go's own traceback has them, inlined ones included, and then spins.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

type call struct {
	Function, File string
	Line           int
}

var sink int

//go:noinline
func leaf() {
	addresses := make([]uintptr, 32)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	var calls []call
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		calls = append(calls, call{frame.Function, frame.File, frame.Line})
	}
	fmt.Println("ready")
	json.NewEncoder(os.Stdout).Encode(calls)
	for started := time.Now(); time.Since(started) < 100*time.Second; {
		for i := 0; i < 10000000; i++ {
			sink += i
		}
	}
}

func inner() { leaf() }

func outer() { inner() }

type ledger struct{}

//go:noinline
func (*ledger) post() {
	outer()
}

func main() {
	const setPtracer, anyProcess = 0x59616d61, ^uintptr(0)
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, anyProcess, 0)
	new(ledger).post()
}
