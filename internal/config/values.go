package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// count is a whole number of at least min. It may end in k or M.
type count struct {
	to  *int
	min int
}

func (c count) Type() string   { return "N" }
func (c count) String() string { return strconv.Itoa(*c.to) }
func (c count) Set(text string) error {
	scaled := strings.NewReplacer("k", "e3", "K", "e3", "M", "e6", "_", "").Replace(text)
	n, err := strconv.ParseFloat(scaled, 64)
	if err != nil || n != math.Trunc(n) || n < float64(c.min) || n > 1e15 {
		return fmt.Errorf("want a whole number of at least %d", c.min)
	}
	*c.to = int(n)
	return nil
}

type dollars struct{ to *float64 }

func (d dollars) Type() string   { return "USD" }
func (d dollars) String() string { return strconv.FormatFloat(*d.to, 'f', -1, 64) }
func (d dollars) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(n >= 0) || math.IsInf(n, 0) {
		return errors.New("want an amount of dollars, such as 20 or 2.50")
	}
	*d.to = n
	return nil
}

type span struct{ to *time.Duration }

func (s span) Type() string { return "duration" }
func (s span) String() string {
	if *s.to == 0 {
		return "0"
	}
	return s.to.String()
}

func (s span) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a duration with its unit, such as 90s, 45m or 8h")
	}
	*s.to = d
	return nil
}

type choice struct {
	to    *string
	valid []string
}

func (c choice) Type() string   { return strings.Join(c.valid, "|") }
func (c choice) String() string { return *c.to }
func (c choice) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(c.valid, text) {
		return errors.New("want one of " + strings.Join(c.valid, ", "))
	}
	*c.to = text
	return nil
}

type onOff struct{ to *bool }

func (o onOff) Type() string { return "on|off" }
func (o onOff) String() string {
	if *o.to {
		return "on"
	}
	return "off"
}

func (o onOff) Set(text string) error {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		*o.to = true
	case "off", "false", "no", "0":
		*o.to = false
	default:
		return errors.New("want on or off")
	}
	return nil
}
