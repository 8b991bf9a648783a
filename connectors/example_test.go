package connectors_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/dispatcher"
)

const order = `
var item;

DEFINE_SUBPROCESS main() {
	item = flow_get_resume_data().item;
	flow_sleep();
	var quantity = flow_get_resume_data();
	var payment = flow_receive("paid");
	return [item: item, quantity: quantity, amount: payment.amount];
}`

func Example() {
	ctx := context.Background()
	home, err := os.MkdirTemp("", "bose")
	check(err)
	defer os.RemoveAll(home)
	db := "sqlite:" + filepath.Join(home, "bose.db")

	client, err := connectors.Open(ctx, connectors.Options{Home: home, DB: db})
	check(err)
	defer client.Close()
	_, err = client.Compile(ctx, "order.spl", []byte(order))
	check(err)

	id, err := client.Start(ctx, "order.spl", "odr_1", connectors.Trigger{Data: `{"item": "tea"}`})
	check(err)
	question, err := client.Request(ctx, id, connectors.Trigger{Code: "return item;"})
	check(err)
	check(client.Continue(ctx, id, "main", connectors.Trigger{Data: "3"}))
	check(client.Send(ctx, id, "paid", connectors.Trigger{Data: `{"amount": 4200}`, Key: "payment-77"}))

	// A dispatcher usually runs elsewhere, as a daemon.
	d, err := dispatcher.New(dispatcher.Options{Home: home, DB: db, UntilIdle: true})
	check(err)
	check(d.Run(ctx))

	answer, err := question.Wait(ctx)
	check(err)
	result, err := client.Wait(ctx, id)
	check(err)
	fmt.Printf("%s\n%s\n", answer, result)

	_, err = client.Start(ctx, "order.spl", "odr_1", connectors.Trigger{})
	fmt.Println("id in use:", errors.Is(err, connectors.ErrConflict))
	// Output:
	// "tea"
	// {"item":"tea","quantity":3,"amount":4200}
	// id in use: true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
