// go_tasks SCENE [IDLE]: prints "ready" once the scene is set.
package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var (
	mutex        sync.Mutex
	jobs         = make(chan int)
	never        = make(chan int)
	queried, all int64
)

func inlined() {
	<-never // HANGS
}

//go:noinline
func hang(depth int) {
	if depth > 0 {
		hang(depth - 1)
	}
	inlined()
}

type server struct{ listener net.Listener }

func (s server) accept() { s.listener.Accept() }

func parkEverywhere() {
	var group sync.WaitGroup
	group.Add(1)
	mutex.Lock()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	for i := 0; i < 30; i++ {
		go hang(i % 3)
	}
	go func() { mutex.Lock() }()
	go func() { jobs <- 1 }()
	go func() { group.Wait() }()
	go func() { time.Sleep(time.Hour) }()
	go func() {
		select {
		case <-never:
		case <-time.After(time.Hour):
		}
	}()
	go (&server{listener}).accept()
}

func worker() {
	for range jobs {
	}
}

func heartbeat(i int) {
	for {
		time.Sleep(time.Duration(500+i%1000) * time.Millisecond)
	}
}

//go:noinline
func timed(total *int64, wait time.Duration) {
	start := time.Now()
	time.Sleep(wait)
	atomic.AddInt64(total, int64(time.Since(start)))
}

//go:noinline
func query() { timed(&queried, 15*time.Millisecond) }

func request() {
	query() // QUERIES
	timed(&all, 5*time.Millisecond)
}

func lookup() {
	mutex.Lock() // QUEUES
	defer mutex.Unlock()
	query() // HOLDS
}

func compute() {
	for start := time.Now(); time.Since(start) < time.Hour; {
	}
}

func repeat(count int, work func()) {
	for i := 0; i < count; i++ {
		go func() {
			for {
				work()
			}
		}()
	}
}

func main() {
	idle := 0
	if len(os.Args) > 2 {
		idle, _ = strconv.Atoi(os.Args[2])
	}
	for i := 0; i < idle/2; i++ {
		go worker()
		go func(i int) { heartbeat(i) }(i)
	}
	switch os.Args[1] {
	case "parked":
		parkEverywhere()
	case "requests":
		repeat(8, request)
	case "mutex":
		repeat(40, lookup)
	case "leak":
		repeat(2, request)
		repeat(1, func() { go hang(0); time.Sleep(5 * time.Millisecond) })
	case "computes":
		go compute()
	}
	time.Sleep(100 * time.Millisecond)
	dump := make([]byte, 1<<20)
	text, _ := json.Marshal(string(dump[:runtime.Stack(dump, os.Args[1] == "parked")]))
	fmt.Printf("ready%s\n", text)
	time.AfterFunc(100*time.Second, func() { os.Exit(0) })
	fmt.Scanln()
	fmt.Println(float64(queried) / float64(queried+all))
}
