package show

import (
	"encoding/json"
	"strings"
	"testing"
)

const unruly = "é 名 \x1b[2J\r\n\t\x7f\u009b\u202e\U000e0001"

func TestNothingThatIsPrintedCanDriveATerminal(t *testing.T) {
	if got, want := Line(unruly+"\xff"), `é 名 \x1b[2J\r\n\t\x7f\u009b\u202e\U000e0001\xff`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Lines("a\r\n\tb"), "a\\r\n\tb"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var table strings.Builder
	if err := Table(&table, "A,B", [][]any{{"x\ty\n", ""}}); err != nil || table.String() != "A        B\nx\\ty\\n   -\n" {
		t.Errorf("got %q, %v", &table, err)
	}
}

func TestJSONIsEscapedAndStillMeansTheSame(t *testing.T) {
	var out strings.Builder
	var back string
	if err := JSON(&out, unruly, ""); err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != unruly {
		t.Errorf("%q came back as %q: %v", &out, back, err)
	}
	if text := strings.TrimSpace(out.String()); Line(text) != text {
		t.Errorf("%q is not all printable", text)
	}
}
