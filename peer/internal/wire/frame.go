package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrTooLarge means that a length field is beyond the limit.
var ErrTooLarge = errors.New("too large")

// CutFrame returns the payload of the frame at the start of stream, and the size of the whole frame.
// If size is greater than len(stream) the frame is not complete, and at least that many bytes are needed.
func CutFrame(stream []byte, limit int) (payload []byte, size int, err error) {
	if len(stream) < 4 {
		return nil, 4, nil
	}
	length := int(binary.BigEndian.Uint32(stream))
	if length > limit {
		return nil, 0, fmt.Errorf("frame of %d bytes is %w: the limit is %d", length, ErrTooLarge, limit)
	}
	if size = 4 + length; len(stream) >= size {
		payload = stream[4:size:size]
	}
	return payload, size, nil
}
