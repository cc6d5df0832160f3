// Package show prints what users and their clients have written so that it stays text: nothing in it can drive a terminal.
package show

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// Line spells all that is not printable as Go would, as in \x1b.
func Line(text string) string { return escape(text, "", goEscape) }

// Lines is [Line], but keeps line feeds and tabs.
func Lines(text string) string { return escape(text, "\n\t", goEscape) }

func goEscape(character string) string {
	quoted := strconv.QuoteToASCII(character)
	return quoted[1 : len(quoted)-1]
}

func jsonEscape(character string) string {
	var spelt strings.Builder
	for _, unit := range utf16.Encode([]rune(character)) {
		fmt.Fprintf(&spelt, `\u%04x`, unit)
	}
	return spelt.String()
}

func escape(text, keep string, spell func(character string) string) string {
	var out strings.Builder
	for {
		i := strings.IndexFunc(text, func(r rune) bool {
			return (r < ' ' || r > '~') && (r == utf8.RuneError || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r))
		})
		if i < 0 && out.Len() == 0 {
			return text
		} else if i < 0 {
			return out.String() + text
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		out.WriteString(text[:i])
		out.WriteString(spell(text[i : i+size]))
		text = text[i+size:]
	}
}

// JSON prints a value on one line, or on many if it has an indent.
func JSON[T any](out io.Writer, value T, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, escape(text.String(), "\n", jsonEscape))
	return err
}

// Table prints rows under headings that are parted by commas. An empty cell is a hyphen.
func Table(out io.Writer, headings string, rows [][]any) error {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(headings, ",", "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Line(fmt.Sprint(cell)); cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	return columns.Flush()
}

// IsTerminal reports whether a person is at the other end of a stream.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Format is the value of an --output flag.
type Format struct{ JSON bool }

// Bind gives the flag to a command and its subcommands.
func (f *Format) Bind(cmd *cobra.Command) {
	cmd.PersistentFlags().VarP(f, "output", "o", "text or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
}

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	if f.JSON = name == "json"; !f.JSON && name != "text" {
		return errors.New("it must be text or json")
	}
	return nil
}

func (f *Format) String() string { return map[bool]string{false: "text", true: "json"}[f.JSON] }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }
