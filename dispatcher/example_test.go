package dispatcher_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/dispatcher"
)

const greeting = `
DEFINE_SUBPROCESS main() {
	write("hello, ${flow_get_resume_data()}\n");
	return "greeted";
}`

// A program runs its own dispatcher beside its other work, and stops it by ending the context.
func Example() {
	home, err := os.MkdirTemp("", "bose")
	check(err)
	defer os.RemoveAll(home)
	db := "sqlite:" + home + "/bose.db"

	d, err := dispatcher.New(dispatcher.Options{Home: home, DB: db, Workers: 2, Output: os.Stdout})
	check(err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- d.Run(ctx) }()

	client, err := connectors.Open(ctx, connectors.Options{Home: home, DB: db})
	check(err)
	defer client.Close()
	_, err = client.Compile(ctx, "greeting.spl", []byte(greeting))
	check(err)
	id, err := client.Start(ctx, "greeting.spl", "", connectors.Trigger{Data: `"world"`})
	check(err)
	result, err := client.Wait(ctx, id)
	check(err)

	stop()
	check(<-stopped)
	fmt.Println(string(result))
	// Output:
	// hello, world
	// "greeted"
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
