package zoocfg

import (
	"bytes"
	"fmt"
	"hash/crc32"
)

// checksumPrefix starts the last line of a membership that a member has recorded. To Apache it is a comment.
const checksumPrefix = "# zkpeer checksum "

func checksumLine(content []byte) []byte {
	return fmt.Appendf(nil, "%s%08x\n", checksumPrefix, crc32.ChecksumIEEE(content))
}

func withChecksum(content string) []byte {
	return append([]byte(content), checksumLine([]byte(content))...)
}

// checked makes read refuse a file that is not as [withChecksum] left it. A file with no checksum is someone else's.
func checked(read ReadFile) ReadFile {
	return func(path string) ([]byte, error) {
		data, err := read(path)
		if at := bytes.Index(data, []byte(checksumPrefix)); err == nil && at >= 0 && !bytes.Equal(data[at:], checksumLine(data[:at])) {
			return nil, fmt.Errorf("%s is damaged: it does not match its checksum; copy it from another member "+
				"(if it was edited on purpose, remove the checksum's line)", path)
		}
		return data, err
	}
}
