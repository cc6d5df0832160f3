package state

import "github.com/zkensemble/zkensemble/peer/internal/watch"

// WatchTopics counts the watches of every kind, by path and kind.
func (s *State) WatchTopics() []watch.Topic { return s.watches.Topics() }
