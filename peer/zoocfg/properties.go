package zoocfg

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An entry is one logical line of a properties file.
type entry struct {
	file       string
	line       int
	text       string // As written, with its continuation lines and a final newline.
	key, value string // Empty for a comment or a blank line.
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", e.file, e.line, badValue(e.key, e.value, fmt.Errorf(format, args...)))
}

func (e entry) warning(message string) Warning {
	return Warning{File: e.file, Line: e.line, Key: e.key, Message: message}
}

// badValue keeps secrets out of error messages, even under a misspelt key.
func badValue(key, value string, cause error) error {
	if IsSecret(key) || errors.Is(cause, errUnknownSecurityKey) {
		value = redacted
	}
	return fmt.Errorf("%s=%s: %w", key, value, cause)
}

// DecodeText drops a byte-order mark, honouring it, and makes every line end a newline.
func DecodeText(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}

// parseEntries splits a file into logical lines, since the properties library does not say where it found a key.
func parseEntries(file string, data []byte) ([]entry, error) {
	text, err := DecodeText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var entries []entry
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for start := 0; start < len(lines); {
		end := start + 1
		if first := strings.TrimSpace(lines[start]); !strings.HasPrefix(first, "#") && !strings.HasPrefix(first, "!") {
			for end < len(lines) && continues(lines[end-1]) {
				end++
			}
		}
		e := entry{file: file, line: start + 1, text: strings.Join(lines[start:end], "\n") + "\n"}
		if e.key, e.value, err = parseProperty(e.text); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, e.line, err)
		}
		entries = append(entries, e)
		start = end
	}
	return entries, nil
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func parseProperty(text string) (key, value string, err error) {
	text = strings.TrimSpace(text) + "\n"
	if text[0] == '=' || text[0] == ':' {
		return "", "", errors.New("the line has a value but no key")
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	p, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return "", "", errors.New(`a backslash starts a broken escape; write \\ for a backslash itself`)
	}
	for key, value = range p.Map() {
		if strings.ContainsAny(key+value, string(utf8.RuneError)+"\x00") {
			return "", "", errors.New("the line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return strings.TrimSpace(key), strings.TrimSpace(value), nil
}

// Line returns a line of zoo.cfg, with its newline, that gives key exactly this value, whatever characters they hold.
func Line(key, value string) string { return escape(key, " =:#!") + "=" + escape(value, "") + "\n" }

func escape(text, special string) string {
	var out []byte
	for _, r := range text {
		switch {
		case r == '\\' || strings.ContainsRune(special, r):
			out = append(out, '\\', byte(r))
		case r < ' ' || r > '~' && r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}
