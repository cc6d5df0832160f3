package zoocfg

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// A setter checks a value and stores it. If it returns a remark, the value was accepted.
type setter func(value string) error

// A remark is a setter's warning.
type remark string

func (r remark) Error() string { return string(r) }

// parseInt reads decimal, hexadecimal (as JVM properties allow) and the 6e+07 that Helm makes of a large number.
func parseInt(text string, lowest, highest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		n, err = strconv.ParseInt(digits, 16, 64)
	} else if f, ferr := strconv.ParseFloat(text, 64); ferr == nil && strings.Contains(text, "e+") && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		n, err = int64(f), nil
	}
	if err != nil || n < lowest || n > highest {
		return 0, fmt.Errorf("want a whole number from %d to %d", lowest, highest)
	}
	return n, nil
}

func number(to *int, lowest, highest int64) setter {
	return func(value string) error {
		n, err := parseInt(value, lowest, highest)
		*to = int(n)
		return err
	}
}

func positive(to *int) setter { return number(to, 1, math.MaxInt32) }

func port(to *int) setter { return number(to, 0, math.MaxUint16) }

// limit reads a count of units, where zero or less turns the limit off and is stored as zero.
func limit[T ~int | ~int64](to *T, unit T, highest int64) setter {
	return func(value string) error {
		n, err := parseInt(value, math.MinInt32, highest)
		*to = T(max(n, 0)) * unit
		return err
	}
}

func millis(to *time.Duration, lowest int64) setter {
	return func(value string) error {
		n, err := parseInt(value, lowest, math.MaxInt32)
		if err != nil {
			return fmt.Errorf("%w, in milliseconds", err)
		}
		*to = time.Duration(n) * time.Millisecond
		return nil
	}
}

func boolean(to *bool) setter {
	return func(value string) error {
		if *to = strings.EqualFold(value, "true"); !*to && !strings.EqualFold(value, "false") {
			return errors.New("want true or false")
		}
		return nil
	}
}

// yesNo reads a switch that Apache moves from its safe default only for one exact word.
// Another spelling of that word must not turn off ACLs or fsync here while it leaves them on there.
func yesNo(to *bool, byDefault bool) setter {
	words := map[bool]string{true: "yes", false: "no"}
	return func(value string) error {
		meant, ok := map[string]bool{"yes": true, "true": true, "no": false, "false": false}[strings.ToLower(value)]
		switch {
		case !ok:
			return errors.New("want yes or no")
		case meant != byDefault && value != words[meant]:
			return remark(fmt.Sprintf("read as %s, as Apache does; only the exact word %s changes it", words[byDefault], words[meant]))
		}
		*to = meant
		return nil
	}
}

func oneOf[T ~string](to *T, choices ...T) setter {
	return func(value string) error {
		for _, choice := range choices {
			if strings.EqualFold(value, string(choice)) {
				*to = choice
				return nil
			}
		}
		return fmt.Errorf("want one of %q", choices)
	}
}

func path(to *string) setter {
	return func(value string) error {
		*to = value
		switch {
		case value == "":
			return errors.New("want a path")
		case strings.Contains(value, " #") || strings.ContainsAny(value[:1], `"'`):
			return remark("quotes and # are part of the path, as they are to Apache")
		}
		return nil
	}
}

func host(to *string) setter {
	return func(value string) (err error) {
		*to, err = quorum.ParseHost(value)
		return err
	}
}

func text[T ~string](to *T) setter {
	return func(value string) error {
		*to = T(value)
		return nil
	}
}

// optional takes an empty value for no value, as Apache does with some keys.
func optional(set setter) setter {
	return func(value string) error {
		if value == "" {
			return nil
		}
		return set(value)
	}
}

func list(to *[]string) setter {
	return func(value string) error {
		*to = splitList(value)
		return nil
	}
}

func splitList(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
