// Command skewed is bose on a wall clock of its own, which is an hour ahead until
// SIGUSR1 sets it back. Go reads the clock through the kernel's vDSO, where
// libfaketime cannot reach, so this replaces the runtime's pointer to that function.
// Build it with -ldflags=-checklinkname=0.
package main

/*
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile long ahead = 3600;

static int skewed_gettime(clockid_t clock, struct timespec *now) {
	int failed = syscall(SYS_clock_gettime, clock, now);
	if (clock == CLOCK_REALTIME) now->tv_sec += ahead;
	return failed;
}

static void *skewed_clock(void) { return skewed_gettime; }
static void set_back(void) { ahead = 0; }
*/
import "C"

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	_ "unsafe" // for go:linkname

	"github.com/bose-workflow/bose/internal/cli"
)

//go:linkname clockGettime runtime.vdsoClockgettimeSym
var clockGettime uintptr

func main() {
	clockGettime = uintptr(C.skewed_clock())
	setBack := make(chan os.Signal, 1)
	signal.Notify(setBack, syscall.SIGUSR1)
	go func() {
		<-setBack
		C.set_back()
		log.Print("the clock is set back")
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}, append([]string{"bose"}, os.Args[1:]...)))
}
