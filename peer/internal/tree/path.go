package tree

import (
	"bytes"
	"unicode/utf8"
)

const (
	reservedPath = "/zookeeper"
	quotaPath    = reservedPath + "/quota"
	// ConfigPath is the node that shows the ensemble's membership.
	ConfigPath = reservedPath + "/config"
)

// IsRoot reports whether path names the root, which is "" as a parent and "/" otherwise.
func IsRoot(path []byte) bool { return len(path) == 0 || string(path) == "/" }

// IsReserved reports whether path is one of those that always exist.
func IsReserved(path []byte) bool {
	switch string(path) {
	case "/", reservedPath, quotaPath, ConfigPath:
		return true
	default:
		return false
	}
}

// Split cuts path at its last slash, if it has one.
func Split(path []byte) (parent, name []byte, ok bool) {
	slash := bytes.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:], slash >= 0
}

// IsValidPath reports whether a node may have this path.
func IsValidPath(path []byte) bool {
	if len(path) == 0 || path[0] != '/' {
		return false
	}
	start := 1
	for i := 1; i < len(path); i++ {
		switch b := path[i]; {
		case b == '/':
			if !isValidName(path[start:i]) {
				return false
			}
			start = i + 1
		case b < ' ' || b > '~':
			// Bad UTF-8 decodes to U+FFFD. Apache tests UTF-16 units, so all beyond U+FFFF fails as surrogates.
			r, size := utf8.DecodeRune(path[i:])
			if r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0 {
				return false
			}
			i += size - 1
		}
	}
	return len(path) == 1 || isValidName(path[start:])
}

func isValidName(name []byte) bool {
	return len(name) > 0 && string(name) != "." && string(name) != ".."
}
