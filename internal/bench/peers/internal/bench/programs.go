package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
)

// A command runs its engine's other programs by starting itself again, in a role.
const (
	roleVariable = "PEERS_ROLE"
	siteVariable = "PEERS_SITE"
)

// PlayRole returns at once unless Spawn started this program. Then it starts its role, and ends with its parent.
func PlayRole(roles map[string]func(Site)) {
	start := roles[os.Getenv(roleVariable)]
	if start == nil {
		return
	}
	var site Site
	Check(json.Unmarshal([]byte(os.Getenv(siteVariable)), &site))
	start(site)
	fmt.Println("ready")
	Must(io.Copy(io.Discard, os.Stdin))
	os.Exit(0)
}

// Spawn starts a program for each role, one after another, and returns once all are ready.
func Spawn(site Site, roles ...string) (stop func()) {
	var programs []*exec.Cmd
	var inputs []io.Closer
	for _, role := range roles {
		program := exec.Command(Must(os.Executable()))
		program.Env = append(os.Environ(), roleVariable+"="+role, siteVariable+"="+string(Must(json.Marshal(site))))
		program.Stderr = os.Stderr
		input, output := Must(program.StdinPipe()), Must(program.StdoutPipe())
		Check(program.Start())
		if !bufio.NewScanner(output).Scan() {
			log.Fatalf("the %s did not start", role)
		}
		programs, inputs = append(programs, program), append(inputs, input)
	}
	return func() {
		for i := len(programs) - 1; i >= 0; i-- {
			Check(inputs[i].Close())
			Check(programs[i].Wait())
		}
	}
}

// The roles that every peer has.
const (
	Flows  = "flows"  // runs the orders, and their calls too unless those are jobs
	Worker = "worker" // makes the calls that are jobs
)

// Roles gives the programs that run a site's orders.
func (s Site) Roles() []string {
	if s.Jobs {
		return []string{Flows, Worker}
	}
	return []string{Flows}
}
