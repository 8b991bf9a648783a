package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
)

// countValue is a flag that takes a number from 1, so that 0 can mean "not given".
type countValue[T ~int | ~int64] struct{ target *T }

func countFlag[T ~int | ~int64](cmd *cobra.Command, target *T, name, usage string) {
	cmd.Flags().Var(countValue[T]{target}, name, usage)
}

func (c countValue[T]) Type() string { return "number" }

func (c countValue[T]) String() string { return fmt.Sprint(int64(*c.target)) }

func (c countValue[T]) Set(text string) error {
	bits := 64
	if _, isCount := any(*c.target).(int); isCount {
		bits = 32 // callers may add to a count, but never to a serial
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1")
	}
	*c.target = T(n)
	return nil
}
