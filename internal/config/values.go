package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A setting is one name of a section, with what stores its value. An error
// from set says what to write instead; the reader adds the place and the value.
type setting struct {
	name string
	set  func(value string) error
}

const passwordKey = "password"

var switches = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func parsed[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(value string) (err error) {
		*field, err = parse(value)
		return err
	}
}

func text(field *string) func(string) error {
	return parsed(field, func(value string) (string, error) { return value, nil })
}

func oneOf(field *string, words map[string]string, choices string) func(string) error {
	return parsed(field, func(value string) (string, error) {
		if word, ok := words[strings.ToLower(value)]; ok {
			return word, nil
		}
		return "", errors.New("write " + choices)
	})
}

func durationFrom(field *time.Duration, least time.Duration) func(string) error {
	return parsed(field, func(value string) (time.Duration, error) {
		d, err := ParseDuration(value)
		if err == nil && d < least {
			err = fmt.Errorf("write %v or more", least)
		}
		return d, err
	})
}

// ungroup drops the commas of 10,000, but not that of 1,5.
func ungroup(number string) string {
	groups := strings.Split(number, ",")
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return number
		}
	}
	return strings.Join(groups, "")
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseInt(ungroup(text), 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number from 1 to 2,147,483,647")
	}
	return int(n), nil
}

func parsePort(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("write a port from 1 to 65535")
	}
	return int(n), nil
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"k": 1 << 10, "kib": 1 << 10, "kb": 1e3,
	"m": 1 << 20, "mib": 1 << 20, "mb": 1e6,
	"g": 1 << 30, "gib": 1 << 30, "gb": 1e9,
}

func parseSize(text string) (int, error) {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseFloat(ungroup(strings.TrimSpace(number)), 64)
	n *= sizeUnits[strings.ToLower(text[len(number):])]
	if err != nil || !(n >= 1 && n <= math.MaxInt/4) {
		return 0, errors.New("write a size above zero, such as 512KiB, 8MiB or 1GiB")
	}
	return int(n), nil
}

func parseListen(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("write host:port, such as 127.0.0.1:8741")
	}
	return text, nil
}
