// main -> mid -> the function that the first argument names, until the program's time is up.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink uint64
var garbage [][]byte

func inlinedStep(i uint64) uint64 { return sink*sink/(i|1) + i } // STEP

//go:noinline
func spins() {
	for i := uint64(0); i < 1000000; i++ {
		sink += inlinedStep(i) // LOOP
	}
}

//go:noinline
func blocks() {
	syscall.Read(0, make([]byte, 1)) // READS
}

//go:noinline
func readsClock() {
	sink += uint64(time.Now().UnixNano())
}

//go:noinline
func allocates() {
	garbage = append(garbage[:len(garbage)%64], make([]byte, 40000))
}

//go:noinline
func yields() {
	runtime.Gosched()
}

//go:noinline
func mid(work func()) {
	for {
		work() // CALLS_WORK
	}
}

func main() {
	const prSetPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	time.AfterFunc(100*time.Second, func() { os.Exit(0) })
	work := map[string]func(){"spins": spins, "blocks": blocks, "readsClock": readsClock,
		"allocates": allocates, "yields": yields}[os.Args[1]]
	fmt.Println("ready")
	mid(work) // CALLS_MID
}
