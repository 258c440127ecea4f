// main -> mid -> C, which spins for the program's lifetime.
package main

// #include "target.h"
// NOINLINE void in_c(void) { ready(); spin_for(LIFETIME_SECONDS); }
import "C"

//go:noinline
func mid() {
	C.in_c()
}

func main() {
	mid()
}
