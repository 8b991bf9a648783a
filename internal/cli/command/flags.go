package command

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
)

// CountValue is a flag that takes a number from 1, so that 0 can mean "not given".
type CountValue[T ~int | ~int64] struct{ Target *T }

func CountFlag[T ~int | ~int64](cmd *cobra.Command, target *T, name, usage string) {
	cmd.Flags().Var(CountValue[T]{target}, name, usage)
}

func (c CountValue[T]) Type() string { return "number" }

func (c CountValue[T]) String() string { return fmt.Sprint(int64(*c.Target)) }

func (c CountValue[T]) Set(text string) error {
	bits := 64
	if _, isCount := any(*c.Target).(int); isCount {
		bits = 32 // callers may add to a count, but never to a serial
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1")
	}
	*c.Target = T(n)
	return nil
}

// DurationFlag adds a flag that takes what the settings take: 10s, 5m, 30d. Its default is what target holds.
func DurationFlag(cmd *cobra.Command, target *time.Duration, name, usage string) {
	cmd.Flags().Var(durationValue{target, config.ParseDuration}, name, usage)
}

// AgeFlag is DurationFlag for a duration that needs its unit: whoever writes 30 for days must not get seconds.
func AgeFlag(cmd *cobra.Command, target *time.Duration, name, usage string) {
	cmd.Flags().Var(durationValue{target, config.ParseDurationWithUnit}, name, usage)
}

type durationValue struct {
	target *time.Duration
	parse  func(string) (time.Duration, error)
}

func (d durationValue) Type() string { return "duration" }

func (d durationValue) Set(text string) (err error) {
	*d.target, err = d.parse(text)
	return err
}

func (d durationValue) String() string {
	const day = 24 * time.Hour
	switch value := *d.target; {
	case value == 0:
		return "0"
	case value%day == 0:
		return fmt.Sprintf("%dd", value/day)
	default:
		return value.String()
	}
}

func EncodingFlag(cmd *cobra.Command, encoding *string) {
	cmd.Flags().StringVar(encoding, "encoding", "", "the source's encoding `NAME`, such as shift_jis or euc-jp, if it is not UTF-8")
}

// These flags hold a command to what "bose show" gave, and refuse it if that has changed.

func SerialFlag(cmd *cobra.Command, seen *model.Seen) {
	CountFlag(cmd, &seen.Serial, "serial", "refuse unless the process has the serial `N` that show --json gave")
}

func FailureFlags(cmd *cobra.Command, seen *model.Seen) {
	SerialFlag(cmd, seen)
	cmd.Flags().StringVar(&seen.Failure, "failure", "", "refuse unless the failed triggers are still those that show gave as `MARK`")
}
