package watch

// Topic is how many watchers have one kind of watch on one path.
type Topic struct {
	Path     string
	Watchers int
}

// Topics lists them in no order.
func (t *Table[T]) Topics() []Topic {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := make([]Topic, 0, len(t.topics[Data])+len(t.topics[Child]))
	for _, topics := range t.topics {
		for path, p := range topics {
			list = append(list, Topic{path, len(p.watchers)})
		}
	}
	return list
}
