package adminapi

import (
	"cmp"
	"time"
)

// Bounds on a [SurveyRequest].
const (
	MaxSurveyRows   = 1000
	MaxSurveySample = 3 * time.Second
)

// SurveyRequest asks a member what takes up its room and its time. Unlike the rest of this package it travels in a client
// session, from loopback only, so that the answer can be cut down to what that session may read.
type SurveyRequest struct {
	Path string `json:"path"`
	// Depth is how far below Path a subtree may begin and still be listed. With zero, the tree is not walked.
	Depth int `json:"depth"`
	// ByNodes ranks subtrees by their number of nodes, and not by their bytes.
	ByNodes bool `json:"byNodes"`
	// Rows bounds each list.
	Rows int `json:"rows"`
	// Sample is how long to count requests for.
	Sample time.Duration `json:"sampleNanos"`
}

// Survey is the answer. Each list has its greatest first.
type Survey struct {
	Subtrees []Subtree `json:"subtrees"`
	// Counters are the nodes that have had a million children or more.
	Counters []PathCount `json:"counters"`
	// Sessions are those connected to this member, and Watched counts their watches.
	Sessions []Activity  `json:"sessions"`
	Watched  []PathCount `json:"watched"`
}

// Subtree is a node and all below it that could be found by listing children.
type Subtree struct {
	Path  string `json:"path"`
	Nodes int64  `json:"nodes"`
	// Bytes are those of names and data.
	Bytes int64 `json:"bytes"`
	// Unreadable is how many of the nodes were seen only by name.
	Unreadable int64 `json:"unreadable"`
}

// PathCount is a number that belongs to a node.
type PathCount struct {
	Path  string `json:"path"`
	Count int64  `json:"count"`
}

// GreatestFirst is for sorting.
func (a PathCount) GreatestFirst(b PathCount) int {
	if a.Count != b.Count {
		return cmp.Compare(b.Count, a.Count)
	}
	return cmp.Compare(a.Path, b.Path)
}

// Activity is what one connection has asked of a member.
type Activity struct {
	// Session is left out where a session's password can be computed from it.
	Session string    `json:"session,omitempty"`
	Client  string    `json:"client"`
	Since   time.Time `json:"since"`
	// PerSecond is over the sample, and Requests over the connection's life. Both count pings.
	PerSecond float64 `json:"perSecond"`
	Requests  int64   `json:"requests"`
	Queued    int     `json:"queued"`
}

// BusiestFirst is for sorting.
func (a Activity) BusiestFirst(b Activity) int {
	return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Client, b.Client))
}
