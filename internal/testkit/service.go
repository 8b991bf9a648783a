package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A service is a program that refuses to run as root, with a temporary folder and a port of its own.
type service struct {
	scratch *scratch
	user    *syscall.Credential // nil unless the tests run as root
	port    int
	daemon  *child
}

func newService() (*service, error) {
	folder, err := newScratch()
	if err != nil {
		return nil, err
	}
	s := &service{scratch: folder}
	if os.Geteuid() == 0 {
		const nobody = 65534
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		err = os.Chown(folder.path, nobody, nobody)
	}
	return s, err
}

// write makes a file in the folder, which only the service's user can enter.
func (s *service) write(name, text string) error {
	return os.WriteFile(filepath.Join(s.scratch.path, name), []byte(text), 0o644)
}

func (s *service) log() string { return filepath.Join(s.scratch.path, "log") }

func (s *service) command(argv []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.scratch.path, []string{"PATH=" + os.Getenv("PATH")}
	// SIGKILL would leave PostgreSQL's shared memory behind. Linux shares the processors out by
	// session, so in the tests' own a busy machine would leave the server too little to accept connections.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user, Pdeathsig: syscall.SIGQUIT, Setsid: true}
	return cmd
}

// firstStart picks a port and calls start. Another program may take the port in between.
func (s *service) firstStart(start func() error) (err error) {
	for range 3 {
		s.port, err = freePort()
		if err == nil {
			err = start()
		}
		if err == nil || !portTaken(err) {
			break
		}
	}
	return err
}

// serve starts the daemon, and waits until ready gives no error.
func (s *service) serve(argv []string, ready func() error) (err error) {
	s.daemon, err = spawn(s.command(argv), s.log())
	if err != nil {
		return err
	}
	return s.daemon.await(ready, s.log())
}

func (s *service) close() {
	s.daemon.end(syscall.SIGQUIT)
	s.scratch.remove()
}
