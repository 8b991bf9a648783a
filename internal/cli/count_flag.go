package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
)

// countValue is a flag that takes a number from 1, so that 0 can mean "not given".
type countValue int

func countFlag(cmd *cobra.Command, target *int, name, usage string) {
	cmd.Flags().Var((*countValue)(target), name, usage)
}

func (c *countValue) Type() string { return "number" }

func (c *countValue) String() string { return strconv.Itoa(int(*c)) }

func (c *countValue) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1")
	}
	*c = countValue(n)
	return nil
}
