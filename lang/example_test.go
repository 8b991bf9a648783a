package lang_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bose-workflow/bose/lang"
)

func Example() {
	const script = `foreach[] name (argv) write("Hello, $name!\n");`
	program, _, err := lang.Compile("hello.spl", []byte(script), lang.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := program.Run(context.Background(), lang.Config{Stdout: os.Stdout, Args: []string{"Kuni", "世界"}}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Hello, Kuni!
	// Hello, 世界!
}

// A script waits in a function of the host's. It is saved there, and carries on
// in another machine, which could be in another program a year later.
func ExampleRestore() {
	const script = `var price = 120; write("total: ${price * ask("How many?")}\n");`
	ask := lang.Builtin{Name: "ask", Run: func(c *lang.Call) (lang.Value, error) {
		fmt.Println(c.Arg(0).Text())
		return c.Wait()
	}}
	program, _, err := lang.Compile("order.spl", []byte(script), lang.Options{Library: lang.NewLibrary([]lang.Builtin{ask}, nil)})
	if err != nil {
		log.Fatal(err)
	}
	ctx, config := context.Background(), lang.Config{Stdout: os.Stdout}

	machine := lang.NewMachine(program, 1, config)
	task := machine.Start("")
	if stop, err := task.Run(ctx, 0); stop != lang.Waiting {
		log.Fatal(err)
	}
	snapshot, err := machine.Snapshot(func(w *lang.Writer) { w.Task(task) })
	if err != nil {
		log.Fatal(err)
	}
	machine.Close()

	versions := func(int64) (*lang.Program, error) { return program, nil }
	if machine, err = lang.Restore(snapshot, versions, config, func(r *lang.Reader) { task = r.Task() }); err != nil {
		log.Fatal(err)
	}
	task.Resume(lang.Int(3))
	if _, err := task.Run(ctx, 0); err != nil {
		log.Fatal(err)
	}
	machine.Close()
	// Output:
	// How many?
	// total: 360
}
