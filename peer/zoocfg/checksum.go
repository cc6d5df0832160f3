package zoocfg

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// checksumPrefix starts the last line of a membership that a member has recorded. To Apache it is a comment.
const checksumPrefix = "# zkpeer checksum "

func withChecksum(content string) []byte {
	return fmt.Appendf(nil, "%s%s%08x\n", content, checksumPrefix, crc32.ChecksumIEEE([]byte(content)))
}

// checked makes read refuse a file whose lines are not as [withChecksum] left them. A file with no checksum is someone else's.
func checked(read ReadFile) ReadFile {
	return func(path string) ([]byte, error) {
		data, err := read(path)
		text := tidy(string(data))
		if content, _, sealed := strings.Cut(text, checksumPrefix); err == nil && sealed && text != string(withChecksum(content)) {
			return nil, fmt.Errorf("%s does not match its checksum: if it was edited on purpose, remove the line that starts with %q; "+
				"if not, it is damaged, so copy it from another member", path, strings.TrimSpace(checksumPrefix))
		}
		return data, err
	}
}

// tidy undoes what an editor may do to a file that it merely saves.
func tidy(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.Trim(line, " \t\r\n"); line != "" {
			lines.WriteString(line + "\n")
		}
	}
	return lines.String()
}
