package runner

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

const shell = "/bin/sh"

// startWithInput starts cmd and feeds it input, of which it may read as little as it likes.
func startWithInput(cmd *exec.Cmd, input []byte) error {
	if len(input) == 0 {
		return cmd.Start()
	}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = pipe.Write(input) // Wait closes the pipe, which ends a write that nobody reads
		pipe.Close()
	}()
	return nil
}

// wait reaps cmd. The status is the shell's, so 128+n after signal n, and the
// error describes any but 0.
func wait(cmd *exec.Cmd) (status int, err error) {
	awaitExit(cmd.Process.Pid)
	err = cmd.Wait()
	if cmd.ProcessState == nil {
		return -1, err
	}
	switch end, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case end.Signaled():
		return 128 + int(end.Signal()), fmt.Errorf("it was ended by signal %d (%v)", end.Signal(), end.Signal())
	case end.ExitStatus() != 0:
		return end.ExitStatus(), fmt.Errorf("it ended with status %d", end.ExitStatus())
	}
	return 0, nil
}

// startFailure explains why a program did not start.
func startFailure(err error) error {
	switch {
	case errors.Is(err, syscall.E2BIG):
		return errors.New("it could not start, since its command line is too long: pass the data in a file or as input")
	case errors.Is(err, syscall.EINVAL):
		return errors.New("it could not start, since its command line holds a NUL byte")
	}
	return fmt.Errorf("it could not start: %w", err)
}

// shortage tells whether the host lacked, for now, what it takes to start a program.
func shortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EAGAIN || errno == syscall.ENOMEM || errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ETXTBSY
}
