package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// killStrays ends the commands and wrappers that an installation's dispatchers
// have launched, which are made to outlive their dispatcher.
func killStrays(t testing.TB, home string) {
	t.Helper()
	Until(t, "the commands of "+home+" have ended", func() bool {
		left := strays(home)
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
		}
		return len(left) == 0
	})
}

// strays lists the processes that have home as BOSE_HOME, and that either work
// in it or run a program of this test binary's.
func strays(home string) (pids []int) {
	folders := []string{home}
	if folder, err := programsFolder(); err == nil {
		folders = append(folders, folder.path)
	}
	for i, folder := range folders {
		folders[i], _ = filepath.EvalSymlinks(folder) // as /proc shows it
	}
	leadsToOurs := func(link string) bool {
		target, err := os.Readlink(link)
		return err == nil && slices.ContainsFunc(folders, func(folder string) bool { return folder != "" && strings.HasPrefix(target+"/", folder+"/") })
	}
	entries, _ := os.ReadDir("/proc") // without it, there is no way to find them
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		proc := "/proc/" + entry.Name()
		if err != nil || pid == os.Getpid() || !leadsToOurs(proc+"/cwd") && !leadsToOurs(proc+"/exe") {
			continue
		}
		environ, _ := os.ReadFile(proc + "/environ") // one that has ended has none
		if slices.Contains(strings.Split(string(environ), "\x00"), "BOSE_HOME="+home) {
			pids = append(pids, pid)
		}
	}
	return pids
}
