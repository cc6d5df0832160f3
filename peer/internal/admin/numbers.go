package admin

import (
	"fmt"
	"strconv"
)

// Numbers returns those of mntr's values that are numbers, under the names that Apache's Prometheus provider gives them too.
func (s *Server) Numbers() map[string]float64 {
	numbers := map[string]float64{}
	for _, f := range s.report().monitor() {
		if n, err := strconv.ParseFloat(fmt.Sprint(f.value), 64); err == nil {
			numbers[f.key] = n
		}
	}
	return numbers
}
